import { type ReactNode, useEffect, useRef, useState } from "react";
import { Link } from "wouter";
import type { EventRecord, Trace } from "../../model/schemas/history";
import { useCatalog } from "../api/catalog";
import { Copyable } from "../ui/copy";
import { Steps } from "./attempts";
import { replaysOf } from "./delivery";
import { EventActions } from "./event-actions";
import { EventBadge } from "./event-badge";
import { Explanation } from "./explain";
import { Payload } from "./payload";

export function EventCard({
  event,
  trace,
  chosen,
}: {
  event: EventRecord;
  trace: Trace;
  chosen: boolean;
}): ReactNode {
  const catalog = useCatalog();
  const [showPayload, setShowPayload] = useState(false);
  const card = useRef<HTMLElement>(null);
  useEffect(() => {
    if (chosen) card.current?.scrollIntoView({ block: "nearest" });
  }, [chosen]);
  const connection = catalog.connections.find(({ id }) => id === event.connection_id);
  const attempts = trace.attempts
    .filter(({ event_id }) => event_id === event.id)
    .sort((a, b) => a.attempt_number - b.attempt_number);
  const last = attempts.at(-1);
  const replays = replaysOf(event, trace);
  const related = [
    ["The first event", event.duplicate_of_event_id],
    ["The event it replays", event.retry_parent_event_id],
    ["Its replay", replays.at(-1)?.id],
  ];
  return (
    <article
      ref={card}
      className={chosen ? "card chosen" : "card"}
      aria-label={`Event ${event.id}`}
    >
      <div className="card-head">
        <div>
          <h2 className="row">
            <Link href={`/destinations/${event.destination_id}`}>
              {catalog.nameOf(event.destination_id)}
            </Link>
            <EventBadge event={event} replays={replays} />
            {event.is_retry && <span className="tag">replay</span>}
          </h2>
          <Copyable name="event id" text={event.id} />
        </div>
        <div className="row">
          <EventActions event={event} replays={replays} />
        </div>
      </div>
      <div className="card-body stack">
        <Explanation event={event} replays={replays} />
        <div className="row links">
          {connection && (
            <Link href={`/connections/${connection.id}`}>Rules of {connection.name}</Link>
          )}
          {related.map(
            ([label, id]) =>
              id && (
                <Link key={label} href={`/events/${id}`}>
                  {label}
                </Link>
              ),
          )}
        </div>
        <Steps
          attempts={attempts}
          executions={trace.transformations.filter(({ event_id }) => event_id === event.id)}
          nameOf={catalog.nameOf}
        />
        {!event.ignored_reason && (
          <details
            className="fold"
            onToggle={(toggle) => setShowPayload(toggle.currentTarget.open)}
          >
            <summary>Payload for this destination</summary>
            <div className="stack">
              {showPayload && (
                <Payload
                  subject="events"
                  id={event.id}
                  target={last && (() => ({ method: last.http_method, url: last.requested_url }))}
                />
              )}
            </div>
          </details>
        )}
      </div>
    </article>
  );
}
