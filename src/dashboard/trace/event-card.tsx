import { RotateCw } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { Link } from "wouter";
import type { EventRecord, Trace } from "../../model/history";
import type { DestinationStatus } from "../../model/metrics";
import type { EventRetry } from "../../model/recovery";
import { isWaiting } from "../../model/vocabulary";
import { useCatalog } from "../api/catalog";
import { call } from "../api/client";
import { useAction, useApi } from "../api/queries";
import { Allowed } from "../api/session";
import { EventBadge } from "../history/events-page";
import { Copyable } from "../ui/copy";
import { Steps } from "./attempts";
import { explain } from "./explain";
import { Payload } from "./payload";

function EventActions({ event }: { event: EventRecord }): ReactNode {
  const retry = useAction(() => call<EventRetry>("POST", `/events/${event.id}/retry`), {
    done: "Replay queued",
  });
  const cancel = useAction(() => call("POST", `/events/${event.id}/cancel`), {
    done: "Event cancelled",
  });
  const waiting = isWaiting(event.status);
  return (
    <Allowed scope="control:execute">
      {waiting && (
        <button
          type="button"
          className="small"
          disabled={cancel.isPending}
          onClick={() => cancel.mutate()}
        >
          Cancel
        </button>
      )}
      <button
        type="button"
        className={event.unresolved ? "small primary" : "small"}
        disabled={retry.isPending}
        onClick={() => retry.mutate()}
      >
        <RotateCw />{" "}
        {waiting ? "Retry now" : event.status === "SUCCESSFUL" ? "Send again" : "Retry"}
      </button>
    </Allowed>
  );
}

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
  const statusPath =
    connection && event.status === "SCHEDULED"
      ? `/destinations/${event.destination_id}/status`
      : null;
  const status = useApi<DestinationStatus>(statusPath, { every: 3000 });
  const attempts = trace.attempts
    .filter(({ event_id }) => event_id === event.id)
    .sort((a, b) => a.attempt_number - b.attempt_number);
  const last = attempts.at(-1);
  const replay = trace.events.findLast(
    ({ retry_parent_event_id }) => retry_parent_event_id === event.id,
  );
  const related = [
    ["The first event", event.duplicate_of_event_id],
    ["The event it replays", event.retry_parent_event_id],
    ["Its replay", replay?.id],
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
            <EventBadge event={event} />
            {event.is_retry && <span className="tag">replay</span>}
          </h2>
          <Copyable name="event id" text={event.id} />
        </div>
        <div className="row">{!event.ignored_reason && <EventActions event={event} />}</div>
      </div>
      <div className="card-body stack">
        <p>{explain(event, connection, status.data)}</p>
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
