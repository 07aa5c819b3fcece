// Rows, and the API's records of them. Each loader takes a SELECT of keys, so that a page is read in one statement.
import { isoTime, isoTimeOrNull } from "../model/common";
import type {
  AttemptRecord,
  EventRecord,
  IgnoredEventRecord,
  RequestRecord,
} from "../model/history";
import { recordId, seqToMs } from "../model/ids";
import type { ErrorCode } from "../model/vocabulary";
import {
  ATTEMPT_FACETS,
  type AttemptFacet,
  EVENT_PART,
  type EventFacet,
  type RequestFacet,
} from "../store/facets";
import { detailOf } from "../store/log";
import type { EventRow } from "../store/outcomes";
import { all, raw, type Sql, sql } from "../store/sql";
import type { Key } from "./pages";

const timeOfSeq = (seq: number | null | undefined): string | null =>
  seq ? isoTime(seqToMs(seq)) : null;

export interface RequestView extends Key {
  id: string;
  facet: string;
  ingested_at: number;
  origin_seq: number | null;
  operation_id: string | null;
  detail: string | null;
  /** The ignored_reason of each of its events, as a JSON array. */
  outcomes: string;
  retried_seq: number | null;
}

export const loadRequests = (db: D1Database, keys: Sql): Promise<RequestView[]> =>
  all(
    db,
    sql`SELECT r.source_id AS owner, r.seq, r.id, r.facet, r.ingested_at, r.origin_seq, r.operation_id, r.detail,
        (SELECT json_group_array(e.${EVENT_PART.ignoredReason}) FROM connections c
          CROSS JOIN events e ON e.connection_id = c.id AND e.seq = r.seq WHERE c.source_id = r.source_id) AS outcomes,
        (SELECT max(replay.seq) FROM requests replay INDEXED BY requests_origin
          WHERE replay.origin_seq = coalesce(r.origin_seq, r.seq) AND replay.detail ->> 'parent_id' = r.id) AS retried_seq
      FROM (${keys}) k CROSS JOIN requests r ON r.seq = k.seq`,
  );

export function requestRecord(row: RequestView): RequestRecord {
  const [status, verified, kind] = JSON.parse(row.facet) as RequestFacet;
  const outcomes: (string | null)[] = JSON.parse(row.outcomes);
  const ignored = outcomes.filter(Boolean).length;
  const detail = detailOf(row);
  return {
    id: row.id,
    source_id: row.owner,
    status,
    verified: verified === 1,
    rejection_cause: detail.cause ?? null,
    rejection_message: detail.message ?? null,
    events_count: outcomes.length - ignored,
    ignored_count: ignored,
    is_retry: kind !== null,
    retry_kind: kind,
    retry_parent_request_id: detail.parent_id ?? null,
    retry_operation_id: row.operation_id,
    retried_at: timeOfSeq(row.retried_seq),
    ingested_at: isoTime(row.ingested_at),
    created_at: isoTime(seqToMs(row.seq)),
  };
}

interface RouteIds {
  owner: string;
  request_id: string;
  source_id: string;
  destination_id: string;
}

const ROUTE_COLUMNS = raw("c.id AS owner, r.id AS request_id, c.source_id, c.destination_id");
const ROUTE_OF_EVENT = raw(
  "CROSS JOIN connections c ON c.id = e.connection_id CROSS JOIN requests r ON r.seq = e.request_seq",
);

const routeIds = ({ owner, request_id, source_id, destination_id }: RouteIds) => ({
  request_id,
  source_id,
  connection_id: owner,
  webhook_id: owner,
  destination_id,
});

export interface EventView extends EventRow, RouteIds {
  retried_seq: number | null;
}

export const loadEvents = (db: D1Database, keys: Sql): Promise<EventView[]> =>
  all(
    db,
    sql`SELECT e.*, ${ROUTE_COLUMNS},
        (SELECT max(replay.seq) FROM events replay INDEXED BY events_origin WHERE replay.connection_id = e.connection_id
          AND replay.origin_seq = coalesce(e.origin_seq, e.seq) AND replay.parent_seq = e.seq) AS retried_seq
      FROM (${keys}) k CROSS JOIN events e ON e.connection_id = k.owner AND e.seq = k.seq ${ROUTE_OF_EVENT}`,
  );

export function eventRecord(row: EventView): EventRecord {
  const [status, responseStatus, error, kind, ignored, covered] = JSON.parse(
    row.facet,
  ) as EventFacet;
  const attempts: number[] = JSON.parse(row.attempts);
  const idOf = (seq: number): string => recordId("evt", row.owner, seq);
  const updatedAt = isoTime(seqToMs(Math.max(row.stamp, row.seq)));
  return {
    id: idOf(row.seq),
    ...routeIds(row),
    delivery_id: idOf(row.origin_seq ?? row.seq),
    status,
    attempts: attempts.length,
    response_status: responseStatus,
    error_code: error,
    failure_message: row.failure_message,
    ignored_reason: ignored,
    duplicate_of_event_id: row.duplicate_of_seq === null ? null : idOf(row.duplicate_of_seq),
    unresolved: status === "FAILED" && !covered,
    last_attempt_at: timeOfSeq(attempts.at(-1)),
    next_attempt_at: isoTimeOrNull(row.next_attempt_at),
    successful_at: status === "SUCCESSFUL" ? updatedAt : null,
    is_retry: kind !== null,
    retry_kind: kind,
    retry_parent_event_id: row.parent_seq === null ? null : idOf(row.parent_seq),
    retry_operation_id: row.operation_id,
    retried_at: timeOfSeq(row.retried_seq),
    created_at: isoTime(seqToMs(row.seq)),
    updated_at: updatedAt,
  };
}

export function ignoredEventRecord(event: EventRecord): IgnoredEventRecord {
  const reason = event.ignored_reason ?? "filter";
  return { ...event, reason, cause: reason === "filter" ? "FILTERED" : "DUPLICATE" };
}

export interface AttemptView extends Key, RouteIds {
  facet: string;
  event_seq: number;
  number: number;
  latency: number;
  response_status: number | null;
  error_code: ErrorCode | null;
  method: string;
  url: string;
  body: string | null;
  operation_id: string | null;
}

export const loadAttempts = (db: D1Database, keys: Sql): Promise<AttemptView[]> =>
  all(
    db,
    sql`SELECT a.*, e.operation_id, ${ROUTE_COLUMNS} FROM (${keys}) k
      CROSS JOIN attempts a ON a.connection_id = k.owner AND a.facet IN ${ATTEMPT_FACETS} AND a.seq = k.seq
      CROSS JOIN events e ON e.connection_id = a.connection_id AND e.seq = a.event_seq ${ROUTE_OF_EVENT}`,
  );

export function attemptRecord(row: AttemptView): AttemptRecord {
  const [status, trigger] = JSON.parse(row.facet) as AttemptFacet;
  const wasAnswered = row.response_status !== null;
  return {
    id: recordId("att", row.owner, row.seq),
    event_id: recordId("evt", row.owner, row.event_seq),
    ...routeIds(row),
    status,
    attempt_number: row.number,
    trigger,
    response_status: row.response_status,
    error_code: row.error_code,
    body: wasAnswered ? row.body : null,
    failure_message: wasAnswered ? null : row.body,
    requested_url: row.url,
    http_method: row.method,
    response_latency: row.latency,
    bulk_retry_id: row.operation_id,
    created_at: isoTime(seqToMs(row.seq)),
  };
}
