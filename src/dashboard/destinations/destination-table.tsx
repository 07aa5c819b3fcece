import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Destination } from "../../model/destinations";
import { HealthBadge, type InstanceHealth, oldestWaiting, timeToDrain } from "../health/health";
import { formatNumber } from "../lib/format";
import { Table } from "../ui/table";
import { DESTINATION_KINDS } from "./destination-kinds";

const href = ({ id }: Destination): string => `/destinations/${id}`;

export const targetOf = ({ type, config }: Destination): string =>
  (type === "HTTP" && config.url) || DESTINATION_KINDS[type].label;

export const rateOf = ({ config }: Destination): string | null =>
  config.rate_limit === null
    ? null
    : `${formatNumber(config.rate_limit)} per ${config.rate_limit_period}`;

export function DestinationTable({
  destinations,
  health,
}: {
  destinations: Destination[];
  health: InstanceHealth;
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
        {
          title: "Health",
          cell: (destination) => <HealthBadge health={health.ofDestination(destination)} />,
        },
        { title: "Max rate", kind: "wide", cell: (destination) => rateOf(destination) ?? "–" },
        {
          title: "Backlog",
          kind: "number",
          cell: ({ id }) => (health.known ? formatNumber(health.statusOf(id)?.backlog ?? 0) : "–"),
        },
        {
          title: "Oldest waiting",
          kind: "number",
          cell: ({ id }) => oldestWaiting(health.statusOf(id)),
        },
        {
          title: "Time to drain",
          kind: "number",
          cell: ({ id }) => timeToDrain(health.statusOf(id)),
        },
      ]}
    />
  );
}
