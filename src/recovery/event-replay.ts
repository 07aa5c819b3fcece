// An event replay is a new row in `events`, which its connection picks up as it does a request in the log.
import type { Env } from "../env";
import { findEvent } from "../history/find";
import { givenKeys, type Key } from "../history/pages";
import { logError } from "../log";
import { isoTime } from "../model/common";
import { parseRecordId, recordId, seqToMs } from "../model/ids";
import type { EventRetry } from "../model/recovery";
import { Refusal } from "../model/refusal";
import type { RetryKind } from "../model/vocabulary";
import { refreshCoverage } from "../store/coverage";
import { noneErased } from "../store/erasures";
import type { EventFacet } from "../store/facets";
import type { Alongside } from "../store/idempotency";
import { KeySet } from "../store/keys";
import { all, batch, CLOCK, each, raw, rowsOf, type Sql, sql } from "../store/sql";
import { catchUp } from "./catch-up";
import { beingErased } from "./erase";

export interface Original extends Key {
  origin: number;
  facet: string;
  paused: number;
  /** The first of its source, connection and destination that is deleted or disabled, and which. */
  closed: string | null;
}

export const loadOriginals = (db: D1Database, keys: Key[]): Promise<Original[]> =>
  all(
    db,
    sql`SELECT k.owner, k.seq, coalesce(e.origin_seq, e.seq) AS origin, e.facet, c.paused_at IS NOT NULL AS paused,
        CASE WHEN c.deleted_at IS NOT NULL THEN 'connection deleted' WHEN s.disabled_at IS NOT NULL THEN 'source disabled'
          WHEN c.disabled_at IS NOT NULL THEN 'connection disabled' WHEN d.disabled_at IS NOT NULL THEN 'destination disabled'
        END AS closed
      FROM (${givenKeys(keys)}) k CROSS JOIN events e ON e.connection_id = k.owner AND e.seq = k.seq
      CROSS JOIN connections c ON c.id = k.owner CROSS JOIN sources s ON s.id = c.source_id
      CROSS JOIN destinations d ON d.id = c.destination_id`,
  );

/** Why an event cannot be replayed. */
export function obstacleTo({ facet, paused, closed }: Original): Refusal | null {
  const [, , error, , ignored] = JSON.parse(facet) as EventFacet;
  const conflict = (code: string, message: string): Refusal => new Refusal(409, code, message);
  if (ignored)
    return conflict(
      "event_ignored",
      `The ${ignored} rule ignored this event. Retry its request instead.`,
    );
  if (closed) {
    const [what, state] = closed.split(" ");
    return conflict(
      `${what}_${state}`,
      `The event's ${what} is ${state}.${state === "disabled" ? " Enable it first." : ""}`,
    );
  }
  if (paused)
    return conflict("connection_paused", "The event's connection is paused. Unpause it first.");
  return error === "PAYLOAD_UNAVAILABLE"
    ? conflict("payload_unavailable", "The event's payload is no longer stored.")
    : null;
}

/**
 * The first statement inserts a replay of each original for which `condition` holds (`e` is the original, `origin`
 * its delivery). A replay's `seq` is odd, and beyond every other of its connection.
 */
export function insertReplays(
  originals: Original[],
  kind: RetryKind,
  operationId: string | null,
  condition: Sql = raw("true"),
): Sql[] {
  const facet: EventFacet = ["QUEUED", null, null, kind, null, 0];
  const tuples = originals.map(({ owner, seq, origin }) => [owner, seq, origin]);
  return [
    sql`INSERT INTO events (connection_id, seq, facet, request_seq, attempts, stamp, payload_seq, origin_seq, parent_seq, operation_id)
      SELECT c.id, (max((SELECT max(seq) FROM events WHERE connection_id = c.id), c.replayed_seq, ${CLOCK}) | 1) + 2 * (position + 1),
        ${JSON.stringify(facet)}, e.request_seq, '[]', 0, e.payload_seq, origin, e.seq, ${operationId}
      FROM (SELECT key AS position, value ->> 0 AS owner, value ->> 1 AS parent, value ->> 2 AS origin FROM ${each(tuples)})
      CROSS JOIN events e ON e.connection_id = owner AND e.seq = parent CROSS JOIN connections c ON c.id = owner
      WHERE ${condition} AND ${noneErased(raw("(origin)"))} RETURNING seq`,
    ...refreshCoverage(deliveriesOf(originals)),
  ];
}

export const deliveriesOf = (originals: Original[]): KeySet =>
  new KeySet(originals.map(({ owner, origin }) => ({ connectionId: owner, seq: origin })));

/** Returns the replay's `seq`. */
export async function retryEvent(env: Env, id: string, alongside: Alongside): Promise<number> {
  const event = await findEvent(env, id);
  const originals = await loadOriginals(env.DB, [event]);
  const obstacle = originals[0] && obstacleTo(originals[0]);
  if (obstacle) throw obstacle;
  const origin = event.origin_seq ?? event.seq;
  const newest = sql`(SELECT CAST(max(seq) AS TEXT) FROM events INDEXED BY events_origin
    WHERE connection_id = ${event.owner} AND origin_seq = ${origin} AND seq % 2 = 1
      AND ${noneErased(sql`(${origin})`)})`;
  const [inserted] = await batch(env.DB, [
    ...insertReplays(originals, "single", null),
    ...alongside(newest),
  ]);
  const [replay] = rowsOf<{ seq: number }>(inserted);
  if (!replay) throw beingErased();
  // The replay is stored, so upkeep sees to it if this fails.
  await catchUp(env, { id: event.owner, destination_id: event.destination_id }).catch((error) =>
    logError("replay.wake_failed", error, { event_id: id }),
  );
  return replay.seq;
}

export const eventRetryRecord = (id: string, replaySeq: number): EventRetry => ({
  ok: true,
  queued: true,
  event_id: id,
  replay_event_id: recordId("evt", parseRecordId("evt", id)?.connectionId ?? "", replaySeq),
  retried_at: isoTime(seqToMs(replaySeq)),
});
