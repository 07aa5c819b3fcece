import type { ReactNode } from "react";
import { useFormContext, useWatch } from "react-hook-form";
import { PROVIDERS } from "../../model/provider-table";
import type { Source, SourceAuthType } from "../../model/schemas/sources";
import { providerOf } from "../api/catalog";
import { AuthFields, type AuthValues, authInput, startingAuth } from "../forms/auth-fields";
import { Field, Fields, MoreSettings, Optional } from "../forms/field";
import { pathsProblem } from "../forms/field-paths";
import { RecordDialog, type RecordDialogProps } from "../forms/settings-form";
import type { Choice, FieldSpec } from "../forms/spec";
import type { Tree } from "../lib/changes";
import { Copyable } from "../ui/copy";
import { NotionToken } from "./notion-token";
import { SOURCE_AUTH } from "./source-auth";
import { OldSecretNote } from "./source-badge";

const TYPES: Choice[] = [
  ["WEBHOOK", "Any sender"],
  ...Object.entries(PROVIDERS).map(([type, { label }]): Choice => [type, label]),
];

const MORE_FIELDS: FieldSpec[] = [
  {
    name: "allowed_http_methods",
    label: "Allowed methods",
    kind: "list",
    placeholder: "POST, PUT, PATCH, DELETE",
  },
  {
    name: "allowed_ips",
    label: "Allowed addresses",
    kind: "lineList",
    placeholder: "Anyone",
    hint: "One IP address or CIDR range on each line. Others get a 403.",
  },
  {
    name: "retention_days",
    label: "Days to keep its history",
    kind: "number",
    placeholder: "As the instance does",
  },
  {
    name: "redact",
    label: "Redacted fields",
    kind: "lineList",
    hint: "One on each line, such as body.email. Only the admin key can read or unlist them.",
    validate: pathsProblem,
  },
];

const CONTENT_TYPES: Choice[] = [
  ["json", "JSON"],
  ["text", "Text"],
  ["xml", "XML"],
];

const REPLY_FIELDS: FieldSpec[] = [
  { name: "content_type", label: "Content type", kind: "select", options: CONTENT_TYPES },
  { name: "status", label: "Status", kind: "number", placeholder: "200" },
  { name: "body", label: "Reply body", kind: "lines" },
];

type Values = {
  name: string | null;
  description: string | null;
  type: string;
  config: Tree & {
    auth_type: SourceAuthType | null;
    auth: AuthValues;
    custom_response?: { body: string | null } | null;
  };
};

const valuesOf = (source: Source | undefined): Values => ({
  name: source?.name ?? null,
  description: source?.description ?? null,
  type: source?.type ?? "WEBHOOK",
  config: { auth_type: null, ...source?.config, auth: source?.config.auth ?? {} },
});

/** A source of any sender may still verify as some provider does. */
const providerFor = (type: string, auth: AuthValues | null | undefined) =>
  providerOf(type) ?? providerOf(auth?.provider ?? undefined);

const authFields = (type: string, authType: SourceAuthType | null, auth?: AuthValues | null) =>
  authType ? SOURCE_AUTH[authType].fields(providerFor(type, auth)) : [];

function inputOf({ config, ...source }: Values): Tree {
  const { auth_type, auth, custom_response: reply } = config;
  return {
    ...source,
    config: {
      ...config,
      auth: auth_type && authInput(authFields(source.type, auth_type, auth), auth),
      custom_response: reply && { ...reply, body: reply.body ?? "" },
    },
  };
}

function SourceFields({ source }: { source: Source | undefined }): ReactNode {
  const { setValue } = useFormContext<Values>();
  const [type, authType] = useWatch<Values, ["type", "config.auth_type"]>({
    name: ["type", "config.auth_type"],
  });
  const storedFor = (someType: string): AuthValues | null =>
    someType === source?.type ? source.config.auth : null;
  const choose = (nextType: string, next: SourceAuthType | null): void => {
    const stored = next === source?.config.auth_type ? storedFor(nextType) : null;
    setValue("config.auth", startingAuth(authFields(nextType, next, stored), stored));
    setValue("config.auth_type", next);
  };
  // Only an explicit choice of None turns verification off.
  const pickType = (next: string): void => {
    if (providerOf(next)) choose(next, "PROVIDER_SIGNATURE");
    else if (authType === "PROVIDER_SIGNATURE")
      choose(next, source?.config.auth_type ? "HMAC" : null);
  };
  const verifications = Object.entries(SOURCE_AUTH)
    .filter(([kind]) => kind !== "PROVIDER_SIGNATURE" || providerFor(type, storedFor(type)))
    .map(([kind, { label }]): Choice => [kind, label]);
  return (
    <>
      <div className="pair">
        <Field name="name" label="Name" required />
        <Field name="type" label="Provider" kind="select" options={TYPES} onPick={pickType} />
      </div>
      {source?.url && <Copyable boxed name="source URL" text={source.url} />}
      <Field
        name="config.auth_type"
        label="Verification"
        kind="select"
        hint={!authType && "Anyone who knows the URL can send to it."}
        options={[["", "None"], ...verifications]}
        onPick={(next) => choose(type, (next || null) as SourceAuthType | null)}
      />
      <AuthFields
        kind={authType === "PROVIDER_SIGNATURE" ? type : `${authType}`}
        fields={authFields(type, authType, storedFor(type))}
      />
      {source && <OldSecretNote source={source} />}
      {source?.type === "NOTION" && <NotionToken id={source.id} />}
      <MoreSettings>
        <Field name="description" label="Description" />
        <Fields under="config" of={MORE_FIELDS} />
        <Optional
          name="config.custom_response"
          label="Answer with a reply of my own"
          on={{ content_type: "json", body: "{}", status: 200 }}
        >
          <Fields under="config.custom_response" of={REPLY_FIELDS} />
        </Optional>
      </MoreSettings>
    </>
  );
}

export default function SourceDialog(props: RecordDialogProps<Source>): ReactNode {
  return (
    <RecordDialog {...props} kind="sources" noun="source" valuesOf={valuesOf} inputOf={inputOf}>
      {(source) => <SourceFields source={source} />}
    </RecordDialog>
  );
}
