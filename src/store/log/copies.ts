// An append may be repeated, with its entries regrouped, and an earlier try may even commit after a
// later one. No index holds ids, so each append checks the few chunks in which a copy could be:
// those from just after the time of receipt, and those that took older requests late.
import type { Env } from "../../env";
import type { Entry } from "../../model/rpc/log-entry";
import { splitByWeight } from "../../runtime/split";
import { check, requireConverted, unconverted } from "../chunks/conflict";
import { ofChunkBefore } from "../chunks/locate";
import { CANDIDATE, type Candidate, openCandidates } from "../records/candidates";
import { erasedIds } from "../records/erasures";
import { among, batch, each, raw, rowsOf, type Sql, sql } from "../sql";

/**
 * A copy that was not late is in the log this soon after its receipt, however slow its call was.
 */
const PROMPT_MS = 120_000;

/** For FROM: the chunks `c` that may hold copies of first arrivals, apart from those `checked`. */
function chunksWithCopies(entries: Entry[], checked: number[]): Sql {
  const bounds = [...Map.groupBy(entries, ({ source_id }) => source_id)].map(([sourceId, own]) => {
    const [ids, times] = [
      own.map(({ id }) => id).sort(),
      own.map((e) => e.ingested_at).sort((a, b) => a - b),
    ];
    return [sourceId, ids[0], ids.at(-1), times[0], times.at(-1)];
  });
  const start = ofChunkBefore(
    "first_key",
    raw("'requests'"),
    raw("b.owner"),
    raw("b.earliest * 1000"),
  );
  return sql`(SELECT value ->> 0 AS owner, value ->> 1 AS min_id, value ->> 2 AS max_id,
      value ->> 3 AS earliest, value ->> 4 AS latest FROM ${each(bounds)} LIMIT -1 OFFSET 0) b
    CROSS JOIN chunks c INDEXED BY chunks_key ON c.collection = 'requests' AND c.owner = b.owner
      AND c.first_key >= coalesce(${start}, 0) AND c.max_id >= b.min_id AND c.min_id <= b.max_id
      AND (c.first_key < (b.latest + ${PROMPT_MS}) * 1000 OR c.late_at >= b.earliest)
      AND c.version NOT IN ${among(checked)}`;
}

/** For FROM: the links `l` of those of the replays that are stored. */
const storedReplays = (replays: Entry[]): Sql =>
  sql`${each(replays.map(({ source_id, origin_seq, id }) => [source_id, origin_seq, id]))} k
    CROSS JOIN request_replays l
    ON (l.source_id, l.origin_seq, l.id) = (k.value ->> 0, k.value ->> 1, k.value ->> 2)`;

const byKind = (entries: Entry[]): Partial<Record<"firsts" | "replays", Entry[]>> =>
  Object.groupBy(entries, ({ origin_seq }) => (origin_seq ? "replays" : "firsts"));

export function checkAllNew(entries: Entry[], checked: number[]): Sql {
  const { firsts = [], replays = [] } = byKind(entries);
  const ids = among(entries.map(({ id }) => id));
  return check(sql`NOT EXISTS (
      SELECT 1 FROM ${chunksWithCopies(firsts, checked)} WHERE c.records IS NULL OR EXISTS (
        SELECT 1 FROM json_each('[' || replace(rtrim(c.records, char(10)), char(10),
          ',') || ']') line
        WHERE line.value ->> 'id' IN ${ids}))
    AND NOT EXISTS (SELECT 1 FROM ${storedReplays(replays)})
    AND NOT EXISTS (${erasedIds(firsts.map(({ id }) => id))})
    AND NOT EXISTS (${unconverted(sql`r.id IN ${ids}`)})`);
}

/** The entries that the log has never had, and the versions of the archived chunks that say so. */
export async function withoutCopies(
  env: Env,
  entries: Entry[],
): Promise<{ entries: Entry[]; checked: number[] }> {
  const { firsts = [], replays = [] } = byKind(entries);
  const [chunks, known, format1] = await batch(env.DB, [
    sql`SELECT ${CANDIDATE} FROM ${chunksWithCopies(firsts, [])}`,
    sql`SELECT l.id FROM ${storedReplays(replays)}
      UNION ALL ${erasedIds(firsts.map(({ id }) => id))}`,
    unconverted(sql`r.id IN ${among(entries.map(({ id }) => id))}`),
  ]);
  requireConverted(format1);
  const left = new Map(entries.map((entry) => [entry.id, entry]));
  for (const { id } of rowsOf<{ id: string }>(known)) left.delete(id);
  const candidates = rowsOf<Candidate>(chunks);
  for (const part of splitByWeight(candidates, 1.5, ({ object_key }) => (object_key ? 1 : 0))) {
    await openCandidates(env, { subject: "requests" }, part, (views) => {
      for (const { id } of views) left.delete(id);
    });
  }
  return { entries: [...left.values()], checked: candidates.map(({ version }) => version) };
}
