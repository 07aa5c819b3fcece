import type { ReactNode } from "react";
import type { EventRecord } from "../../model/schemas/history";
import { useCatalog } from "../api/catalog";
import { formatRelative } from "../lib/format";
import { EventBadge } from "../trace/event-badge";
import { Outcome, Time } from "../ui/badges";
import { traceHref } from "./filters";
import { RecordList } from "./record-list";
import { RecordType } from "./record-type";

const href = (event: EventRecord): string => traceHref(event.request_id, event.id);

function result(event: EventRecord): ReactNode {
  const next = event.status === "SCHEDULED" && event.next_attempt_at;
  return (
    <>
      <Outcome of={event} />
      {next && Date.parse(next) > Date.now() + 500 && (
        <span className="muted"> next {formatRelative(next)}</span>
      )}
    </>
  );
}

export function EventsPage(): ReactNode {
  const { nameOf } = useCatalog();
  const route = (event: EventRecord): string =>
    `${nameOf(event.source_id)} → ${nameOf(event.destination_id)}`;
  return (
    <RecordList<EventRecord>
      subject="events"
      lead="One for each request and connection: what is sent to your destinations."
      href={href}
      columns={[
        {
          title: "Event",
          kind: "main",
          cell: (event) => <RecordType record={event} href={href(event)} />,
        },
        { title: "Status", cell: (event) => <EventBadge event={event} /> },
        { title: "Route", cell: (event) => <span className="clip">{route(event)}</span> },
        { title: "Reply", cell: result },
        { title: "Attempts", kind: "number", cell: (event) => event.attempts },
        { title: "Created", cell: (event) => <Time at={event.created_at} /> },
      ]}
    />
  );
}
