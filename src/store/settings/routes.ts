// What recovery needs to know of sources and connections, deleted ones included.

import { latestSeq } from "../log/head";
import { IS_BEHIND } from "../records/backlog";
import { all, among, raw, sql } from "../sql";
import { SOURCE_COLUMNS, type SourceRow } from "./sources";

export interface RouteState {
  id: string;
  source_id: string;
  destination_id: string;
  /** Every request up to here has its event in History. */
  routed_seq: number;
  paused: number;
  /** The first of its source, connection and destination that is deleted or disabled, and which. */
  closed: `${"source" | "connection" | "destination"} ${"deleted" | "disabled"}` | null;
}

const ROUTES = sql`SELECT n.id, n.source_id, n.destination_id, n.routed_seq,
    n.paused_at IS NOT NULL AS paused,
    CASE WHEN n.deleted_at IS NOT NULL THEN 'connection deleted'
      WHEN s.disabled_at IS NOT NULL THEN 'source disabled'
      WHEN n.disabled_at IS NOT NULL THEN 'connection disabled'
      WHEN d.disabled_at IS NOT NULL THEN 'destination disabled' END AS closed
  FROM connections n CROSS JOIN sources s ON s.id = n.source_id
  CROSS JOIN destinations d ON d.id = n.destination_id`;

/** Gives the state of each of these connections. */
export async function routeStates(
  db: D1Database,
  connectionIds: string[],
): Promise<(id: string) => RouteState> {
  const ids = among([...new Set(connectionIds)]);
  const rows = await all<RouteState>(db, sql`${ROUTES} WHERE n.id IN ${ids}`);
  const byId = new Map(rows.map((row) => [row.id, row]));
  return (id) => byId.get(id) as RouteState;
}

/** The connections that have not got as far as this time, and have requests left to route. */
export const routesBehind = (db: D1Database, time: number): Promise<RouteState[]> =>
  all(db, sql`${ROUTES} WHERE n.routed_seq < ${time * 1000} AND ${IS_BEHIND}`);

/**
 * The connections that have yet to take an event replay of before then, or to route a request. A
 * newer request brings a wake of its own, so then the cursor has to be as old as `longBefore`.
 */
export const routesWithWork = (
  db: D1Database,
  before: number,
  longBefore: number,
): Promise<RouteState[]> =>
  all(
    db,
    sql`${ROUTES} WHERE (n.routed_seq < ${before * 1000} AND ${IS_BEHIND}
        AND (n.routed_seq < ${longBefore * 1000}
          OR ${latestSeq(raw("n.source_id"))} < ${before * 1000}))
      OR n.replayed_seq < min(n.replay_head, ${before * 1000})`,
  );

export async function loadSources(db: D1Database, ids: string[]): Promise<Map<string, SourceRow>> {
  const query = sql`SELECT ${SOURCE_COLUMNS} FROM sources WHERE id IN ${among([...new Set(ids)])}`;
  return new Map((await all<SourceRow>(db, query)).map((row) => [row.id, row]));
}
