import type { ReactNode } from "react";
import type { ApiKey, CreatedApiKey, Scope } from "../../model/keys";
import { call } from "../api/client";
import { useAction, useApi } from "../api/queries";
import { useDraft } from "../lib/draft";
import { Time } from "../ui/badges";
import { Confirm } from "../ui/confirm";
import { Copyable } from "../ui/copy";
import { Dialog, FormDialog, Opener } from "../ui/dialog";
import { CheckField, TextField } from "../ui/fields";
import { Card, Empty, Loaded } from "../ui/layout";
import { type Column, Table } from "../ui/table";

const SCOPE_HINTS: Record<Scope, string> = {
  "control:read": "See settings, history and metrics.",
  "control:execute": "Also retry, cancel and pause: enough for on-call.",
  "control:write": "Also change settings.",
  "tunnel:connect": "Receive events through fasthook tunnel.",
};

function NewKeyDialog({ onClose }: { onClose: () => void }): ReactNode {
  const [draft, bind] = useDraft({ name: "", scopes: ["control:read"] });
  const create = useAction(
    () => call<{ data: CreatedApiKey }>("POST", "/project-api-keys", draft),
    { inline: true },
  );
  if (create.data) {
    return (
      <Dialog title="Copy the key now" onClose={onClose}>
        <div className="dialog-body stack">
          <p>It is stored hashed, and cannot be shown again.</p>
          <Copyable boxed name="the key" text={create.data.data.api_key} />
        </div>
      </Dialog>
    );
  }
  return (
    <FormDialog title="New API key" submit="Create key" action={create} onClose={onClose}>
      <TextField label="Name" required {...bind("name")} />
      {Object.entries(SCOPE_HINTS).map(([scope, hint]) => (
        <CheckField
          key={scope}
          label={scope}
          hint={hint}
          value={draft.scopes.includes(scope)}
          onChange={(on) =>
            bind("scopes").onChange(
              on ? [...draft.scopes, scope] : draft.scopes.filter((other) => other !== scope),
            )
          }
        />
      ))}
    </FormDialog>
  );
}

function revoke({ id, name }: ApiKey): ReactNode {
  return (
    <Opener className="small" label="Revoke" name={`Revoke ${name}`}>
      {(close) => (
        <Confirm
          title={`Revoke ${name}?`}
          submit="Revoke"
          done="Key revoked"
          run={() => call("DELETE", `/project-api-keys/${id}`)}
          onClose={close}
        >
          <p>Whatever uses this key stops working.</p>
        </Confirm>
      )}
    </Opener>
  );
}

const COLUMNS: Column<ApiKey>[] = [
  { title: "Name", kind: "main", cell: ({ name }) => <b className="clip">{name}</b> },
  { title: "Key", cell: ({ prefix }) => <code>{prefix}…</code> },
  { title: "Scopes", cell: ({ scopes }) => scopes.join(", ") },
  { title: "Created", cell: ({ created_at }) => <Time at={created_at} /> },
  { title: "Actions", kind: "actions", cell: revoke },
];

export function ApiKeys(): ReactNode {
  const query = useApi<{ data: ApiKey[] }>("/project-api-keys");
  const create = (
    <Opener className="primary" label="New key">
      {(close) => <NewKeyDialog onClose={close} />}
    </Opener>
  );
  return (
    <Card
      title="API keys"
      lead="For people and scripts that should not hold the admin key."
      actions={create}
      flush
    >
      <Loaded query={query}>
        {({ data }) =>
          data.length ? (
            <Table label="API keys" rows={data} columns={COLUMNS} />
          ) : (
            <Empty title="No keys yet" />
          )
        }
      </Loaded>
    </Card>
  );
}
