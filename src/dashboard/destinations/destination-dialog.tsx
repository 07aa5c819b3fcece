import type { ReactNode } from "react";
import { useFormContext, useWatch } from "react-hook-form";
import { TYPES_WITH, takesAuth } from "../../model/schemas/destination-fit";
import type { Destination, DestinationAuthType } from "../../model/schemas/destinations";
import { AuthFields, type AuthValues, authInput, startingAuth } from "../forms/auth-fields";
import { Field, Fields, MoreSettings, Optional } from "../forms/field";
import { pairsOf, recordOf } from "../forms/pairs";
import { RecordDialog, type RecordDialogProps } from "../forms/settings-form";
import { type FieldSpec, labelsOf, type Pair, PERIODS } from "../forms/spec";
import { isTree, type Tree, withoutNulls } from "../lib/changes";
import { DESTINATION_AUTH } from "./destination-auth";
import { DESTINATION_KINDS } from "./destination-kinds";

const RATE_FIELDS: FieldSpec[] = [
  { name: "rate_limit", label: "Deliveries", kind: "number", required: true },
  { name: "rate_limit_period", label: "Per", kind: "select", options: PERIODS },
];

const BREAKER_FIELDS: FieldSpec[] = [
  { name: "failures", label: "Failures in a row", kind: "number", required: true },
  { name: "cooldown", label: "Probe every", kind: "duration", required: true },
];

const BATCH_FIELDS: FieldSpec[] = [
  { name: "max_events", label: "Most events", kind: "number", required: true },
  { name: "max_wait", label: "Longest wait", kind: "duration", required: true },
  { name: "max_bytes", label: "Most bytes", kind: "number", placeholder: "1000000" },
];

const LIMIT_FIELDS: FieldSpec[] = [
  { name: "timeout", label: "Timeout", kind: "duration", placeholder: "30" },
  { name: "max_concurrency", label: "Requests open at once", kind: "number", placeholder: "64" },
  { name: "max_age", label: "Fail events that wait over", kind: "duration", placeholder: "Never" },
];

const REQUEST_FIELDS: FieldSpec[] = [
  { name: "http_method", label: "Method", placeholder: "As received" },
  { name: "path", label: "Path to append", placeholder: "/webhooks" },
  {
    name: "headers",
    label: "Fixed headers",
    kind: "pairs",
    hint: "Anyone who can read settings sees them. A credential belongs under Authentication.",
  },
  {
    name: "path_forwarding_disabled",
    label: "Forward the inbound path and query",
    kind: "check",
    inverted: true,
  },
  {
    name: "refresh_signature",
    label: "Sign each attempt afresh in the provider's format",
    hint: "So that your receiver's own check passes on a late retry.",
    kind: "check",
  },
];

type Values = {
  name: string | null;
  description: string | null;
  type: Destination["type"];
  config: Tree & { auth_type: DestinationAuthType | null; auth: AuthValues };
};

const NEW_CONFIG = { auth_type: null, refresh_signature: true, rate_limit_period: "second" };

const valuesOf = (destination: Destination | undefined): Values => ({
  name: destination?.name ?? null,
  description: destination?.description ?? null,
  type: destination?.type ?? "HTTP",
  config: {
    ...NEW_CONFIG,
    ...destination?.config,
    headers: pairsOf(destination?.config.headers),
    auth: destination?.config.auth ?? {},
  },
});

const authFields = (type: DestinationAuthType | null): FieldSpec[] =>
  type ? DESTINATION_AUTH[type].fields : [];

const takes = (type: Values["type"], key: keyof typeof TYPES_WITH): boolean =>
  TYPES_WITH[key]?.includes(type) ?? true;

/** Clears the settings that this type has no field for, since the gateway would refuse them. */
function inputOf({ config, ...destination }: Values): Tree {
  const { type } = destination;
  const headers = config.headers as Pair[];
  const { auth_type } = config;
  const unused = (Object.keys(TYPES_WITH) as (keyof typeof TYPES_WITH)[]).filter((key) =>
    key === "url" ? type !== "HTTP" : !takes(type, key),
  );
  return {
    ...destination,
    config: {
      ...config,
      headers: headers.length ? recordOf(headers) : null,
      batch: isTree(config.batch) ? withoutNulls(config.batch) : null,
      auth_type,
      auth: auth_type && authInput(authFields(auth_type), config.auth),
      ...Object.fromEntries(unused.map((key) => [key, null])),
    },
  };
}

function DestinationFields({ stored }: { stored: Destination["config"] | undefined }): ReactNode {
  const { setValue } = useFormContext<Values>();
  const [type, authType] = useWatch<Values, ["type", "config.auth_type"]>({
    name: ["type", "config.auth_type"],
  });
  const kind = DESTINATION_KINDS[type];
  const authTypes = labelsOf(DESTINATION_AUTH).filter(([each]) =>
    takesAuth(type, each as DestinationAuthType),
  );
  const pickType = (next: Values["type"]): void => {
    if (authType && !takesAuth(next, authType)) setValue("config.auth_type", null);
  };
  const pickAuth = (picked: string): void => {
    const next = (picked || null) as DestinationAuthType | null;
    const kept = next === stored?.auth_type ? stored.auth : null;
    setValue("config.auth", startingAuth(authFields(next), kept));
  };
  return (
    <>
      <div className="pair">
        <Field name="name" label="Name" required />
        <Field
          name="type"
          label="Type"
          kind="select"
          options={labelsOf(DESTINATION_KINDS)}
          onPick={pickType}
        />
      </div>
      {kind.note && <p className="muted">{kind.note}</p>}
      <Fields under="config" of={kind.fields} />
      {authTypes.length > 0 && (
        <>
          <Field
            name="config.auth_type"
            label="Authentication"
            kind="select"
            options={[["", "None"], ...authTypes]}
            onPick={pickAuth}
          />
          <AuthFields kind={`${authType}`} fields={authFields(authType)} />
        </>
      )}
      <Optional
        name="config.rate_limit"
        label="Max delivery rate"
        hint="Shared by all its connections. Events over the limit wait their turn."
        on={10}
      >
        <Fields under="config" of={RATE_FIELDS} />
      </Optional>
      <Optional
        name="config.circuit_breaker"
        label="Circuit breaker"
        hint="While the receiver is down, events wait without using their retries."
        on={{ failures: 5, cooldown: 30_000 }}
      >
        <Fields under="config.circuit_breaker" of={BREAKER_FIELDS} />
      </Optional>
      {takes(type, "batch") && (
        <Optional
          name="config.batch"
          label="Batches"
          hint="Several events go out together."
          on={{ max_events: 100, max_wait: 1000, max_bytes: null }}
        >
          <Fields under="config.batch" of={BATCH_FIELDS} />
        </Optional>
      )}
      <MoreSettings>
        <Field name="description" label="Description" />
        <div className="pair">
          <Fields under="config" of={LIMIT_FIELDS} />
        </div>
        {takes(type, "headers") && <Fields under="config" of={REQUEST_FIELDS} />}
      </MoreSettings>
    </>
  );
}

export default function DestinationDialog(props: RecordDialogProps<Destination>): ReactNode {
  return (
    <RecordDialog
      {...props}
      kind="destinations"
      noun="destination"
      valuesOf={valuesOf}
      inputOf={inputOf}
    >
      {(destination) => <DestinationFields stored={destination?.config} />}
    </RecordDialog>
  );
}
