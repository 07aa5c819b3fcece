import type { ReactNode } from "react";
import type { Destination, DestinationAuthType } from "../../model/destinations";
import { PERIOD_MS } from "../../model/settings";
import { save } from "../api/catalog";
import { useAction } from "../api/queries";
import { type Bind, binder, useDraft } from "../lib/draft";
import { AuthFields, authInput } from "../resources/auth-fields";
import { FormDialog } from "../ui/dialog";
import {
  CheckField,
  DurationField,
  NumberField,
  type Option,
  SelectField,
  TextField,
} from "../ui/fields";
import { DESTINATION_AUTH } from "./destination-auth";

export const TYPE_LABELS: Record<Destination["type"], string> = {
  HTTP: "HTTP",
  CLI: "Tunnel to your machine",
  MOCK_API: "Mock API",
};

const PERIODS = Object.keys(PERIOD_MS).map((period) => [period, period]) as Option<
  keyof typeof PERIOD_MS
>[];
const AUTH_TYPES = Object.entries(DESTINATION_AUTH).map(([type, { label }]) => [
  type,
  label,
]) as Option<DestinationAuthType | "">[];

function draftOf(destination: Destination | undefined) {
  const config = destination?.config;
  return {
    name: destination?.name ?? "",
    description: destination?.description ?? "",
    type: destination?.type ?? "HTTP",
    url: config?.url ?? "",
    path: config?.path ?? "",
    method: config?.http_method ?? "",
    forwardPath: !config?.path_forwarding_disabled,
    refreshSignature: config?.refresh_signature ?? true,
    rate: config?.rate_limit ?? null,
    period: config?.rate_limit_period ?? "second",
    timeout: config?.timeout ?? 30_000,
    concurrency: config?.max_concurrency ?? 64,
    breaker: config?.circuit_breaker ?? null,
    authType: (config?.auth_type ?? "") as DestinationAuthType | "",
    auth: config?.auth ?? {},
  };
}
type Draft = ReturnType<typeof draftOf>;

function inputOf(draft: Draft): unknown {
  return {
    name: draft.name,
    description: draft.description || null,
    type: draft.type,
    config: {
      url: draft.type === "HTTP" ? draft.url : null,
      path: draft.path || null,
      http_method: draft.method || null,
      path_forwarding_disabled: !draft.forwardPath,
      refresh_signature: draft.refreshSignature,
      rate_limit: draft.rate,
      rate_limit_period: draft.period,
      timeout: draft.timeout,
      max_concurrency: draft.concurrency,
      circuit_breaker: draft.breaker,
      auth_type: draft.authType || null,
      auth: draft.authType ? authInput(DESTINATION_AUTH[draft.authType].fields, draft.auth) : null,
    },
  };
}

function Pacing({
  draft: { rate, breaker },
  bind,
}: {
  draft: Draft;
  bind: Bind<Draft>;
}): ReactNode {
  const bindBreaker = breaker && binder({ value: breaker, onChange: bind("breaker").onChange });
  return (
    <>
      <CheckField
        label="Max delivery rate"
        hint="Shared by all its connections. Events over the limit wait their turn."
        value={rate !== null}
        onChange={(on) => bind("rate").onChange(on ? 10 : null)}
      />
      {rate !== null && (
        <div className="pair nested">
          <NumberField label="Deliveries" min={1} max={1_000_000} {...bind("rate")} value={rate} />
          <SelectField label="Per" options={PERIODS} {...bind("period")} />
        </div>
      )}
      <CheckField
        label="Circuit breaker"
        hint="While the receiver is down, events wait without using their retries."
        value={breaker !== null}
        onChange={(on) => bind("breaker").onChange(on ? { failures: 5, cooldown: 30_000 } : null)}
      />
      {bindBreaker && (
        <div className="pair nested">
          <NumberField label="Failures in a row" min={1} {...bindBreaker("failures")} />
          <DurationField label="Probe every" {...bindBreaker("cooldown")} />
        </div>
      )}
    </>
  );
}

interface Props {
  destination?: Destination;
  onClose: () => void;
  onSaved?: (destination: Destination) => void;
}

export function DestinationDialog({ destination, onClose, onSaved }: Props): ReactNode {
  const [draft, bind, setDraft] = useDraft(() => draftOf(destination));
  const storedAuth = (type: string) =>
    type === destination?.config.auth_type ? destination.config.auth : null;
  const action = useAction(
    () => save<Destination>("destinations", destination?.id, inputOf(draft)).then(onSaved),
    {
      done: "Destination saved",
      onDone: onClose,
      inline: true,
    },
  );
  return (
    <FormDialog
      title={destination ? "Edit destination" : "New destination"}
      submit="Save destination"
      action={action}
      onClose={onClose}
    >
      <div className="pair">
        <TextField label="Name" required {...bind("name")} />
        <SelectField
          label="Type"
          options={Object.entries(TYPE_LABELS) as Option<Destination["type"]>[]}
          {...bind("type")}
        />
      </div>
      {draft.type === "HTTP" && (
        <TextField
          label="URL"
          type="url"
          required
          placeholder="https://api.example.com/webhooks"
          {...bind("url")}
        />
      )}
      {draft.type === "CLI" && (
        <p className="muted">
          Events wait until you run <code>fasthook tunnel</code>.
        </p>
      )}
      {draft.type === "MOCK_API" && (
        <p className="muted">The gateway answers 200 itself, and sends nothing.</p>
      )}
      <SelectField
        label="Authentication"
        options={AUTH_TYPES}
        value={draft.authType}
        onChange={(authType) => setDraft({ ...draft, authType, auth: storedAuth(authType) ?? {} })}
      />
      <AuthFields
        fields={DESTINATION_AUTH[draft.authType].fields}
        stored={storedAuth(draft.authType)}
        {...bind("auth")}
      />
      <Pacing draft={draft} bind={bind} />
      <details className="fold">
        <summary>More settings</summary>
        <div className="stack">
          <TextField label="Description" {...bind("description")} />
          <div className="pair">
            <DurationField label="Timeout" {...bind("timeout")} />
            <NumberField
              label="Requests open at once"
              min={1}
              max={1000}
              {...bind("concurrency")}
            />
            <TextField label="Method" placeholder="As received" {...bind("method")} />
            <TextField label="Path to append" placeholder="/webhooks" {...bind("path")} />
          </div>
          <CheckField label="Forward the inbound path and query" {...bind("forwardPath")} />
          <CheckField
            label="Sign each attempt afresh in the provider's format"
            hint="So that your receiver's own check passes on a late retry."
            {...bind("refreshSignature")}
          />
        </div>
      </details>
    </FormDialog>
  );
}
