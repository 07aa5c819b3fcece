// Lists views in order of time. Chunks of different owners, and those that hold replays, overlap in
// time. So the summaries first give each chunk's best possible place, and chunks are then opened in
// that order until none that is left could beat the last view of the page.
import type { Env } from "../../env";
import { chunksOf } from "../../runtime/chunks";
import { mapInParallel } from "../../runtime/waiting";
import { itemsOf } from "../chunks/archive";
import { type ChunkRow, MINUTE, seqOfLine } from "../chunks/chunk";
import { chunksInRanges, chunksOverlapping, type KeyRange, readRecords } from "../chunks/locate";
import { batch, raw, rowsOf, type Sql, sql } from "../sql";
import { retrying } from "./retrying";
import {
  chunkMatches,
  END_OF_TIME,
  ENTRY,
  entryMatches,
  isSelected,
  lineTest,
  type Selection,
  summaryEntries,
} from "./selection";
import { COLLECTION_OF, type RecordOf, type Subject, type Views, viewsOf } from "./subjects";
import type { Key } from "./types";

export interface Walk {
  dir: "asc" | "desc";
  after: Key | null;
}

/**
 * A view's place in a list. Views of one `seq` are ordered by owner, and executions then by step.
 */
export const placeOf = (view: Key & { step?: number }): Key => ({
  owner: view.step === undefined ? view.owner : `${view.owner}_${view.step}`,
  seq: view.seq,
});

export const compareKeys = (a: Key, b: Key): number =>
  a.seq - b.seq || Number(a.owner > b.owner) - Number(a.owner < b.owner);

/** Enough of a chunk to open it, or to find what has taken its place. */
export interface Candidate extends KeyRange, Pick<ChunkRow, "id" | "version" | "object_key"> {}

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
  const small = candidates.filter(({ object_key }) => object_key === null);
  const openSmall = async (): Promise<void> => {
    for await (const found of chunksOverlapping(env, COLLECTION_OF[subject], small)) {
      for (const { range, chunk } of found) await open(range as C, chunk);
    }
  };
  const tasks = candidates
    .filter(({ object_key }) => object_key !== null)
    .map((candidate) => () => open(candidate, { ...candidate, records: null, payloads: null }));
  await mapInParallel([openSmall, ...tasks], (task) => task());
}

interface Ranked extends Candidate {
  /** No view in it comes before this in the list, going by its times alone. */
  edge: number;
  /** The same by its summary, and about how many views it has. */
  best: number;
  n: number;
}

/** The first `limit` chunks of each place, and how far the list is certain with only those. */
async function rank<S extends Subject>(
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
  const among = (chunks: Sql, condition: Sql): Sql =>
    sql`SELECT ${CANDIDATE}, ${edge} AS edge, (SELECT json_array(${best}, sum(${ENTRY.n}))
      ${matching}) AS found
      FROM (SELECT c.id FROM ${chunks} WHERE ${condition} AND ${chunkMatches(selection)}
        AND EXISTS (SELECT 1 ${matching}) ORDER BY ${edge} ${raw(sign > 0 ? "ASC" : "DESC")}
          LIMIT ${limit}) k
      CROSS JOIN chunks c ON c.id = k.id`;
  const ofCollection = sql`c.collection = ${collection}`;
  const results = await batch(
    env.DB,
    ranges
      ? [among(chunksInRanges(collection, ranges), raw("true"))]
      : [
          among(
            raw("chunks c INDEXED BY chunks_recent"),
            sql`${ofCollection} AND c.object_key IS NULL`,
          ),
          among(
            raw(`chunks c INDEXED BY ${sign > 0 ? "chunks_first" : "chunks_last"}`),
            sql`${ofCollection} AND c.object_key IS NOT NULL`,
          ),
        ],
  );
  // Multiplied by `sign`, so that smaller always means earlier in the list.
  let horizon = Number.POSITIVE_INFINITY;
  const ranked = results.flatMap((result) => {
    const rows = rowsOf<Ranked & { found: string }>(result).map((row) => {
      const [bySummary, n] = JSON.parse(row.found);
      const start = sign > 0 ? from : to;
      return { ...row, n, best: Math.max(sign * row.edge, sign * bySummary, sign * start) };
    });
    if (rows.length === limit) {
      horizon = Math.min(
        horizon,
        rows.reduce((last, { edge }) => Math.max(last, sign * edge), -END_OF_TIME),
      );
    }
    return rows;
  });
  return { ranked: ranked.sort((a, b) => a.best - b.best), horizon };
}

const FIRST_LOOK = 64;
/** How many archived chunks are opened together; small ones count a tenth. */
const WAVE = 5;

async function firstViews<S extends Subject>(
  env: Env,
  selection: Selection<S>,
  sign: 1 | -1,
  limit: number,
  isNext: (view: Views[S]) => boolean,
): Promise<Views[S][]> {
  let page: Views[S][] = [];
  const add = (views: Views[S][]): void => {
    const all = [...page, ...views.filter(isNext)].map((view) => ({ view, place: placeOf(view) }));
    all.sort((a, b) => sign * compareKeys(a.place, b.place));
    page = all
      .filter(({ place }, at) => at === 0 || compareKeys(place, all[at - 1]?.place as Key) !== 0)
      .slice(0, limit)
      .map(({ view }) => view);
  };
  if (selection.only) {
    const { subject, only } = selection;
    const pick = (record: unknown, owner: string): Views[S][] =>
      viewsOf(subject, owner, record as RecordOf<S>).filter((view) => isSelected(selection, view));
    const found = await readRecords(env, COLLECTION_OF[subject], only.keys, pick);
    add(found.flatMap((views) => views ?? []));
    return page;
  }

  const last = (): number =>
    page.length < limit ? END_OF_TIME : sign * (page.at(-1)?.seq as number);
  const opened = new Set<string>();
  const nameOf = ({ id, version }: Candidate): string => `${id} ${version}`;
  for (let look = FIRST_LOOK; ; look *= 8) {
    const { ranked, horizon } = await rank(env, selection, sign, look);
    let left = [...new Map(ranked.map((chunk) => [nameOf(chunk), chunk])).values()];
    for (;;) {
      left = left.filter(
        (chunk) => !opened.has(nameOf(chunk)) && chunk.best <= Math.min(last(), horizon),
      );
      if (left.length === 0) break;
      // Until the page is full, no more than are likely to fill it.
      const share = page.length < limit ? WAVE / (2 * limit) : 0;
      const [wave = []] = chunksOf(left, WAVE, ({ object_key, n }) =>
        object_key === null ? Math.max(0.1, share * n) : Math.max(1, Math.min(share * n, WAVE / 2)),
      );
      for (const chunk of wave) opened.add(nameOf(chunk));
      await openCandidates(env, selection, wave, add);
    }
    if (last() < horizon) return page;
  }
}

/** The next `limit` views. There may be more only if it gives that many. */
export function listViews<S extends Subject>(
  env: Env,
  selection: Selection<S>,
  { dir, after }: Walk,
  limit: number,
): Promise<Views[S][]> {
  const sign = dir === "asc" ? 1 : -1;
  const { from = 0, to = END_OF_TIME } = selection;
  const bounds =
    after && (sign > 0 ? { from: Math.max(from, after.seq) } : { to: Math.min(to, after.seq + 1) });
  const isNext = (view: Views[S]): boolean =>
    !after || sign * compareKeys(placeOf(view), after) > 0;
  return retrying(env, () => firstViews(env, { ...selection, ...bounds }, sign, limit, isNext));
}

export const OLDEST_FIRST: Walk = { dir: "asc", after: null };
export const NEWEST_FIRST: Walk = { dir: "desc", after: null };

/** All views of a selection with `only`, oldest first. */
export const allViews = <S extends Subject>(
  env: Env,
  selection: Selection<S> & Required<Pick<Selection<S>, "only">>,
): Promise<Views[S][]> => listViews(env, selection, OLDEST_FIRST, Number.POSITIVE_INFINITY);
