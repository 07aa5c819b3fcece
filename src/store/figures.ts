// What alerts and the status endpoint need to know of the records.
import { seqToMs } from "../model/ids";
import { ACCEPTED_FACETS, EVENT_PART, STATUS } from "./facets";
import { ATTEMPTS, EVENTS, perLane, REQUESTS, withLanes } from "./lanes";
import { all, among, batch, rowsOf, sql } from "./sql";
import { sumOf, type Tally, tally } from "./tally";

const byOwner = (tallies: Tally[]): Map<string, number> =>
  new Map(
    [...Map.groupBy(tallies, ({ bucket }) => `${bucket}`)].map(([id, own]) => [id, sumOf(own)]),
  );

export interface Failures {
  connection_id: string;
  source_id: string;
  destination_id: string;
  /** 1 for failed transformations, 0 for all other failures. */
  transformation: number;
  n: number;
}

/** Events that failed for good since then, by connection. Earlier failures are forgotten. */
export async function failuresSince(db: D1Database, since: number): Promise<Failures[]> {
  const [, failures] = await batch(db, [
    sql`DELETE FROM failures WHERE second < ${Math.floor(since / 1000)}`,
    sql`SELECT c.id AS connection_id, c.source_id, c.destination_id,
        f.error_code = 'TRANSFORMATION_FAILED' AS transformation, sum(f.n) AS n
      FROM failures f CROSS JOIN connections c ON c.id = f.connection_id GROUP BY 1, 4`,
  ]);
  return rowsOf<Failures>(failures);
}

/** By source: the stored rejections since then. */
export const rejectionsSince = async (db: D1Database, from: number): Promise<Map<string, number>> =>
  byOwner(
    await tally(db, { ledger: REQUESTS, facets: sql`${STATUS} = 'rejected'` }, { from }, "owner"),
  );

/** By source, for those that have dropped a rejection since then: how many it dropped that day. */
export async function droppedRejections(
  db: D1Database,
  since: number,
): Promise<Map<string, number>> {
  const rows = await all<{ source_id: string; dropped: number }>(
    db,
    sql`SELECT source_id, dropped FROM rejection_budgets WHERE dropped_at >= ${since}`,
  );
  return new Map(rows.map((row) => [row.source_id, row.dropped]));
}

/** For those of the sources that are in use: when each last accepted a request, or was made. */
export async function lastAccepted(
  db: D1Database,
  sourceIds: string[],
): Promise<Map<string, number>> {
  const rows = await all<{ id: string; seq: number }>(
    db,
    sql`SELECT id, coalesce(
        (SELECT max(seq) FROM requests WHERE source_id = s.id AND facet IN ${ACCEPTED_FACETS}),
        created_at * 1000) AS seq
      FROM sources s WHERE id IN ${among(sourceIds)} AND coalesce(disabled_at, deleted_at) IS NULL`,
  );
  return new Map(rows.map(({ id, seq }) => [id, seqToMs(seq)]));
}

export async function unresolvedByConnection(db: D1Database): Promise<Map<string, number>> {
  const facets = sql`${STATUS} = 'FAILED' AND ${EVENT_PART.covered} = 0`;
  return byOwner(await tally(db, { ledger: EVENTS, facets }, {}, "owner"));
}

export interface LastAttempt {
  at: number;
  failed: boolean;
}

export async function lastAttemptByConnection(db: D1Database): Promise<Map<string, LastAttempt>> {
  const filter = { ledger: ATTEMPTS };
  const rows = await all<{ owner: string; status: string; seq: number }>(
    db,
    sql`${withLanes(filter)} SELECT owner, lane ->> 0 AS status,
      max(${perLane(filter, "max(t.seq)")}) AS seq FROM lanes GROUP BY owner`,
  );
  return new Map(
    rows.map(({ owner, status, seq }) => [
      owner,
      { at: seqToMs(seq), failed: status === "FAILED" },
    ]),
  );
}
