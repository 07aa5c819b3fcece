import type { ReactNode } from "react";
import type { ApiKey } from "../../model/schemas/keys";
import { useCatalog } from "../api/catalog";
import { call } from "../api/client";
import { useApi } from "../api/queries";
import { KeyDialog } from "../forms/lazy";
import { Badge, Time } from "../ui/badges";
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

function Scopes({ of: { scopes, destination_ids } }: { of: ApiKey }): ReactNode {
  const { nameOf } = useCatalog();
  const limit = destination_ids ? ` (only ${destination_ids.map(nameOf).join(", ")})` : "";
  return scopes.join(", ") + limit;
}

function expiry({ expires_at }: ApiKey): ReactNode {
  if (!expires_at) return "No expiry";
  if (Date.parse(expires_at) <= Date.now()) return <Badge tone="bad">Expired</Badge>;
  return (
    <>
      Until <Time at={expires_at} />
    </>
  );
}

const lastUse = ({ last_used_at }: ApiKey): ReactNode =>
  last_used_at ? <Time relative at={last_used_at} /> : "Never used";

const COLUMNS: Column<ApiKey>[] = [
  { title: "Name", kind: "main", cell: ({ name }) => <b className="clip">{name}</b> },
  { title: "Key", cell: ({ prefix }) => <code>{prefix}…</code> },
  { title: "Scopes", kind: "wrap", cell: (key) => <Scopes of={key} /> },
  { title: "Valid", cell: expiry },
  { title: "Last used", cell: lastUse },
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
