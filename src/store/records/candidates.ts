// The chunks that may hold the views of a selection: found by their summaries, and then opened.
import type { Env } from "../../env";
import { mapInParallel } from "../../runtime/waiting";
import { itemsOf } from "../chunks/archive";
import { type ChunkRow, MINUTE, seqOfLine } from "../chunks/chunk";
import { chunksInRanges, chunksOverlapping, type KeyRange } from "../chunks/locate";
import { EVERY_OWNER } from "../chunks/totals";
import { batch, raw, rowsOf, type Sql, sql } from "../sql";
import {
  archivedChunks,
  chunkMatches,
  END_OF_TIME,
  ENTRY,
  entryMatches,
  facetCondition,
  isSelected,
  lineTest,
  type Selection,
  selectsOnlyFailures,
  summaryEntries,
} from "./selection";
import { COLLECTION_OF, type RecordOf, type Subject, type Views, viewsOf } from "./subjects";

/** Enough of a chunk to open it, or to find what has taken its place. */
export interface Candidate extends KeyRange, Pick<ChunkRow, "id" | "version" | "object_key"> {
  /** All of its lines that the selection may want, if they were read with the row. */
  lines?: string | null;
}

export const CANDIDATE = raw(
  `c.id, c.version, c.object_key, c.owner, c.first_key AS "from", c.last_key AS "to"`,
);

/** Calls `use` with the selected views of each candidate. A chunk in D1 may have changed since. */
export async function openCandidates<S extends Subject, C extends Candidate>(
  env: Env,
  selection: Selection<S>,
  candidates: C[],
  use: (views: Views[S][], candidate: C) => void,
): Promise<void> {
  const { subject, ranges } = selection;
  const mayMatch = lineTest(selection);
  const open = async (candidate: C, chunk: Parameters<typeof itemsOf>[1]): Promise<void> => {
    const { owner } = candidate;
    const wanted = ranges?.filter(
      (r) => r.owner === owner && r.from <= candidate.to && r.to >= candidate.from,
    );
    const wants = (line: string): boolean => {
      const seq = seqOfLine(line);
      const holds = (range: KeyRange): boolean => seq >= range.from && seq <= range.to;
      return holds(candidate) && (wanted?.some(holds) ?? true) && mayMatch(line);
    };
    const views = (await itemsOf(env, chunk, { wants })).flatMap(({ record }) =>
      viewsOf(subject, owner, record as RecordOf<S>),
    );
    use(
      views.filter((view) => isSelected(selection, view)),
      candidate,
    );
  };
  const { small = [], others = [] } = Object.groupBy(candidates, ({ object_key, lines }) =>
    object_key === null && !lines ? "small" : "others",
  );
  const openSmall = async (): Promise<void> => {
    for await (const found of chunksOverlapping(env, COLLECTION_OF[subject], small)) {
      for (const { range, chunk } of found) await open(range as C, chunk);
    }
  };
  const tasks = others.map((candidate) => {
    const { lines: records = null } = candidate;
    const object_key = records ? null : candidate.object_key;
    return () => open(candidate, { ...candidate, object_key, records, payloads: null });
  });
  await mapInParallel([openSmall, ...tasks], (task) => task());
}

interface Ranked extends Candidate {
  /** No view in it comes before this in the list, going by its times alone. */
  edge: number;
  /** The same by its summary, and about how many views it has. */
  best: number;
  n: number;
}

const DAY = 86_400;

/** Where a walk through archived chunks begins: past the days whose totals count no match. */
function firstMatch<S extends Subject>(selection: Selection<S>, sign: 1 | -1): Sql {
  const { subject, owners = [], from = 0, to = END_OF_TIME } = selection;
  const start =
    sign > 0
      ? sql`max(${from}, t.bucket * 1000000)`
      : sql`min(${to}, (t.bucket + ${DAY}) * 1000000)`;
  return sql`(SELECT ${start} FROM totals t WHERE t.subject = ${subject} AND t.grain = ${DAY}
    AND t.owner = ${owners.length === 1 ? (owners[0] as string) : EVERY_OWNER}
    AND t.bucket > ${from / 1e6 - DAY} AND t.bucket <= ${to / 1e6}
    AND ${facetCondition(selection, raw("t.facet"))}
    ORDER BY t.bucket ${raw(sign > 0 ? "ASC" : "DESC")} LIMIT 1)`;
}

/**
 * The candidates among the first `limit` chunks of each index, and how far the list is certain with
 * only those. Places are multiplied by `sign`, so that smaller always means earlier in the list.
 */
export async function rank<S extends Subject>(
  env: Env,
  selection: Selection<S>,
  sign: 1 | -1,
  limit: number,
): Promise<{ ranked: Ranked[]; horizon: number }> {
  const { subject, ranges, from = 0, to = END_OF_TIME } = selection;
  const collection = COLLECTION_OF[subject];
  const edge = raw(sign > 0 ? "c.first_seq" : "c.last_seq");
  const best = sign > 0 ? sql`min(${ENTRY.start})` : sql`max(${ENTRY.start}) + ${MINUTE}`;
  const matching = sql`FROM ${summaryEntries(subject)} WHERE ${entryMatches(selection)}`;
  const hasMatch = sql`${chunkMatches(selection)} AND EXISTS (SELECT 1 ${matching})`;
  const failures = selectsOnlyFailures(selection)
    ? sql`iif(EXISTS (SELECT 1 ${matching}), c.failures, NULL)`
    : raw("NULL");
  const walks = ranges
    ? [sql`${chunksInRanges(collection, ranges)} WHERE ${hasMatch}`]
    : [
        sql`chunks c INDEXED BY chunks_recent
          WHERE c.collection = ${collection} AND c.object_key IS NULL AND ${hasMatch}`,
        // These stop at `limit` whether they match or not, or one query could read every summary.
        ...archivedChunks(selection, sign, firstMatch(selection, sign)),
      ];
  const results = await batch(
    env.DB,
    walks.map(
      (chunks) => sql`SELECT ${CANDIDATE}, ${edge} AS edge, ${failures} AS lines,
          (SELECT json_array(${best}, sum(${ENTRY.n})) ${matching}) AS found
        FROM (SELECT c.id FROM ${chunks}
          ORDER BY ${edge} ${raw(sign > 0 ? "ASC" : "DESC")} LIMIT ${limit}) k
        CROSS JOIN chunks c ON c.id = k.id`,
    ),
  );
  const walked = results.map((result) => rowsOf<Ranked & { found: string }>(result));
  const horizons = walked
    .filter((rows) => rows.length === limit)
    .map((rows) => rows.reduce((last, row) => Math.max(last, sign * row.edge), -END_OF_TIME));
  const start = sign * (sign > 0 ? from : to);
  const ranked = walked.flat().flatMap((row) => {
    const [bySummary, n] = JSON.parse(row.found);
    return n ? { ...row, n, best: Math.max(sign * row.edge, sign * bySummary, start) } : [];
  });
  return { ranked: ranked.sort((a, b) => a.best - b.best), horizon: Math.min(...horizons) };
}
