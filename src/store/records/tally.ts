// Counts views. Whole hours of archived chunks come from `totals`, whole minutes from summaries,
// and only a chunk in which a bound or a step falls within a minute has to be opened.
import type { Env } from "../../env";
import { MINUTE } from "../chunks/chunk";
import { cover, EVERY_OWNER, OVERALL_GRAINS, OWNER_GRAINS } from "../chunks/totals";
import { allOf, batch, each, raw, rowsOf, type Sql, sql } from "../sql";
import { CANDIDATE, type Candidate, openCandidates } from "./candidates";
import { allViews } from "./list";
import { retrying } from "./retrying";
import {
  archivedChunks,
  chunkMatches,
  END_OF_TIME,
  ENTRY,
  entryMatches,
  facetCondition,
  type Selection,
  summaryEntries,
} from "./selection";
import {
  COLLECTION_OF,
  decodeFacet,
  encodeFacet,
  type Facet,
  type Subject,
  type Views,
} from "./subjects";

export interface Tally<S extends Subject> {
  /** The start of the step, in seconds; or the owner; or 0. */
  bucket: number | string;
  facet: Facet<S>;
  n: number;
}

/** A step in seconds, each owner, or all together. */
export type Grouping = number | "owner" | "all";

/** Steps of less than a minute would need more archived chunks than one answer should open. */
export class TooFine extends Error {}
const MAX_FINE_CHUNKS = 60;

type Counted = { bucket: number | string; facet: string; n: number };

function bucketOf(by: Grouping, owner: Sql, seconds: Sql): Sql {
  if (typeof by === "number") return sql`${seconds} / ${raw(`${by} * ${by}`)}`;
  return by === "owner" ? owner : raw("0");
}

const countOf = <S extends Subject>(subject: S, by: Grouping, view: Views[S]): Counted => ({
  bucket: by === "all" ? 0 : by === "owner" ? view.owner : Math.floor(view.seq / 1e6 / by) * by,
  facet: encodeFacet(subject, view),
  n: 1,
});

async function count<S extends Subject>(
  env: Env,
  selection: Selection<S>,
  by: Grouping,
): Promise<Counted[]> {
  const { subject, owners, from = 0, to = END_OF_TIME } = selection;
  const collection = COLLECTION_OF[subject];
  const isFine = typeof by === "number" && by % 60 !== 0;
  const perOwner = owners !== undefined || by === "owner";
  const grains = (perOwner ? OWNER_GRAINS : OVERALL_GRAINS).filter(
    (grain) => typeof by !== "number" || by % grain === 0,
  );
  const pieces = cover(from / 1e6, to / 1e6, grains);
  const [start, end] = [(pieces[0]?.[1] ?? 0) * 1e6, (pieces.at(-1)?.[2] ?? 0) * 1e6];
  const ownerTable = raw(subject === "requests" ? "sources" : "connections");
  const totalOwners =
    by === "owner" && !owners
      ? sql`(SELECT id AS value FROM ${ownerTable})`
      : each([...new Set(owners ?? [EVERY_OWNER])]);

  // Archived chunks count by their summaries only in the parts that `totals` does not cover.
  const edges = [
    { from, to: start },
    { from: Math.max(from, end), to },
  ].filter((edge) => edge.from < edge.to);
  const chunks = sql`(${edges
    .flatMap((edge) => archivedChunks({ ...selection, ...edge }))
    .reduce(
      (union, archived) => sql`${union} UNION SELECT c.id FROM ${archived}`,
      sql`SELECT c.id FROM chunks c INDEXED BY chunks_recent
        WHERE c.collection = ${collection} AND c.object_key IS NULL AND ${chunkMatches(selection)}`,
    )}) k CROSS JOIN chunks c ON c.id = k.id`;
  const entries = sql`${chunks} CROSS JOIN ${summaryEntries(subject)}
    WHERE ${entryMatches(selection)}
    AND (c.object_key IS NULL OR ${ENTRY.start} < ${start} OR ${ENTRY.start} >= ${end})`;
  const isExact = allOf(
    sql`${Number(!isFine)}`,
    sql`max(c.first_seq, ${ENTRY.start}) >= ${from}`,
    sql`min(c.last_seq + 1, ${ENTRY.start} + ${MINUTE}) <= ${to}`,
  );
  const [rolledUp, summed, inexact] = await batch(env.DB, [
    sql`SELECT ${bucketOf(by, raw("t.owner"), raw("t.bucket"))} AS bucket, t.facet, sum(t.n) AS n
      FROM ${each(pieces)} piece CROSS JOIN ${totalOwners} o CROSS JOIN totals t
      WHERE t.subject = ${subject} AND t.grain = piece.value ->> 0 AND t.owner = o.value
        AND t.bucket >= piece.value ->> 1 AND t.bucket < piece.value ->> 2
        AND ${facetCondition(selection, raw("t.facet"))}
      GROUP BY 1, 2`,
    sql`SELECT ${bucketOf(by, raw("c.owner"), raw("(e.value ->> 0) * 60"))} AS bucket,
        ${ENTRY.facet} AS facet, sum(${ENTRY.n}) AS n
      FROM ${entries} AND ${isExact} GROUP BY 1, 2`,
    sql`SELECT ${CANDIDATE}, json_group_array(DISTINCT e.value ->> 0) AS minutes
      FROM ${entries} AND (${Number(isFine)} OR c.first_seq < ${from} OR c.last_seq >= ${to})
        AND NOT (${isExact}) GROUP BY c.id`,
  ]);

  const counted = [...rowsOf<Counted>(rolledUp), ...rowsOf<Counted>(summed)];
  const candidates = rowsOf<Candidate & { minutes: string }>(inexact);
  if (isFine && candidates.filter(({ object_key }) => object_key).length > MAX_FINE_CHUNKS)
    throw new TooFine();
  await openCandidates(env, selection, candidates, (views, candidate) => {
    const minutes = new Set<number>(JSON.parse(candidate.minutes));
    const own = views.filter(({ seq }) => minutes.has(Math.floor(seq / MINUTE)));
    for (const sum of summedUp(own.map((view) => countOf(subject, by, view)))) counted.push(sum);
  });
  return counted;
}

const summedUp = (counted: Counted[]): Counted[] =>
  [...Map.groupBy(counted, ({ bucket, facet }) => bucket + facet).values()].map((same) => ({
    ...(same[0] as Counted),
    n: sumOf(same),
  }));

/** How many selected views there are of each facet, in each bucket that has any. */
export async function tally<S extends Subject>(
  env: Env,
  selection: Selection<S>,
  by: Grouping,
): Promise<Tally<S>[]> {
  const { subject, only } = selection;
  const counted = only
    ? (await allViews(env, { ...selection, only })).map((view) => countOf(subject, by, view))
    : await retrying(env, () => count(env, selection, by));
  const facets = new Map(
    [...new Set(counted.map(({ facet }) => facet))].map((text) => [
      text,
      decodeFacet(subject, text),
    ]),
  );
  return summedUp(counted).map((sum) => ({ ...sum, facet: facets.get(sum.facet) as Facet<S> }));
}

export const sumOf = (tallies: { n: number }[]): number =>
  tallies.reduce((sum, { n }) => sum + n, 0);

export const countViews = async <S extends Subject>(
  env: Env,
  selection: Selection<S>,
): Promise<number> => sumOf(await tally(env, selection, "all"));
