import { seqToMs } from "../model/ids";
import { IS_WAITING } from "./facets";
import { EVENTS, perLane, withLanes } from "./lanes";
import { UNROUTED_REQUESTS } from "./routing";
import { all, among, type Sql, sql } from "./sql";
import { sumOf, tally } from "./tally";

/** Of events, and of requests that are yet to become events. */
export async function countWaiting(db: D1Database, connectionIds: string[]): Promise<number> {
  const waiting = await waitingByConnection(db, sql`id IN ${among(connectionIds)}`);
  return waiting.reduce((sum, { count }) => sum + count, 0);
}

/** A connection's unfinished events, and the requests that it has yet to route. */
export interface Waiting {
  connection_id: string;
  source_id: string;
  destination_id: string;
  count: number;
  held: number;
  oldestAt: number;
  /** Of its delay rule. */
  delay: number;
}

/** Counting further would hold up ingress. */
const MAX_UNROUTED = 10_000;

/** For each of the connections that has any. `owners` is a condition on the connections table. */
export async function waitingByConnection(db: D1Database, owners?: Sql): Promise<Waiting[]> {
  const parts = [...(await unrouted(db, owners)), ...(await unfinished(db, owners))];
  return [...Map.groupBy(parts, (part) => part.connection_id).values()].map((own) => ({
    ...(own[0] as Waiting),
    count: own.reduce((sum, { count }) => sum + count, 0),
    held: own.reduce((sum, { held }) => sum + held, 0),
    oldestAt: Math.min(...own.map(({ oldestAt }) => oldestAt)),
  }));
}

function unrouted(db: D1Database, owners: Sql = sql`true`): Promise<Waiting[]> {
  const next = sql`(SELECT r.seq FROM ${UNROUTED_REQUESTS} LIMIT ${MAX_UNROUTED}) u
    WHERE NOT EXISTS (SELECT 1 FROM events WHERE connection_id = c.id AND seq = u.seq)`;
  return all<Waiting>(
    db,
    sql`WITH behind AS MATERIALIZED (
        SELECT c.id, (SELECT json_array(count(*), min(u.seq) / 1000) FROM ${next}) AS found
        FROM connections c WHERE coalesce(c.disabled_at, c.deleted_at) IS NULL AND ${owners})
      SELECT id AS connection_id, source_id, destination_id, found ->> 0 AS count,
        iif(paused_at IS NULL, 0, found ->> 0) AS held, found ->> 1 AS oldestAt,
        (SELECT total(value ->> 'delay') FROM json_each(rules)) AS delay
      FROM behind JOIN connections USING (id) WHERE found ->> 0 > 0`,
  );
}

async function unfinished(db: D1Database, owners?: Sql): Promise<Waiting[]> {
  const filter = { ledger: EVENTS, owners, facets: IS_WAITING };
  const rows = await all<Omit<Waiting, "count" | "held" | "oldestAt"> & { oldest: number }>(
    db,
    sql`${withLanes(filter)} SELECT c.id AS connection_id, c.source_id, c.destination_id, min(${perLane(filter, "min(t.seq)")}) AS oldest,
        (SELECT total(value ->> 'delay') FROM json_each(c.rules)) AS delay
      FROM lanes CROSS JOIN connections c ON c.id = lanes.owner GROUP BY c.id`,
  );
  if (rows.length === 0) return [];
  const busy = sql`id IN ${among(rows.map((row) => row.connection_id))}`;
  const tallies = Map.groupBy(
    await tally(db, { ...filter, owners: busy }, {}, "owner"),
    ({ bucket }) => bucket,
  );
  return rows.map(({ oldest, ...row }) => {
    const own = tallies.get(row.connection_id) ?? [];
    const held = own.filter(({ facet }) => JSON.parse(facet)[0] === "HOLD");
    return { ...row, count: sumOf(own), held: sumOf(held), oldestAt: seqToMs(oldest) };
  });
}
