// The path of a support question: from an order number to every webhook that held it, what each
// connection did with it and why, and a retry.
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { EventRecord, RequestPage, RequestRecord, Trace } from "../../model/schemas/history";
import { useCatalog } from "../api/catalog";
import { withQuery } from "../api/client";
import { useApi } from "../api/queries";
import { traceHref, useRememberedList } from "../history/filters";
import { RecordType } from "../history/record-type";
import { NothingFound, SearchBox, searchOf } from "../history/search-box";
import { sentence } from "../lib/format";
import { useUrlState } from "../lib/url-state";
import { eventsOf, replaysOf } from "../trace/delivery";
import { EventActions } from "../trace/event-actions";
import { EventBadge } from "../trace/event-badge";
import { Explanation } from "../trace/explain";
import { useMissed } from "../trace/missed";
import { ReplayLinks, RequestRetryButton } from "../trace/request-actions";
import { Time } from "../ui/badges";
import { Empty, Loaded, Notice, Page } from "../ui/layout";
import { Pager } from "../ui/pager";

/** Each one found reads its trace. */
const PAGE_SIZE = 10;

function Delivery({ event, replays }: { event: EventRecord; replays: EventRecord[] }): ReactNode {
  const { nameOf } = useCatalog();
  return (
    <li>
      <div className="row spread">
        <span className="row">
          <Link className="record" href={traceHref(event.request_id, event.id)}>
            {nameOf(event.connection_id)}
          </Link>
          <EventBadge event={event} />
          {event.retry_parent_event_id && <span className="tag">replay</span>}
        </span>
        <span className="row">
          <EventActions event={event} replays={replays} />
        </span>
      </div>
      <Explanation event={event} replays={replays} />
    </li>
  );
}

function Deliveries({ trace }: { trace: Trace }): ReactNode {
  const { rejection_cause, rejection_message } = trace.request;
  const latest = eventsOf(trace).filter(
    (event) => event.unresolved || replaysOf(event, trace).length === 0,
  );
  const missed = useMissed(trace);
  return (
    <ul className="entries">
      {rejection_cause && (
        <li className="bad">
          <span className="outcome">Rejected: {sentence(rejection_cause)}.</span>{" "}
          {rejection_message}
        </li>
      )}
      {latest.map((event) => (
        <Delivery key={event.id} event={event} replays={replaysOf(event, trace)} />
      ))}
      {missed}
      {!rejection_cause && latest.length + missed.length === 0 && <li>It has made no event.</li>}
      {trace.replay_request_ids.length > 0 && (
        <li className="row">
          Replayed as <ReplayLinks trace={trace} />
        </li>
      )}
    </ul>
  );
}

function Found({ request }: { request: RequestRecord }): ReactNode {
  const { nameOf } = useCatalog();
  const trace = useApi<Trace>(`/requests/${request.id}/trace`, { every: 4000 });
  return (
    <article className="card" aria-label={`Request ${request.id}`}>
      <div className="card-head">
        <div>
          <h2>
            <RecordType record={request} href={`/requests/${request.id}`} />
          </h2>
          <div className="muted">
            From {nameOf(request.source_id)} at <Time at={request.created_at} />
          </div>
        </div>
        <RequestRetryButton request={trace.data?.request ?? request} />
      </div>
      <Loaded query={trace}>{(loaded) => <Deliveries trace={loaded} />}</Loaded>
    </article>
  );
}

export function SearchPage(): ReactNode {
  const [state, change] = useUrlState();
  const search = searchOf(state);
  const params = { ...search, cursor: state.cursor, limit: PAGE_SIZE, include: "data" };
  const query = useApi<RequestPage>(search ? withQuery("/requests", params) : null);
  useRememberedList("Find a webhook");
  return (
    <Page title="Find a webhook" lead="What arrived, and what each connection did with it.">
      <search className="filters">
        <SearchBox autoFocus state={state} onChange={(next) => change({ ...next, cursor: "" })} />
      </search>
      {search ? (
        <Loaded query={query}>
          {({ models, partial, next_cursor }) => (
            <>
              {partial && models.length > 0 && (
                <Notice tone="warn">
                  This search has not covered everything. Go on with Older.
                </Notice>
              )}
              {models.map((request) => (
                <Found key={request.id} request={request} />
              ))}
              {models.length === 0 && (
                <div className="card">
                  <NothingFound partial={partial} />
                </div>
              )}
              <Pager next={next_cursor} />
            </>
          )}
        </Loaded>
      ) : (
        <div className="card">
          <Empty title="Paste an order number, an email address or any id">
            It is looked for in every field, header and parameter of every webhook.
          </Empty>
        </div>
      )}
    </Page>
  );
}
