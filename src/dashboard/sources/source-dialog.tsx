import type { ReactNode } from "react";
import { PROVIDERS } from "../../model/providers";
import type { Source, SourceAuthType } from "../../model/sources";
import { providerOf, save } from "../api/catalog";
import { useAction } from "../api/queries";
import { type Binding, binder, useDraft } from "../lib/draft";
import { splitList } from "../lib/format";
import { AuthFields, authInput } from "../resources/auth-fields";
import { Copyable } from "../ui/copy";
import { FormDialog } from "../ui/dialog";
import {
  CheckField,
  LinesField,
  NumberField,
  type Option,
  SelectField,
  TextField,
} from "../ui/fields";
import { SOURCE_AUTH_LABELS, sourceAuthFields } from "./source-auth";

const TYPES: Option[] = [
  ["WEBHOOK", "Any sender"],
  ...Object.entries(PROVIDERS).map(([type, { label }]): Option => [type, label]),
];

type CustomResponse = Source["config"]["custom_response"];

function ReplyFields({ value, onChange }: Binding<CustomResponse>): ReactNode {
  const bind = value && binder({ value, onChange });
  return (
    <>
      <CheckField
        label="Answer with a reply of my own"
        value={value !== null}
        onChange={(on) => onChange(on ? { content_type: "json", body: "{}", status: 200 } : null)}
      />
      {bind && (
        <>
          <div className="pair">
            <SelectField
              label="Content type"
              options={[
                ["json", "JSON"],
                ["text", "Text"],
                ["xml", "XML"],
              ]}
              {...bind("content_type")}
            />
            <NumberField
              label="Status"
              min={200}
              max={299}
              {...bind("status")}
              value={value.status ?? 200}
            />
          </div>
          <LinesField label="Reply body" {...bind("body")} />
        </>
      )}
    </>
  );
}

interface Props {
  source?: Source;
  onClose: () => void;
  onSaved?: (source: Source) => void;
}

export function SourceDialog({ source, onClose, onSaved }: Props): ReactNode {
  const config = source?.config;
  const [draft, bind, setDraft] = useDraft({
    name: source?.name ?? "",
    description: source?.description ?? "",
    type: (source?.type ?? "WEBHOOK") as string,
    authType: (config?.auth_type ?? "") as SourceAuthType | "",
    auth: config?.auth ?? {},
    methods: config?.allowed_http_methods.join(", ") ?? "",
    reply: config?.custom_response ?? null,
  });
  const provider = providerOf(draft.type) ?? providerOf(draft.auth.provider ?? undefined);
  const fields = sourceAuthFields(draft.authType, provider);
  const storedAuth = (type: string, authType: string) =>
    type === source?.type && authType === config?.auth_type ? config.auth : null;
  const choose = (type: string, authType: SourceAuthType | ""): void =>
    setDraft({ ...draft, type, authType, auth: storedAuth(type, authType) ?? {} });
  const authTypes = (Object.entries(SOURCE_AUTH_LABELS) as Option<SourceAuthType>[]).filter(
    ([type]) => provider || type !== "PROVIDER_SIGNATURE",
  );

  const submit = async (): Promise<void> => {
    const saved = await save<Source>("sources", source?.id, {
      name: draft.name,
      description: draft.description || null,
      type: draft.type,
      config: {
        auth_type: draft.authType || null,
        auth: draft.authType ? authInput(fields, draft.auth) : null,
        allowed_http_methods: draft.methods ? splitList(draft.methods) : null,
        custom_response: draft.reply,
      },
    });
    onSaved?.(saved);
  };
  const action = useAction(submit, { done: "Source saved", onDone: onClose, inline: true });
  return (
    <FormDialog
      title={source ? "Edit source" : "New source"}
      submit="Save source"
      action={action}
      onClose={onClose}
    >
      <div className="pair">
        <TextField label="Name" required {...bind("name")} />
        <SelectField
          label="Provider"
          options={TYPES}
          value={draft.type}
          onChange={(type) => choose(type, providerOf(type) ? "PROVIDER_SIGNATURE" : "")}
        />
      </div>
      {source?.url && <Copyable boxed name="source URL" text={source.url} />}
      <SelectField<SourceAuthType | "">
        label="Verification"
        hint={!draft.authType && "Anyone who knows the URL can send to it."}
        options={[["", "None"], ...authTypes]}
        value={draft.authType}
        onChange={(authType) => choose(draft.type, authType)}
      />
      <AuthFields
        fields={fields}
        stored={storedAuth(draft.type, draft.authType)}
        {...bind("auth")}
      />
      <details className="fold">
        <summary>More settings</summary>
        <div className="stack">
          <TextField label="Description" {...bind("description")} />
          <TextField
            label="Allowed methods"
            placeholder="POST, PUT, PATCH, DELETE"
            {...bind("methods")}
          />
          <ReplyFields {...bind("reply")} />
        </div>
      </details>
    </FormDialog>
  );
}
