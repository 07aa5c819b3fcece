// What routing reads from D1, besides the log.
import type { Job } from "../model/job";
import type { RetryKind, Trigger } from "../model/vocabulary";
import { ACCEPTED_FACETS, EVENT_PART, type EventFacet, IS_WAITING } from "./facets";
import { EVENTS, laneRows, withLanes } from "./lanes";
import { READ_ROWS } from "./log";
import type { EventRow } from "./outcomes";
import { all, among, first, sql } from "./sql";
import { stateValue } from "./state";

export interface RoutingSettings {
  source_id: string;
  destination_id: string;
  rules: string;
  created_at: number;
  updated_at: number;
  paused_at: number | null;
  disabled_at: number | null;
  deleted_at: number | null;
  changed_seq: number;
  routed_seq: number;
  generation: string;
}

export const readRoutingSettings = (db: D1Database, id: string): Promise<RoutingSettings | null> =>
  first(
    db,
    sql`SELECT source_id, destination_id, rules, created_at, updated_at, paused_at, disabled_at,
        deleted_at, changed_seq, routed_seq, coalesce(${stateValue("generation")}, '') AS generation
      FROM connections WHERE id = ${id}`,
  );

export interface ScriptRow {
  id: string;
  code: string;
  /** Sealed. */
  env: string | null;
}

export const readScripts = (db: D1Database, ids: string[]): Promise<ScriptRow[]> =>
  all(db, sql`SELECT id, code, env FROM transformations WHERE id IN ${among(ids)}`);

/** For a connection `c`: the requests `r` that it has yet to route, as far as D1 has been told. */
export const UNROUTED_REQUESTS = sql`requests r INDEXED BY requests_lane
  WHERE r.source_id = c.source_id AND r.facet IN ${ACCEPTED_FACETS} AND r.seq > c.routed_seq
    AND r.seq <= iif(coalesce(c.disabled_at, c.deleted_at) IS NULL, 9e15, c.changed_seq)`;

export const connectionsBehind = (db: D1Database): Promise<{ id: string; name: string }[]> =>
  all(
    db,
    sql`SELECT id, name FROM connections c
      WHERE deleted_at IS NULL AND EXISTS (SELECT 1 FROM ${UNROUTED_REQUESTS})`,
  );

export const RETRY_TRIGGERS: Record<RetryKind, Trigger> = { single: "MANUAL", bulk: "BULK_RETRY" };

function jobOf(row: EventRow): Job {
  const [status, responseStatus, error, kind] = JSON.parse(row.facet) as EventFacet;
  const attempts: number[] = JSON.parse(row.attempts);
  return {
    connectionId: row.connection_id,
    seq: row.seq,
    requestSeq: row.request_seq,
    trigger: status === "HOLD" ? "UNPAUSE" : kind ? RETRY_TRIGGERS[kind] : "INITIAL",
    attempts,
    due: row.next_attempt_at ?? undefined,
    payloadSeq: row.payload_seq ?? undefined,
    last: attempts.length > 0 ? { status: responseStatus, error } : undefined,
    replay: kind
      ? {
          kind,
          originSeq: row.origin_seq as number,
          parentSeq: row.parent_seq ?? undefined,
          operationId: row.operation_id ?? undefined,
        }
      : undefined,
  };
}

/** Waiting events that their destination has yet to learn of: replays, and after a restore all. */
export async function readReplays(
  db: D1Database,
  connectionId: string,
  after: number,
  adoptThrough: number,
): Promise<Job[]> {
  const facets =
    after < adoptThrough ? IS_WAITING : sql`${IS_WAITING} AND ${EVENT_PART.retryKind} IS NOT NULL`;
  const filter = { ledger: EVENTS, owners: sql`id = ${connectionId}`, facets };
  const rows = await all<EventRow>(
    db,
    sql`${withLanes(filter)} SELECT * FROM events WHERE connection_id = ${connectionId} AND seq IN (
        SELECT t.seq FROM ${laneRows(filter)}
        WHERE t.seq > ${after} AND (t.seq % 2 = 1 OR t.seq <= ${adoptThrough})
        ORDER BY t.seq LIMIT ${READ_ROWS}
      ) ORDER BY seq`,
  );
  return rows.map(jobOf);
}
