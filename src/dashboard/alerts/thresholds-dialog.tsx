import type { ReactNode } from "react";
import type { AlertSettings } from "../../model/alerts";
import { useCatalog } from "../api/catalog";
import { call } from "../api/client";
import { useAction } from "../api/queries";
import { useDraft } from "../lib/draft";
import { DURATION_UNITS } from "../lib/format";
import { FormDialog } from "../ui/dialog";
import { CheckField, DurationField, NumberField, TextField } from "../ui/fields";

const COUNTS = [
  ["failed_events", "Failed events of a destination"],
  ["failed_transformations", "Script errors of a connection"],
  ["rejected_requests", "Rejected requests of a source"],
  ["backlog_events", "Waiting events of a destination"],
] as const;

function OptionalDuration(props: {
  label: string;
  value: number | null;
  onChange: (ms: number | null) => void;
}): ReactNode {
  const { label, value, onChange } = props;
  return (
    <div className="pair">
      <CheckField
        label={label}
        value={value !== null}
        onChange={(on) => onChange(on ? DURATION_UNITS.h : null)}
      />
      {value !== null && (
        <DurationField label="For longer than" value={value} onChange={onChange} />
      )}
    </div>
  );
}

export function ThresholdsDialog({
  settings,
  onClose,
}: {
  settings: AlertSettings;
  onClose: () => void;
}): ReactNode {
  const { sources } = useCatalog();
  const [draft, bind] = useDraft(settings);
  const action = useAction(() => call("PATCH", "/alerts/settings", draft), {
    done: "Thresholds saved",
    onDone: onClose,
    inline: true,
  });
  const setSilence = (id: string, ms: number | null): void => {
    const { [id]: _, ...others } = draft.silent_sources;
    bind("silent_sources").onChange(ms === null ? others : { ...others, [id]: ms });
  };
  return (
    <FormDialog title="Alert thresholds" submit="Save" action={action} onClose={onClose}>
      <p className="muted">An alert opens at these counts. Leave one empty to turn it off.</p>
      <div className="pair">
        {COUNTS.map(([key, label]) => (
          <NumberField
            key={key}
            label={label}
            min={1}
            required={false}
            value={draft[key] ?? Number.NaN}
            onChange={(count) => bind(key).onChange(count || null)}
          />
        ))}
      </div>
      <DurationField label="Count failures and rejections over" {...bind("window")} />
      <OptionalDuration label="A due event has waited" {...bind("backlog_age")} />
      {sources.map(
        ({ id, name, url }) =>
          url && (
            <OptionalDuration
              key={id}
              label={`${name} has been silent`}
              value={draft.silent_sources[id] ?? null}
              onChange={(ms) => setSilence(id, ms)}
            />
          ),
      )}
      <TextField
        label="Heartbeat URL"
        hint="Fetched on every upkeep tick, so that a monitor elsewhere notices if the gateway stops."
        value={draft.heartbeat_url ?? ""}
        onChange={(url) => bind("heartbeat_url").onChange(url || null)}
      />
    </FormDialog>
  );
}
