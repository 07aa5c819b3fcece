// Appends to the log, which is the chunks of requests. An append is one transaction with no read
// before it: SQL numbers the entries, and adds them to their source's last chunk while that is
// small, so a batch writes about one row per source.
//
// Invariant: a source's `seq`s rise in order of commit, are never reused, and are never below the
// time of receipt. An id is stored once, however an entry is repeated or regrouped.
import type { Env } from "../env";
import type { Entry, LoggedEntry, Offer } from "../model/log-entry";
import { chunksOf } from "../runtime/chunks";
import {
  type Draft,
  draftOf,
  entriesOf,
  LATE_MS,
  lineOf,
  MINUTE,
  SMALL_BYTES,
  STATEMENT_BYTES,
} from "./chunks/chunk";
import { check, requireConverted, transact, unconverted } from "./chunks/conflict";
import { ofChunkBefore } from "./chunks/locate";
import { NEW_VERSION } from "./chunks/replace";
import { detailOf, itemOfEntry } from "./log-entries";
import { CANDIDATE, type Candidate, openCandidates } from "./records/list";
import { retrying } from "./records/retrying";
import {
  among,
  batch,
  CLOCK,
  each,
  eachTuple,
  raw,
  rowsOf,
  type Sql,
  sql,
  TextColumn,
} from "./sql";
import { stateNumber } from "./state";

/** What callers gather for one append. */
export const APPEND_BYTES = 640 * 1024;

export interface Appended {
  readers: { connectionId: string; offer?: Offer }[];
  databaseBytes: number;
}

const ofLastChunk = (column: string, sourceId: Sql): Sql =>
  ofChunkBefore(column, raw("'requests'"), sourceId, raw("9e15"));

/** The `seq` of a source's latest request, or one that none of its requests is beyond. */
export const latestSeq = (sourceId: Sql): Sql =>
  sql`max(coalesce(${ofLastChunk("last_key", sourceId)}, 0),
    (SELECT coalesce(max(seq), 0) FROM format1_requests))`;

/** Every request that a source gets from now on has a `seq` beyond this. */
export const logHead = (sourceId: Sql): Sql =>
  sql`max(${latestSeq(sourceId)}, ${stateNumber("log_floor")})`;

/** Some entries of one source, which go into one chunk. */
interface Run {
  entries: Entry[];
  draft: Draft;
}

/** Each statement's runs. A statement does not see its own rows, so it has one run per source. */
function layersOf(entries: Entry[]): Run[][] {
  const layers: Run[][] = [];
  for (const [sourceId, own] of Map.groupBy(entries, ({ source_id }) => source_id)) {
    const lines = own.map((entry) => ({ entry, ...lineOf<"requests">(itemOfEntry(entry, 0)) }));
    for (const [depth, run] of chunksOf(
      lines,
      STATEMENT_BYTES / 4,
      ({ bytes }) => bytes,
    ).entries()) {
      layers[depth] ??= [];
      layers[depth].push({
        entries: run.map(({ entry }) => entry),
        draft: draftOf("requests", sourceId, run),
      });
    }
  }
  return layers.flatMap((layer) =>
    chunksOf(layer, STATEMENT_BYTES, ({ draft }) => draft.bytes + 500),
  );
}

const UNNUMBERED = '{"seq":0';
const SEQ_DIGITS = 16;

function insertRuns(runs: Run[], now: number): Sql {
  const [records, payloads] = [new TextColumn(), new TextColumn()];
  const tuples = runs.map(({ entries, draft }) => {
    const times = entries.map(({ ingested_at }) => ingested_at);
    const late = times.filter((time) => now - time > LATE_MS);
    // A JSON array of each line's text after its number.
    const rests = JSON.stringify(
      draft.records
        ?.split("\n")
        .slice(0, -1)
        .map((line) => line.slice(UNNUMBERED.length)),
    );
    return [
      ...records.add(rests),
      ...payloads.add(draft.payloads),
      draft.owner,
      draft.count,
      draft.bytes + draft.count * (SEQ_DIGITS - 1),
      draft.min_id,
      draft.max_id,
      Math.max(...times) * 1000,
      late.length > 0 ? Math.max(...late) : null,
      [...entriesOf(draft.summary)].map(([, , facet, n]) => [facet, n]),
    ];
  });
  const owner = raw("(value ->> 4)");
  const entriesIn = (summary: string): string =>
    `SELECT value FROM json_each(${summary}, '$.requests')`;
  const greater = (name: string): string => `${name} = max(${name}, excluded.${name})`;
  return sql`WITH given AS MATERIALIZED (
      SELECT value, ${owner} AS owner, value ->> 5 AS n, ${ofLastChunk("id", owner)} AS last,
        max(${logHead(owner)} + 2, ${CLOCK}, value ->> 9) AS earliest
      FROM ${eachTuple(tuples)}
    ), numbered AS MATERIALIZED (
      -- A run stays within one minute, which is all that its summary says of its time.
      SELECT *, max(earliest, (earliest + 2 * n) / ${raw(`${MINUTE} * ${MINUTE}`)}) AS first FROM given
    )
    INSERT INTO chunks (id, collection, owner, first_key, last_key, first_seq, last_seq, version, count,
      bytes, updated_at, min_id, max_id, late_at, summary, records, payloads)
    SELECT (SELECT id FROM chunks WHERE id = last AND object_key IS NULL
        AND bytes + (value ->> 6) <= ${SMALL_BYTES.requests}),
      'requests', owner, first, first + 2 * (n - 1), first, first + 2 * (n - 1), ${NEW_VERSION}, n,
      value ->> 6, ${CLOCK} / 1000, value ->> 7, value ->> 8, value ->> 10,
      (SELECT json_object('requests', json_group_array(
          json_array(first / ${raw(`${MINUTE}`)}, f.value ->> 0, f.value ->> 1)))
        FROM json_each(numbered.value, '$[11]') f),
      (SELECT group_concat('{"seq":' || (first + 2 * line.key) || line.value || char(10), '')
        FROM (SELECT ${records.at(0)} AS text) r, json_each(r.text) line),
      ${payloads.at(2)}
    FROM numbered WHERE true
    ON CONFLICT (id) DO UPDATE SET last_key = excluded.last_key, last_seq = excluded.last_seq,
      version = excluded.version, count = count + excluded.count, bytes = bytes + excluded.bytes,
      updated_at = excluded.updated_at, min_id = min(min_id, excluded.min_id), ${raw(greater("max_id"))},
      late_at = coalesce(max(late_at, excluded.late_at), late_at, excluded.late_at),
      summary = (SELECT json_object('requests', json_group_array(json_array(minute, facet, n))) FROM (
        SELECT value ->> 0 AS minute, value ->> 1 AS facet, sum(value ->> 2) AS n
        FROM (${raw(entriesIn("summary"))} UNION ALL ${raw(entriesIn("excluded.summary"))}) GROUP BY 1, 2)),
      records = records || excluded.records, payloads = payloads || excluded.payloads
    RETURNING owner, last_key`;
}

/** Follows the statement that stores the runs. */
function linkReplays(runs: Run[]): Sql[] {
  const links = runs.flatMap(({ entries }) =>
    entries.flatMap((entry, position) => {
      const { source_id, origin_seq, id } = entry;
      const fromEnd = entries.length - 1 - position;
      return origin_seq ? [[source_id, origin_seq, id, fromEnd, detailOf(entry).parent_id]] : [];
    }),
  );
  if (links.length === 0) return [];
  return [
    sql`INSERT INTO request_replays (source_id, origin_seq, id, seq, parent_id)
      SELECT value ->> 0, value ->> 1, value ->> 2,
        ${ofLastChunk("last_key", raw("(value ->> 0)"))} - 2 * (value ->> 3), value ->> 4
      FROM ${each(links)}`,
  ];
}

/** A copy that was not late is in the log this soon after its receipt, however slow its call was. */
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

function checkAllNew(entries: Entry[], checked: number[]): Sql {
  const { firsts = [], replays = [] } = byKind(entries);
  const ids = among(entries.map(({ id }) => id));
  return check(sql`NOT EXISTS (
      SELECT 1 FROM ${chunksWithCopies(firsts, checked)} WHERE c.records IS NULL OR EXISTS (
        SELECT 1 FROM json_each('[' || replace(rtrim(c.records, char(10)), char(10), ',') || ']') line
        WHERE line.value ->> 'id' IN ${ids}))
    AND NOT EXISTS (SELECT 1 FROM ${storedReplays(replays)})
    AND NOT EXISTS (${unconverted(sql`r.id IN ${ids}`)})`);
}

/** The entries that the log does not have, and the versions of the archived chunks that say so. */
async function withoutCopies(
  env: Env,
  entries: Entry[],
): Promise<{ entries: Entry[]; checked: number[] }> {
  const { firsts = [], replays = [] } = byKind(entries);
  const [chunks, links, format1] = await batch(env.DB, [
    sql`SELECT ${CANDIDATE} FROM ${chunksWithCopies(firsts, [])}`,
    sql`SELECT l.id FROM ${storedReplays(replays)}`,
    unconverted(sql`r.id IN ${among(entries.map(({ id }) => id))}`),
  ]);
  requireConverted(format1);
  const left = new Map(entries.map((entry) => [entry.id, entry]));
  for (const { id } of rowsOf<{ id: string }>(links)) left.delete(id);
  const candidates = rowsOf<Candidate>(chunks);
  for (const part of chunksOf(candidates, 1.5, ({ object_key }) => (object_key ? 1 : 0))) {
    await openCandidates(env, { subject: "requests" }, part, (views) => {
      for (const { id } of views) left.delete(id);
    });
  }
  return { entries: [...left.values()], checked: candidates.map(({ version }) => version) };
}

async function appendNew(
  env: Env,
  entries: Entry[],
  sourceIds: string[],
  before: Sql[],
): Promise<Appended> {
  const layers = layersOf(entries);
  const now = Date.now();
  const inserts = layers.map((runs) => [insertRuns(runs, now), ...linkReplays(runs)]);
  const results = await transact(env.DB, [
    ...before,
    sql`SELECT id, source_id, ${latestSeq(raw("n.source_id"))} AS previous
      FROM connections n INDEXED BY connections_source
      WHERE source_id IN ${among(sourceIds)} AND deleted_at IS NULL AND disabled_at IS NULL`,
    ...inserts.flat(),
  ]);
  const logged = new Map<string, LoggedEntry[]>(sourceIds.map((id) => [id, []]));
  let position = before.length + 1;
  for (const [depth, runs] of layers.entries()) {
    const rows = rowsOf<{ owner: string; last_key: number }>(results[position]);
    const lastKeys = new Map(rows.map(({ owner, last_key }) => [owner, last_key]));
    position += inserts[depth]?.length ?? 0;
    for (const { entries: own, draft } of runs) {
      const first = (lastKeys.get(draft.owner) as number) - 2 * (own.length - 1);
      for (const [at, entry] of own.entries())
        logged.get(draft.owner)?.push({ ...entry, seq: first + 2 * at });
    }
  }
  const connections = rowsOf<{ id: string; source_id: string; previous: number }>(
    results[before.length],
  );
  return {
    readers: connections.map(({ id, source_id, previous }) => {
      const own = logged.get(source_id) ?? [];
      return { connectionId: id, offer: own.length > 0 ? { previous, entries: own } : undefined };
    }),
    databaseBytes: results.at(-1)?.meta.size_after ?? 0,
  };
}

/**
 * Appends entries in one transaction, in their order. Safe to repeat. `also` gives more statements
 * for that transaction, and is asked again whenever a `check` in it, or the append's own, has failed.
 */
export function append(
  env: Env,
  given: Entry[],
  also?: (entries: Entry[]) => Promise<{ entries: Entry[]; statements: Sql[] }>,
): Promise<Appended> {
  const sourceIds = [...new Set(given.map(({ source_id }) => source_id))];
  let state = {
    entries: [...new Map(given.map((entry) => [entry.id, entry])).values()],
    checked: [] as number[],
  };
  let isFirstTry = true;
  return retrying(env, async () => {
    if (!isFirstTry) state = await withoutCopies(env, state.entries);
    isFirstTry = false;
    const { entries, statements } = (await also?.(state.entries)) ?? { ...state, statements: [] };
    const appended = await appendNew(env, entries, sourceIds, [
      checkAllNew(entries, state.checked),
      ...statements,
    ]);
    // The copies may not have reached their readers, who then have to read the log.
    if (state.entries.length < given.length)
      for (const reader of appended.readers) reader.offer = undefined;
    return appended;
  });
}
