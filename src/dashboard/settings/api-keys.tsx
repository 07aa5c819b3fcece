import type { ReactNode } from "react";
import type { ApiKey } from "../../model/keys";
import { call } from "../api/client";
import { useApi } from "../api/queries";
import { KeyDialog } from "../forms/lazy";
import { Time } from "../ui/badges";
import { Confirm } from "../ui/confirm";
import { Opener } from "../ui/dialog";
import { Card, Empty, Loaded } from "../ui/layout";
import { type Column, Table } from "../ui/table";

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
      {(close) => <KeyDialog onClose={close} />}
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
