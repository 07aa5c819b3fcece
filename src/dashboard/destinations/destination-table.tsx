import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Destination } from "../../model/schemas/destinations";
import {
  formatFigure,
  HealthBadge,
  type InstanceStatus,
  oldestWaiting,
  timeToDrain,
} from "../health/health";
import { eventsHref, UNRESOLVED } from "../history/filters";
import { formatNumber } from "../lib/format";
import { Table } from "../ui/table";
import { DESTINATION_KINDS } from "./destination-kinds";

const href = ({ id }: Destination): string => `/destinations/${id}`;

export const targetOf = ({ type, config }: Destination): string =>
  (type === "HTTP" && config.url) ||
  [DESTINATION_KINDS[type].label, config.binding].join(" ").trim();

export const rateOf = ({ config }: Destination): string | null =>
  config.rate_limit === null
    ? null
    : `${formatNumber(config.rate_limit)} per ${config.rate_limit_period}`;

function Failed({ id, count }: { id: string; count: number | undefined }): ReactNode {
  if (!count) return formatFigure(count);
  return (
    <Link className="outcome bad" href={eventsHref({ destination_id: id, ...UNRESOLVED })}>
      {formatNumber(count)}
    </Link>
  );
}

export function DestinationTable({
  destinations,
  status,
}: {
  destinations: Destination[];
  status: InstanceStatus;
}): ReactNode {
  const name = (destination: Destination): ReactNode => (
    <span className="clip">
      <Link className="record" href={href(destination)}>
        {destination.name}
      </Link>
      <span className="aside">{targetOf(destination)}</span>
    </span>
  );
  return (
    <Table
      label="Destinations"
      rows={destinations}
      href={href}
      columns={[
        { title: "Name", kind: "main", cell: name },
        { title: "Health", cell: ({ id }) => <HealthBadge of={status.of(id)} /> },
        { title: "Max rate", kind: "wide", cell: (destination) => rateOf(destination) ?? "–" },
        {
          title: "Failed",
          kind: "number",
          cell: ({ id }) => <Failed id={id} count={status.of(id).unresolved} />,
        },
        { title: "Backlog", kind: "number", cell: ({ id }) => formatFigure(status.of(id).backlog) },
        { title: "Oldest waiting", kind: "number", cell: ({ id }) => oldestWaiting(status.of(id)) },
        { title: "Time to drain", kind: "number", cell: ({ id }) => timeToDrain(status.of(id)) },
      ]}
    />
  );
}
