// Work that D1 holds for a connection, and that its object has not taken yet.
import { ACCEPTED_FACETS } from "./facets";
import { all, CLOCK, sql } from "./sql";

/** For a connection `c`: the first request that has no event in D1 yet, or NULL. */
export const FIRST_UNROUTED = sql`(SELECT min(seq) FROM requests INDEXED BY requests_lane
  WHERE source_id = c.source_id AND facet IN ${ACCEPTED_FACETS} AND seq > c.routed_seq
    AND seq <= iif(coalesce(c.disabled_at, c.deleted_at) IS NULL, 9e15, c.changed_seq))`;

/** The connections whose first unrouted request arrived before then, and when it did. */
export const firstUnrouted = (
  db: D1Database,
  before: number,
): Promise<{ id: string; at: number }[]> =>
  all(
    db,
    sql`SELECT * FROM (SELECT id, ${FIRST_UNROUTED} / 1000 AS at FROM connections c)
      WHERE at < ${before}`,
  );

/** The connections for which a request or an event replay has waited for so long. */
export function trailingConnections(
  db: D1Database,
  waitedMs: number,
): Promise<{ id: string; destination_id: string }[]> {
  const overdue = sql`${CLOCK} - ${waitedMs * 1000}`;
  return all(
    db,
    sql`SELECT id, destination_id FROM connections c WHERE ${FIRST_UNROUTED} < ${overdue} OR (
      SELECT min(seq) FROM events INDEXED BY events_lane
      WHERE connection_id = c.id AND seq > c.replayed_seq AND seq % 2 = 1
        AND facet IN ('["QUEUED",null,null,"single",null,0]', '["QUEUED",null,null,"bulk",null,0]')
    ) < ${overdue}`,
  );
}
