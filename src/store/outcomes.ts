// How a destination object records events and attempts in D1.
import type { ErrorCode } from "../model/vocabulary";
import { counted } from "./counts";
import { refreshCoverage } from "./coverage";
import type { AttemptFacet, EventFacet } from "./facets";
import { KeySet } from "./keys";
import { ATTEMPTS, EVENTS } from "./lanes";
import { batch, each, eachTuple, type Sql, sql, tupleColumns } from "./sql";

export type EventTuple = [
  connectionId: string,
  seq: number,
  facet: EventFacet,
  requestSeq: number,
  attempts: number[],
  stamp: number,
  nextAttemptAt: number | null,
  failureMessage: string | null,
  duplicateOfSeq: number | null,
  payloadSeq: number | null,
  originSeq: number | null,
  parentSeq: number | null,
  operationId: string | null,
];

export type AttemptTuple = [
  connectionId: string,
  seq: number,
  facet: AttemptFacet,
  eventSeq: number,
  number: number,
  latency: number,
  slot: number,
  responseStatus: number | null,
  errorCode: ErrorCode | null,
  method: string,
  url: string,
  body: string | null,
];

export type CursorTuple = [connectionId: string, routedSeq: number, replayedSeq: number];

export interface Outcomes {
  events: EventTuple[];
  attempts: AttemptTuple[];
}

/** What one destination has to tell D1. */
export interface OutcomeReport extends Outcomes {
  cursors: CursorTuple[];
}

/** `payload_seq` of an event whose rules have yet to run to their end: its request must not be sent as it is. */
export const UNROUTED = 0;

/** Safe to repeat and to reorder: a success is final, attempts only add up, and an older state never replaces a newer. */
function upsertEvents(events: EventTuple[]): Sql[] {
  const [keys, deliveries] = [new KeySet(), new KeySet()];
  for (const [connectionId, seq, [status], , , , , , , , originSeq] of events) {
    keys.add(connectionId, seq);
    if (originSeq !== null || status === "FAILED") deliveries.add(connectionId, originSeq ?? seq);
  }
  const upsert = sql`INSERT INTO events (connection_id, seq, facet, request_seq, attempts, stamp, next_attempt_at,
      failure_message, duplicate_of_seq, payload_seq, origin_seq, parent_seq, operation_id)
    SELECT ${tupleColumns(13)} FROM ${eachTuple(events)} WHERE EXISTS (SELECT 1 FROM requests WHERE seq = value ->> 3)
    ON CONFLICT DO UPDATE SET
      facet = iif(facet LIKE '["SUCCESSFUL"%', facet, excluded.facet),
      attempts = iif(attempts = '[]', excluded.attempts, (SELECT json_group_array(value) FROM (
        SELECT value FROM json_each(attempts) UNION SELECT value FROM json_each(excluded.attempts)))),
      stamp = excluded.stamp, next_attempt_at = excluded.next_attempt_at, failure_message = excluded.failure_message,
      payload_seq = excluded.payload_seq
    WHERE excluded.stamp > stamp AND (facet, attempts, next_attempt_at, payload_seq)
      IS NOT (excluded.facet, excluded.attempts, excluded.next_attempt_at, excluded.payload_seq)`;
  return [
    ...counted(EVENTS, keys.rowsOf("events"), keys.earliest, upsert),
    ...refreshCoverage(deliveries),
  ];
}

function insertAttempts(attempts: AttemptTuple[]): Sql[] {
  const keys = new KeySet();
  for (const [connectionId, seq] of attempts) keys.add(connectionId, seq);
  const insert = sql`INSERT INTO attempts
      (connection_id, seq, facet, event_seq, number, latency, slot, response_status, error_code, method, url, body)
    SELECT ${tupleColumns(12)} FROM ${eachTuple(attempts)}
    WHERE EXISTS (SELECT 1 FROM events WHERE connection_id = value ->> 0 AND seq = value ->> 3) ON CONFLICT DO NOTHING`;
  return counted(ATTEMPTS, keys.rowsOf("attempts"), keys.earliest, insert);
}

/** A repeated write counts twice. That is harmless here: these only open alerts. */
function noteFailures(events: EventTuple[]): Sql[] {
  const failed = events.flatMap(([id, , [status, , error], , , stamp]) =>
    status === "FAILED" ? [[Math.floor(stamp / 1e6), id, error]] : [],
  );
  if (failed.length === 0) return [];
  return [
    sql`INSERT INTO failures (second, connection_id, error_code, n) SELECT ${tupleColumns(3)}, count(*)
      FROM ${each(failed)} WHERE true GROUP BY 1, 2, 3 ON CONFLICT DO UPDATE SET n = n + excluded.n`,
  ];
}

const advanceCursors = (cursors: CursorTuple[]): Sql =>
  sql`UPDATE connections SET routed_seq = max(routed_seq, value ->> 1), replayed_seq = max(replayed_seq, value ->> 2)
    FROM ${each(cursors)} WHERE connections.id = value ->> 0`;

/** Records of a request that has been erased are dropped. */
export async function recordOutcomes(db: D1Database, reports: OutcomeReport[]): Promise<void> {
  const events = reports.flatMap((report) => report.events);
  const attempts = reports.flatMap((report) => report.attempts);
  const cursors = reports.flatMap((report) => report.cursors);
  const statements = [
    ...(events.length > 0 ? upsertEvents(events) : []),
    ...noteFailures(events),
    ...(attempts.length > 0 ? insertAttempts(attempts) : []),
    ...(cursors.length > 0 ? [advanceCursors(cursors)] : []),
  ];
  await batch(db, statements);
}

/** An event as D1 holds it. */
export interface EventRow {
  connection_id: string;
  seq: number;
  facet: string;
  request_seq: number;
  attempts: string;
  stamp: number;
  next_attempt_at: number | null;
  failure_message: string | null;
  duplicate_of_seq: number | null;
  payload_seq: number | null;
  origin_seq: number | null;
  parent_seq: number | null;
  operation_id: string | null;
}
