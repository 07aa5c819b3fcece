// Looks up records of which only an id or a time is known, and not the key that they are stored
// under. Ids go in groups, so that the longest list stays far within an invocation's calls to D1.
import type { Env } from "../../env";
import { splitByWeight } from "../../runtime/split";
import { requireConverted, unconverted } from "../chunks/conflict";
import { mayHold, searchForAny } from "../search/query";
import { among, batch, each, joinSql, rowsOf, type Sql, sql } from "../sql";
import { CANDIDATE, type Candidate, openCandidates } from "./candidates";
import { retrying } from "./retrying";
import {
  archivedChunks,
  chunkMatches,
  entryMatches,
  type Selection,
  summaryEntries,
} from "./selection";
import type { RequestView, Subject, Views } from "./subjects";
import type { Key } from "./types";

const GROUP = 16;
/** With more archived chunks than this that could hold an id, the search index is quicker. */
const FEW_CHUNKS = 3;

async function inGroups<Item, Result>(
  env: Env,
  items: Item[],
  find: (group: Item[]) => Promise<Result[]>,
): Promise<Result[]> {
  const results: Result[] = [];
  for (const group of splitByWeight(items, GROUP))
    results.push(...(await retrying(env, () => find(group))));
  return results;
}

/** Opens chunks until a view has been found for each of the names. */
async function openUntilFound<S extends Subject>(
  env: Env,
  selection: Selection<S>,
  candidates: Candidate[],
  names: string[],
  nameOf: (view: Views[S]) => string,
): Promise<Views[S][]> {
  const missing = new Set(names);
  const found: Views[S][] = [];
  const distinct = [
    ...new Map(candidates.map((chunk) => [`${chunk.id} ${chunk.version}`, chunk])).values(),
  ];
  for (const part of splitByWeight(distinct, FEW_CHUNKS)) {
    await openCandidates(env, selection, part, (views) => {
      found.push(...views.filter((view) => missing.delete(nameOf(view))));
    });
    if (missing.size === 0) break;
  }
  return found;
}

const textOfId = (id: string): string => `"id":${JSON.stringify(id)}`;

const smallWith = (id: string): Sql =>
  sql`SELECT ${CANDIDATE}, c.records AS lines FROM chunks c INDEXED BY chunks_recent
    WHERE c.collection = 'requests' AND c.object_key IS NULL AND c.max_id >= ${id}
      AND c.min_id <= ${id} AND instr(c.records, ${textOfId(id)})`;

const archivedAround = (id: string, condition: Sql): Sql =>
  sql`SELECT ${CANDIDATE} FROM chunks c INDEXED BY chunks_ids WHERE c.document IS NOT NULL
    AND c.max_id >= ${id} AND c.min_id <= ${id} AND ${condition}`;

async function findRequests(env: Env, ids: string[]): Promise<RequestView[]> {
  const [format1, ...results] = await batch<Candidate>(env.DB, [
    unconverted(sql`r.id IN ${among(ids)}`),
    ...ids.flatMap((id) => [
      smallWith(id),
      sql`${archivedAround(id, sql`true`)} LIMIT ${FEW_CHUNKS + 1}`,
    ]),
  ]);
  requireConverted(format1);
  const candidates: Candidate[] = [];
  const unclear: string[] = [];
  for (const [position, id] of ids.entries()) {
    const small = rowsOf<Candidate>(results[2 * position]);
    const own = small.length > 0 ? small : rowsOf<Candidate>(results[2 * position + 1]);
    if (own.length > FEW_CHUNKS) unclear.push(id);
    else candidates.push(...own);
  }
  if (unclear.length > 0) {
    const isHit = mayHold(await searchForAny(env, unclear));
    const narrowed = unclear.map((id) => archivedAround(id, isHit));
    candidates.push(...(await batch(env.DB, narrowed)).flatMap(rowsOf<Candidate>));
  }
  const text = ids.length === 1 ? textOfId(ids[0] as string) : undefined;
  return openUntilFound(env, { subject: "requests", text }, candidates, ids, ({ id }) => id);
}

/** Those of the requests that exist, in no particular order. */
export const requestsWithIds = (env: Env, ids: string[]): Promise<RequestView[]> =>
  inGroups(env, [...new Set(ids)], (group) => findRequests(env, group));

export const requestWithId = async (env: Env, id: string): Promise<RequestView | undefined> =>
  (await requestsWithIds(env, [id]))[0];

type Timed = "events" | "attempts";

function chunksAtTime(subject: Timed, { owner, seq }: Key): Sql {
  const selection = { subject, owners: [owner], from: seq, to: seq + 1 };
  const small = sql`chunks c INDEXED BY chunks_recent WHERE c.collection = 'deliveries'
    AND c.object_key IS NULL AND ${chunkMatches(selection)}`;
  const selects = [small, ...archivedChunks(selection)].map(
    (chunks) => sql`SELECT ${CANDIDATE} FROM ${chunks}
      AND EXISTS (SELECT 1 FROM ${summaryEntries(subject)} WHERE ${entryMatches(selection)})`,
  );
  return joinSql(selects, " UNION ALL ");
}

/** The `seq`s of the requests that events or attempts of format 1 belong to. */
function format1Requests(subject: Timed, keys: Key[]): Sql {
  const eventSeq =
    subject === "events"
      ? sql`k.value ->> 1`
      : sql`(SELECT event_seq FROM format1_attempts
          WHERE connection_id = k.value ->> 0 AND seq = k.value ->> 1)`;
  return sql`(SELECT e.request_seq FROM ${each(keys.map(({ owner, seq }) => [owner, seq]))} k
    CROSS JOIN format1_events e ON e.connection_id = k.value ->> 0 AND e.seq = ${eventSeq})`;
}

/** A replay or an attempt is stored with its delivery, and is found by its time. */
export function viewsAt<S extends Timed>(env: Env, subject: S, keys: Key[]): Promise<Views[S][]> {
  const nameOf = ({ owner, seq }: Key): string => `${owner} ${seq}`;
  const distinct = [...new Map(keys.map((key) => [nameOf(key), key])).values()];
  return inGroups(env, distinct, async (group) => {
    const [format1, ...results] = await batch(env.DB, [
      unconverted(sql`r.seq IN ${format1Requests(subject, group)}`),
      ...group.map((key) => chunksAtTime(subject, key)),
    ]);
    requireConverted(format1);
    const candidates = results.flatMap(rowsOf<Candidate>);
    return openUntilFound<S>(env, { subject }, candidates, group.map(nameOf), nameOf);
  });
}
