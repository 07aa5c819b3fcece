import type { ReactNode } from "react";
import { Link, Redirect } from "wouter";
import type { Data, EventRecord, Trace } from "../../model/schemas/history";
import { eventType } from "../../model/syntax/event-type";
import { providerOf, useCatalog } from "../api/catalog";
import { useApi } from "../api/queries";
import { lastList, requestsHref, traceHref } from "../history/filters";
import { sentence } from "../lib/format";
import { useUrlState } from "../lib/url-state";
import { StatusBadge, Time } from "../ui/badges";
import { Copyable } from "../ui/copy";
import { Card, Empty, Facts, Loaded, Notice, Page } from "../ui/layout";
import { eventsOf } from "./delivery";
import { EventCard } from "./event-card";
import { useMissed } from "./missed";
import { Payload, pathAndQuery } from "./payload";
import { EraseButton, ReplayLinks, RequestRetryButton } from "./request-actions";

function TraceView({ trace }: { trace: Trace }): ReactNode {
  const { request } = trace;
  const [{ event: chosen }] = useUrlState();
  const catalog = useCatalog();
  const source = catalog.source(request.source_id);
  const events = eventsOf(trace);
  const missed = useMissed(trace);
  const target = (data: Data) => ({
    method: data.method,
    url: source?.url + pathAndQuery(data).replace(/^\/(?=\?|$)/, ""),
  });
  const parent = request.retry_parent_request_id;
  return (
    <Page
      title={request.data ? eventType(request.data, providerOf(source?.type)) : "Request"}
      parent={lastList.get() ?? ["Requests", "/requests"]}
      badge={<StatusBadge status={request.status} />}
      actions={
        <>
          <EraseButton request={request} />
          <RequestRetryButton request={request} />
        </>
      }
    >
      {request.rejection_cause && (
        <Notice tone="bad">
          <b>{sentence(request.rejection_cause)}.</b> {request.rejection_message}
        </Notice>
      )}
      <div className="columns">
        <Card title="Request">
          <Facts
            rows={[
              ["Id", <Copyable key="id" name="request id" text={request.id} />],
              [
                "Source",
                <Link key="source" href={requestsHref({ source_id: request.source_id })}>
                  {catalog.nameOf(request.source_id)}
                </Link>,
              ],
              [
                "Received",
                <span key="at">
                  <Time at={request.created_at} /> (<Time relative at={request.created_at} />)
                </span>,
              ],
              ["Verified", request.verified ? "Yes" : "No"],
              [
                "Replay of",
                parent && (
                  <Link key="parent" href={`/requests/${parent}`}>
                    {parent}
                  </Link>
                ),
              ],
              ["Retried", request.retried_at && <Time key="retried" at={request.retried_at} />],
              [
                "Its replays",
                trace.replay_request_ids.length ? (
                  <ReplayLinks key="replays" trace={trace} />
                ) : null,
              ],
            ]}
          />
          <Payload subject="requests" id={request.id} target={source?.url ? target : undefined} />
        </Card>
        <div className="stack">
          {events.map((event) => (
            <EventCard key={event.id} event={event} trace={trace} chosen={event.id === chosen} />
          ))}
          {missed.length > 0 && (
            <div className="card">
              <ul className="entries">{missed}</ul>
            </div>
          )}
          {events.length + missed.length === 0 && (
            <div className="card">
              <Empty title="No events">
                {request.rejection_cause
                  ? "A rejected request is not routed. Put the source right, then retry it."
                  : "No connection has taken it."}
              </Empty>
            </div>
          )}
        </div>
      </div>
    </Page>
  );
}

export function TracePage({ id }: { id: string }): ReactNode {
  const query = useApi<Trace>(`/requests/${encodeURIComponent(id)}/trace`, { every: 2000 });
  return <Loaded query={query}>{(trace) => <TraceView key={id} trace={trace} />}</Loaded>;
}

/** An event is shown in its request's trace. */
export function EventRedirect({ id }: { id: string }): ReactNode {
  const query = useApi<EventRecord>(`/events/${encodeURIComponent(id)}`);
  return (
    <Loaded query={query}>
      {(event) => <Redirect replace to={traceHref(event.request_id, event.id)} />}
    </Loaded>
  );
}
