import type { ReactNode } from "react";
import { useCatalog } from "../api/catalog";
import { client } from "../api/client";
import { useRead } from "../api/queries";
import { formatNumber } from "../lib/format";
import { Card, Empty, Loaded } from "../ui/layout";
import { Table } from "../ui/table";

/** The keys of fair rules with the most waiting events: who is flooding a destination. */
export function FairKeys({ id }: { id: string }): ReactNode {
  const { nameOf } = useCatalog();
  const read = () => client.GET("/destinations/{id}/status", { params: { id } });
  const query = useRead(["keys", id], read, { every: 3000 });
  return (
    <Card title="Longest queues by key" flush>
      <Loaded query={query}>
        {({ keys }) =>
          keys.length ? (
            <Table
              label="Longest queues by key"
              rows={keys.map((row) => ({ ...row, id: `${row.connection_id} ${row.key}` }))}
              columns={[
                {
                  title: "Key",
                  kind: "main",
                  cell: ({ key }) => <code className="clip">{key}</code>,
                },
                { title: "Connection", cell: ({ connection_id }) => nameOf(connection_id) },
                { title: "Waiting", kind: "number", cell: ({ backlog }) => formatNumber(backlog) },
              ]}
            />
          ) : (
            <Empty title="No key has waiting events" />
          )
        }
      </Loaded>
    </Card>
  );
}
