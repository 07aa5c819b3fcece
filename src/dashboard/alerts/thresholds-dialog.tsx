import type { ReactNode } from "react";
import type { AlertSettings } from "../../model/schemas/alerts";
import { useCatalog } from "../api/catalog";
import { Field, Optional } from "../forms/field";
import { SettingsForm } from "../forms/settings-form";
import { type Tree, withoutNulls } from "../lib/changes";
import { DURATION_UNITS } from "../lib/format";
import { isBuiltIn } from "../sources/source-badge";
import { Dialog } from "../ui/dialog";

const COUNTS = {
  failed_events: "Failed events of a destination",
  failed_transformations: "Script errors of a connection",
  rejected_requests: "Rejected requests of a source",
  backlog_events: "Waiting events of a destination",
};

const valuesOf = (settings: AlertSettings | undefined): Tree => ({ ...settings, version: null });

const inputOf = (values: Tree): Tree => ({
  ...values,
  silent_sources: withoutNulls(values.silent_sources as Tree),
});

function Lasting({ name, label }: { name: string; label: string }): ReactNode {
  return (
    <Optional name={name} label={label} on={DURATION_UNITS.h}>
      <Field name={name} label="For longer than" kind="duration" required />
    </Optional>
  );
}

export default function ThresholdsDialog({ onClose }: { onClose: () => void }): ReactNode {
  const sources = useCatalog().sources.filter((source) => !isBuiltIn(source));
  return (
    <Dialog title="Alert thresholds" onClose={onClose}>
      <SettingsForm
        path="/alerts/settings"
        noun="thresholds"
        valuesOf={valuesOf}
        inputOf={inputOf}
        onSaved={onClose}
      >
        {() => (
          <>
            <p className="muted">An alert opens at these counts. Leave one empty to turn it off.</p>
            <div className="pair">
              {Object.entries(COUNTS).map(([name, label]) => (
                <Field key={name} name={name} label={label} kind="number" />
              ))}
            </div>
            <Field name="window" label="Counting period" kind="duration" required />
            <Lasting name="backlog_age" label="A due event has waited" />
            {sources.map(({ id, name }) => (
              <Lasting key={id} name={`silent_sources.${id}`} label={`${name} has been silent`} />
            ))}
            <Field
              name="heartbeat_url"
              label="Heartbeat URL"
              hint="Fetched regularly, so that a monitor elsewhere notices if the gateway stops."
            />
          </>
        )}
      </SettingsForm>
    </Dialog>
  );
}
