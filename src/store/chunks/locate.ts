// Finds chunks by the keys that they hold.
import type { Env } from "../../env";
import { mapInParallel } from "../../runtime/waiting";
import type { Collection } from "../records/subjects";
import type { Key } from "../records/types";
import { among, batch, each, eachTuple, raw, rowsOf, type Sql, sql } from "../sql";
import { itemsOf, type Reading } from "./archive";
import { type ChunkRow, type Item, SMALL_BYTES, seqOfLine } from "./chunk";
import { requireConverted, unconverted } from "./conflict";

/** What one call reads from D1, unless one chunk is larger. */
export const READ_BYTES = 2 ** 21;

/** The keys from `from` to `to`, both included. */
export interface KeyRange {
  owner: string;
  from: number;
  to: number;
}

const DESCRIPTION = `c.id, c.collection, c.owner, c.first_key, c.last_key, c.first_seq, c.last_seq,
  c.version, c.count, c.bytes, c.waiting_since, c.min_id, c.max_id, c.late_at, c.object_key,
  c.document, c.summary, c.records`;

/** For a SELECT of a chunk `c`. */
export const chunkColumns = (withPayloads: boolean): Sql =>
  raw(`${DESCRIPTION}, ${withPayloads ? "c.payloads" : "NULL AS payloads"}`);

/** What `chunkColumns` takes to read. octet_length does not read the value. */
export const readWeight = (withPayloads: boolean): Sql =>
  raw(`(octet_length(c.summary) + coalesce(octet_length(c.records), 0)
    ${withPayloads ? "+ coalesce(octet_length(c.payloads), 0)" : ""})`);

/** A column of the owner's last chunk that starts at or before `key`. */
export const ofChunkBefore = (column: string, collection: Sql, owner: Sql, key: Sql): Sql =>
  sql`(SELECT p.${raw(column)} FROM chunks p INDEXED BY chunks_key
    WHERE p.collection = ${collection}
    AND p.owner = ${owner} AND p.first_key <= ${key} ORDER BY p.first_key DESC LIMIT 1)`;

/** A condition on `c`: the owner's chunks that overlap a range, with one seek in the index. */
export const overlaps = (collection: Sql, owner: Sql, from: Sql, to: Sql): Sql =>
  sql`c.collection = ${collection} AND c.owner = ${owner} AND +c.last_key >= ${from}
    AND c.first_key BETWEEN coalesce(${ofChunkBefore("first_key", collection, owner, from)}, 0)
      AND ${to}`;

/** For FROM: each range as `r`, with each chunk `c` that overlaps it. */
export function chunksInRanges(collection: Collection, ranges: KeyRange[]): Sql {
  const tuples = ranges.map(({ owner, from, to }) => [owner, from, to]);
  const on = overlaps(sql`${collection}`, raw("r.owner"), raw("r.low"), raw("r.high"));
  return sql`(SELECT key, value ->> 0 AS owner, value ->> 1 AS low, value ->> 2 AS high
      FROM ${each(tuples)} LIMIT -1 OFFSET 0) r
    CROSS JOIN chunks c INDEXED BY chunks_key ON ${on}`;
}

/** Keys that belong to one chunk, or with no chunk, to one gap between chunks. */
export interface Group {
  owner: string;
  /** In the list of keys that was asked for. */
  positions: number[];
  chunk: ChunkRow | null;
}

export interface LocateOptions {
  payloads?: boolean;
  /** Keys beyond the end of a small chunk in D1 belong to it, since it has room for them. */
  toWrite?: boolean;
  /** The requests that must have been converted from format 1; by default those with the keys. */
  requestSeqs?: number[];
}

export interface Located {
  groups: Group[];
  databaseBytes: number;
}

/**
 * The groups of all keys, in order of their first key, a bounded read at a time. A request's owner
 * may be given as one of its source's connections.
 */
export async function* locate(
  env: Env,
  collection: Collection,
  keys: Key[],
  { payloads = false, toWrite = false, requestSeqs }: LocateOptions = {},
): AsyncGenerator<Located> {
  const owner = raw(
    collection === "requests"
      ? "coalesce((SELECT source_id FROM connections WHERE id = value ->> 0), value ->> 0)"
      : "value ->> 0",
  );
  const hasRoom = sql`${Number(toWrite)} AND c.object_key IS NULL
    AND c.bytes < ${SMALL_BYTES[collection]}`;
  const before = ofChunkBefore("id", sql`${collection}`, raw("k.owner"), raw("k.seq"));
  for (let left = keys.map((_, position) => position); left.length > 0;) {
    const wanted = left.map((position) => keys[position] as Key);
    const tuples = wanted.map((key, at) => [key.owner, key.seq, left[at]]);
    const [found, format1] = await batch(env.DB, [
      sql`WITH grouped AS MATERIALIZED (
          SELECT k.owner, ${before} AS id, min(k.seq) AS low, min(k.position) AS position,
            json_group_array(k.position) AS positions
          FROM (SELECT ${owner} AS owner, value ->> 1 AS seq, value ->> 2 AS position
            FROM ${eachTuple(tuples)} LIMIT -1 OFFSET 0) k
          GROUP BY 1, 2
        ), weighed AS MATERIALIZED (
          SELECT g.owner, g.position, g.positions, c.id, coalesce(${readWeight(payloads)},
            0) AS weight
          FROM grouped g LEFT JOIN chunks c ON c.id = g.id AND (c.last_key >= g.low OR ${hasRoom})
        )
        SELECT w.owner AS group_owner, w.position, w.positions, ${chunkColumns(payloads)}
        FROM (SELECT *, sum(weight) OVER (ORDER BY position) - weight AS earlier FROM weighed) w
        LEFT JOIN chunks c ON c.id = w.id WHERE w.earlier < ${READ_BYTES}`,
      unconverted(sql`r.seq IN ${among(requestSeqs ?? wanted.map(({ seq }) => seq))}`),
    ]);
    requireConverted(format1);
    type Row = ChunkRow & { group_owner: string; position: number; positions: string };
    const groups = rowsOf<Row>(found)
      .sort((a, b) => a.position - b.position)
      .map((row): Group => {
        const positions = JSON.parse(row.positions);
        return { owner: row.group_owner, positions, chunk: row.id === null ? null : row };
      });
    const done = new Set(groups.flatMap(({ positions }) => positions));
    left = left.filter((position) => !done.has(position));
    yield { groups, databaseBytes: found?.meta.size_after ?? 0 };
  }
}

/** The records of a group's chunk, by `seq`. */
export async function openGroup<C extends Collection>(
  env: Env,
  { chunk }: Group,
  reading: Reading,
): Promise<Map<number, Item<C>>> {
  const items = chunk ? await itemsOf<C>(env, chunk, reading) : [];
  return new Map(items.map((item) => [item.record.seq, item]));
}

/** For a reader that needs none of the chunk's other records. */
export function onlyKeysOf({ positions }: Group, keys: Key[]): (line: string) => boolean {
  const seqs = new Set(positions.map((position) => keys[position]?.seq));
  return (line) => seqs.has(seqOfLine(line));
}

/**
 * What `pick` makes of each key's record; undefined where there is none. It reads `width` objects
 * at a time: a Durable Object needs its other connections for sending.
 */
export async function readRecords<C extends Collection, Result>(
  env: Env,
  collection: C,
  keys: Key[],
  pick: (record: Item<C>["record"], owner: string) => Result,
  width?: number,
): Promise<(Result | undefined)[]> {
  const results: (Result | undefined)[] = keys.map(() => undefined);
  const read = async (group: Group): Promise<void> => {
    const items = await openGroup<C>(env, group, { wants: onlyKeysOf(group, keys) });
    for (const position of group.positions) {
      const item = items.get(keys[position]?.seq as number);
      if (item) results[position] = pick(item.record, group.owner);
    }
  };
  for await (const { groups } of locate(env, collection, keys))
    await mapInParallel(groups, read, width);
  return results;
}

/** The chunks that now overlap some ranges, a bounded read at a time. One may come twice. */
export async function* chunksOverlapping(
  env: Env,
  collection: Collection,
  ranges: KeyRange[],
): AsyncGenerator<{ range: KeyRange; chunk: ChunkRow }[]> {
  // Ranges come from chunks that were seen a moment ago, so each still holds about one chunk.
  const perRead = READ_BYTES / SMALL_BYTES[collection];
  for (let done = 0; done < ranges.length; done += perRead) {
    const part = ranges.slice(done, done + perRead);
    const [found] = await batch(env.DB, [
      sql`SELECT r.key AS position, ${chunkColumns(false)}
        FROM ${chunksInRanges(collection, part)}`,
    ]);
    const rows = rowsOf<ChunkRow & { position: number }>(found);
    yield rows.map((chunk) => ({ range: part[chunk.position] as KeyRange, chunk }));
  }
}
