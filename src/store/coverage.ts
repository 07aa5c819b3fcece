// A delivery is an event and its replays. It is covered while one of the replays has succeeded or is under way. Its
// failed events carry that in their facet, so that `unresolved` is as quick as any other filter.
import { addToCounts, watermark } from "./counts";
import { EVENT_PART, STATUS } from "./facets";
import type { KeySet } from "./keys";
import { EVENTS } from "./lanes";
import { type Sql, sql } from "./sql";

export const isCovered = (connectionId: Sql, originSeq: Sql): Sql =>
  sql`EXISTS (SELECT 1 FROM events replay INDEXED BY events_origin
    WHERE replay.connection_id = ${connectionId} AND replay.origin_seq = ${originSeq}
      AND replay.${STATUS} NOT IN ('FAILED', 'CANCELLED'))`;

/** Belongs in every batch that fails an event or writes a replay. `deliveries` are keys of original events. */
export function refreshCoverage(deliveries: KeySet): Sql[] {
  if (deliveries.isEmpty) return [];
  const flipped = sql`json_set(facet, '$[5]', 1 - (${EVENT_PART.covered}))`;
  const outdated = sql`WITH delivery AS MATERIALIZED (
      SELECT o.key AS id, s.value AS origin, ${isCovered(sql`o.key`, sql`s.value`)} AS covered FROM ${deliveries.table}
    )
    SELECT connection_id, seq, facet FROM (
      SELECT t.connection_id, t.seq, t.facet, covered
      FROM delivery CROSS JOIN events t ON t.connection_id = id AND t.seq = origin
      UNION ALL
      SELECT t.connection_id, t.seq, t.facet, covered
      FROM delivery CROSS JOIN events t INDEXED BY events_origin ON t.connection_id = id AND t.origin_seq = origin
    ) WHERE ${STATUS} = 'FAILED' AND ${EVENT_PART.covered} != covered`;
  return [
    addToCounts(
      EVENTS,
      sql`SELECT connection_id AS owner, seq, iif(sign.value < 0, facet, ${flipped}) AS facet, 0 AS slot, sign.value AS n
        FROM (${outdated}) CROSS JOIN json_each('[-1,1]') sign WHERE seq < ${watermark(EVENTS)}`,
    ),
    sql`UPDATE events SET facet = ${flipped} WHERE (connection_id, seq) IN (SELECT connection_id, seq FROM (${outdated}))`,
  ];
}
