import { seqToMs } from "../model/ids";
import { IS_WAITING } from "./facets";
import { EVENTS, perLane, withLanes } from "./lanes";
import { all, among, type Sql, sql } from "./sql";
import { countRecords, sumOf, tally } from "./tally";

export const countWaiting = (db: D1Database, connectionIds: string[]): Promise<number> =>
  countRecords(
    db,
    { ledger: EVENTS, owners: sql`id IN ${among(connectionIds)}`, facets: IS_WAITING },
    {},
  );

/** A connection's unfinished events. */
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

/** For each of the connections that has any. `owners` is a condition on the connections table. */
export async function waitingByConnection(db: D1Database, owners?: Sql): Promise<Waiting[]> {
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
