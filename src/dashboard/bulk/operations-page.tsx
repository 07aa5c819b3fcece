import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Page as ApiPage } from "../../model/schemas/common";
import type { BulkOperation } from "../../model/schemas/recovery";
import { useApi } from "../api/queries";
import { eventsHref, UNRESOLVED } from "../history/filters";
import { Time } from "../ui/badges";
import { Card, Empty, Loaded, Page } from "../ui/layout";
import { BULK_KINDS, FilterSummary, OperationProgress } from "./operation";

function Operation({ operation }: { operation: BulkOperation }): ReactNode {
  const { verb, subject } = BULK_KINDS[operation.type];
  return (
    <Card
      title={`${verb} ${subject}`}
      lead={<code>{operation.id}</code>}
      actions={<Time at={operation.created_at} />}
    >
      <FilterSummary filter={operation.filter} />
      <OperationProgress operation={operation} />
    </Card>
  );
}

export function OperationsPage(): ReactNode {
  const events = useApi<ApiPage<BulkOperation>>("/events/bulk_operations?limit=25", {
    every: 2000,
  });
  const requests = useApi<ApiPage<BulkOperation>>("/requests/bulk_operations?limit=25", {
    every: 2000,
  });
  const list = (operations: BulkOperation[]): ReactNode =>
    operations.length === 0 ? (
      <div className="card">
        <Empty title="No bulk operations">
          Start one from a filtered list, such as the{" "}
          <Link href={eventsHref(UNRESOLVED)}>failed events</Link>.
        </Empty>
      </div>
    ) : (
      operations
        .toSorted((a, b) => b.created_at.localeCompare(a.created_at))
        .map((operation) => <Operation key={operation.id} operation={operation} />)
    );
  return (
    <Page
      title="Bulk operations"
      lead="The latest retries and cancellations of many records at once."
    >
      <Loaded query={events}>
        {(ofEvents) => (
          <Loaded query={requests}>{({ models }) => list([...ofEvents.models, ...models])}</Loaded>
        )}
      </Loaded>
    </Page>
  );
}
