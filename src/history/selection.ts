// Turns a list's filter into the lanes to read.
import type { AttemptFilter, EventFilter, RequestFilter } from "../model/history";
import { parseRecordId } from "../model/ids";
import { ATTEMPT_PART, EVENT_PART, REQUEST_PART, STATUS } from "../store/facets";
import { KeySet } from "../store/keys";
import { ATTEMPTS, EVENTS, type LaneFilter, REQUESTS } from "../store/lanes";
import { all, allOf, among, raw, type Sql, sql } from "../store/sql";
import type { Span } from "../store/tally";

export interface Selection extends LaneFilter {
  span: Span;
  /** Only records with these `seq`s: a filter by id has been looked up. */
  seqs?: number[];
  /** A further condition on a record, `t`. */
  condition?: Sql;
  search?: string;
}

type Route = Pick<EventFilter, "source_id" | "connection_id" | "webhook_id" | "destination_id">;

const oneOf = (column: Sql, values: (string | number)[] | undefined): Sql | undefined =>
  values && sql`${column} IN ${among(values)}`;

const holds = (condition: Sql, wanted: boolean | undefined): Sql | undefined =>
  wanted === undefined ? undefined : sql`(${condition}) = ${Number(wanted)}`;

function connectionsOf(filter: Route): Sql | undefined {
  const conditions = [
    oneOf(raw("source_id"), filter.source_id),
    oneOf(raw("id"), filter.connection_id),
    oneOf(raw("id"), filter.webhook_id),
    oneOf(raw("destination_id"), filter.destination_id),
  ];
  return conditions.some(Boolean) ? allOf(...conditions) : undefined;
}

export const IS_UNRESOLVED = sql`${STATUS} = 'FAILED' AND ${EVENT_PART.covered} = 0`;

/** The events of some requests, and the event replays of those, as rows of `events`. */
export function eventsOfRequests(ids: string[]): Sql {
  const pairs = sql`requests r CROSS JOIN connections c ON c.source_id = r.source_id`;
  return sql`SELECT e.* FROM ${pairs} CROSS JOIN events e ON e.connection_id = c.id AND e.seq = r.seq
      WHERE r.id IN ${among(ids)}
    UNION ALL
    SELECT e.* FROM ${pairs} CROSS JOIN events e INDEXED BY events_origin
      ON e.connection_id = c.id AND e.origin_seq = coalesce(r.origin_seq, r.seq)
      WHERE r.id IN ${among(ids)} AND e.request_seq = r.seq AND e.seq != r.seq`;
}

export async function selectRequests(db: D1Database, filter: RequestFilter): Promise<Selection> {
  const selection: Selection = {
    ledger: REQUESTS,
    span: filter,
    owners: oneOf(raw("id"), filter.source_id),
    operations: filter.batch_operation_id && [...new Set(filter.batch_operation_id)],
    search: filter.q ?? filter.search_term,
    facets: allOf(
      oneOf(STATUS, filter.status),
      holds(REQUEST_PART.verified, filter.verified),
      holds(sql`${REQUEST_PART.retryKind} IS NOT NULL`, filter.is_retry),
      oneOf(REQUEST_PART.retryKind, filter.retry_kind),
    ),
  };
  // A search for a whole id needs no scan.
  if (!selection.search?.toLowerCase().startsWith("req_")) return selection;
  const rows = await all<{ seq: number }>(
    db,
    sql`SELECT seq FROM requests WHERE id = ${selection.search.toLowerCase()}`,
  );
  return rows.length > 0 ? { ...selection, seqs: rows.map(({ seq }) => seq) } : selection;
}

/** Ignored events are left out unless `status` names CANCELLED, or `ignored` says otherwise. */
export async function selectEvents(
  db: D1Database,
  filter: EventFilter,
  ignored: "too" | "only" | "never" = filter.status?.includes("CANCELLED") ? "too" : "never",
): Promise<Selection> {
  const search = filter.q ?? filter.search_term;
  const selection: Selection = {
    ledger: EVENTS,
    span: filter,
    owners: connectionsOf(filter),
    operations: filter.batch_operation_id && [...new Set(filter.batch_operation_id)],
    search,
    facets: allOf(
      oneOf(STATUS, filter.status),
      oneOf(EVENT_PART.responseStatus, filter.response_status),
      oneOf(EVENT_PART.errorCode, filter.error_code),
      oneOf(EVENT_PART.retryKind, filter.retry_kind),
      holds(sql`${EVENT_PART.retryKind} IS NOT NULL`, filter.is_retry),
      holds(IS_UNRESOLVED, filter.unresolved),
      holds(
        sql`${EVENT_PART.ignoredReason} IS NOT NULL`,
        ignored === "too" ? undefined : ignored === "only",
      ),
    ),
  };
  const soughtId = search?.toLowerCase() ?? "";
  const soughtEvent = parseRecordId("evt", soughtId);
  let events: Sql;
  if (filter.request_id) events = eventsOfRequests(filter.request_id);
  else if (soughtId.startsWith("req_")) events = eventsOfRequests([soughtId]);
  else if (soughtEvent) events = sql`SELECT t.* FROM ${new KeySet([soughtEvent]).rowsOf("events")}`;
  else return selection;
  const rows = await all<{ seq: number }>(db, sql`SELECT DISTINCT seq FROM (${events})`);
  if (rows.length === 0 && !filter.request_id) return selection;
  const condition = sql`(t.connection_id, t.seq) IN (SELECT connection_id, seq FROM (${events}))`;
  return { ...selection, seqs: rows.map(({ seq }) => seq), condition };
}

export async function selectAttempts(db: D1Database, filter: AttemptFilter): Promise<Selection> {
  const selection: Selection = {
    ledger: ATTEMPTS,
    span: filter,
    owners: connectionsOf(filter),
    facets: allOf(oneOf(STATUS, filter.status), oneOf(ATTEMPT_PART.trigger, filter.trigger)),
  };
  const keys = new KeySet(filter.event_id?.flatMap((id) => parseRecordId("evt", id) ?? []));
  const sets = [
    ...(filter.event_id ? [sql`SELECT t.* FROM ${keys.rowsOf("events")}`] : []),
    ...(filter.request_id ? [eventsOfRequests(filter.request_id)] : []),
  ];
  if (!sets[0]) return selection;
  const rows = await all<{ connection_id: string; attempts: string }>(
    db,
    sql`SELECT connection_id, attempts FROM (${sets[0]})`,
  );
  return {
    ...selection,
    owners: allOf(
      selection.owners,
      oneOf(raw("id"), [...new Set(rows.map((row) => row.connection_id))]),
    ),
    seqs: rows.flatMap(({ attempts }): number[] => JSON.parse(attempts)),
    condition: allOf(
      ...sets.map(
        (set) => sql`(t.connection_id, t.event_seq) IN (SELECT connection_id, seq FROM (${set}))`,
      ),
    ),
  };
}
