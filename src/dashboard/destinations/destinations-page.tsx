import type { ReactNode } from "react";
import { useCatalog } from "../api/catalog";
import { DestinationDialog } from "../forms/lazy";
import { useStatus } from "../health/health";
import { FormButton } from "../resources/controls";
import { Empty, Page, Problem } from "../ui/layout";
import { DestinationTable } from "./destination-table";

export function DestinationsPage(): ReactNode {
  const { destinations } = useCatalog();
  const status = useStatus();
  const create = (
    <FormButton of="destination">{(close) => <DestinationDialog onClose={close} />}</FormButton>
  );
  return (
    <Page title="Destinations" lead="The services that events are delivered to." actions={create}>
      <Problem error={status.error} />
      <div className="card">
        {destinations.length === 0 ? (
          <Empty title="No destinations">Create one for each receiver.</Empty>
        ) : (
          <DestinationTable destinations={destinations} status={status} />
        )}
      </div>
    </Page>
  );
}
