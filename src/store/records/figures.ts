// What alerts and the status endpoint need to know of the records.
import type { Env } from "../../env";
import { seqToMs } from "../../model/syntax/ids";
import { mapInParallel } from "../../runtime/waiting";
import { MINUTE } from "../chunks/chunk";
import { all, among, batch, raw, rowsOf, sql } from "../sql";
import { listViews, NEWEST_FIRST } from "./list";
import { during, ENTRY, type Selection, summaryEntries } from "./selection";
import type { Subject } from "./subjects";
import { sumOf, tally } from "./tally";

async function countByOwner<S extends Subject>(
  env: Env,
  selection: Selection<S>,
): Promise<Map<string, number>> {
  const tallies = Map.groupBy(await tally(env, selection, "owner"), ({ bucket }) => `${bucket}`);
  return new Map([...tallies].map(([id, own]) => [id, sumOf(own)]));
}

export interface Failures {
  connection_id: string;
  source_id: string;
  destination_id: string;
  /** 1 for failed transformations, 0 for all other failures. */
  transformation: number;
  n: number;
}

/**
 * Events that failed for good since then, by connection, apart from those of `fasthook listen`.
 * Earlier failures are forgotten.
 */
export async function failuresSince(db: D1Database, since: number): Promise<Failures[]> {
  const [, failures] = await batch(db, [
    sql`DELETE FROM failures WHERE second < ${Math.floor(since / 1000)}`,
    sql`SELECT c.id AS connection_id, c.source_id, c.destination_id,
        f.error_code = 'TRANSFORMATION_FAILED' AS transformation, sum(f.n) AS n
      FROM failures f CROSS JOIN connections c ON c.id = f.connection_id
      WHERE c.deleted_at IS NULL AND c.destination_id NOT IN (SELECT destination_id FROM listeners)
      GROUP BY 1, 4`,
  ]);
  return rowsOf<Failures>(failures);
}

/** By source: the stored rejections since then. */
export const rejectionsSince = (env: Env, since: number): Promise<Map<string, number>> =>
  countByOwner(env, { subject: "requests", facets: [{ status: ["rejected"] }], ...during(since) });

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
  env: Env,
  sourceIds: string[],
): Promise<[id: string, at: number][]> {
  const sources = await all<{ id: string; created_at: number }>(
    env.DB,
    sql`SELECT id, created_at FROM sources
      WHERE id IN ${among(sourceIds)} AND coalesce(disabled_at, deleted_at) IS NULL`,
  );
  return mapInParallel(sources, async ({ id, created_at }) => {
    const selection: Selection<"requests"> = {
      subject: "requests",
      owners: [id],
      facets: [{ status: ["accepted"] }],
    };
    const [latest] = await listViews(env, selection, NEWEST_FIRST, 1);
    return [id, latest ? seqToMs(latest.seq) : created_at];
  });
}

export const unresolvedByConnection = (env: Env): Promise<Map<string, number>> =>
  countByOwner(env, { subject: "events", facets: [{ unresolved: [true] }] });

export interface LastAttempt {
  /** No earlier than the attempt, and within an hour of it. */
  at: number;
  failed: boolean;
}

/** A connection has an attempt of this status between these two `seq`s. */
interface Span {
  owner: string;
  status: string;
  start: number;
  end: number;
}

const HOUR = raw("3600");

/**
 * Summaries and totals say in which minute or hour a connection last failed and last succeeded.
 * Records are read only where those overlap.
 */
export async function lastAttemptByConnection(env: Env): Promise<Map<string, LastAttempt>> {
  const hours = sql`t.subject = 'attempts' AND t.grain = ${HOUR} AND t.owner = n.id`;
  const spans = await all<Span>(
    env.DB,
    sql`SELECT owner, facet ->> 0 AS status, max(start) AS start, max("end") AS "end" FROM (
        SELECT c.owner, ${ENTRY.facet} AS facet, max(${ENTRY.start}, c.first_seq) AS start,
          min(${ENTRY.start} + ${MINUTE}, c.last_seq) AS "end"
        FROM chunks c INDEXED BY chunks_recent CROSS JOIN ${summaryEntries("attempts")}
        WHERE c.collection = 'deliveries' AND c.object_key IS NULL
        UNION ALL SELECT n.id, t.facet, t.bucket * 1000000, (t.bucket + ${HOUR}) * 1000000
        FROM connections n CROSS JOIN totals t
        WHERE ${hours} AND t.bucket = (SELECT max(t.bucket) FROM totals t WHERE ${hours})
      ) GROUP BY 1, 2`,
  );
  const latest = await mapInParallel(
    [...Map.groupBy(spans, ({ owner }) => owner)],
    async ([owner, own]): Promise<[string, LastAttempt]> => {
      const [last, other] = own.sort((a, b) => b.start - a.start) as [Span, Span?];
      const selection: Selection<"attempts"> = {
        subject: "attempts",
        owners: [owner],
        from: last.start,
      };
      const isUnclear = other !== undefined && other.end >= last.start;
      const [attempt] = isUnclear ? await listViews(env, selection, NEWEST_FIRST, 1) : [];
      const failed = (attempt ?? last).status === "FAILED";
      return [owner, { at: seqToMs(attempt?.seq ?? last.end), failed }];
    },
  );
  return new Map(latest);
}
