// History as plain records, for backups. Chunks are merged and rewritten while a backup runs, so
// it reads by key and not by chunk. Totals and the search index follow from loading the records.
import type { Env } from "../../env";
import { itemsOf } from "../chunks/archive";
import { type ChunkRow, hasPayloads } from "../chunks/chunk";
import { chunkColumns, ofChunkBefore, READ_BYTES, readRecords } from "../chunks/locate";
import { commit } from "../chunks/replace";
import { all, raw, sql } from "../sql";
import { linkReplays, type OwnedItem, planAdditions } from "./additions";
import { retrying } from "./retrying";
import type { Collection } from "./subjects";
import type { Delivery, Key, StoredRequest, Transformed } from "./types";

/** `record` and `payload` are JSON, as in the archive. */
export type RecordRow = { owner: string; seq: number; record: string; payload: string | null };

const CHUNKS_PER_READ = 60;

/** The records after a key, by owner and `seq`: a few MiB of them, or none at the end. */
export function exportRecords(
  env: Env,
  collection: Collection,
  after: Key | null,
): Promise<RecordRow[]> {
  const payloads = hasPayloads(collection);
  return retrying(env, async () => {
    for (let { owner, seq } = after ?? { owner: "", seq: 0 }; ;) {
      const start = ofChunkBefore("first_key", sql`${collection}`, sql`${owner}`, sql`${seq}`);
      const chunks = await all<ChunkRow>(
        env.DB,
        sql`SELECT ${chunkColumns(payloads)} FROM (
            SELECT id, sum(bytes) OVER (ORDER BY owner, first_key) - bytes AS earlier FROM (
              SELECT id, owner, first_key, bytes FROM chunks INDEXED BY chunks_key
              WHERE collection = ${collection}
                AND (owner, first_key) >= (${owner}, coalesce(${start}, 0))
                AND (owner > ${owner} OR last_key > ${seq})
              ORDER BY owner, first_key LIMIT ${raw(`${CHUNKS_PER_READ}`)})
          ) w CROSS JOIN chunks c ON c.id = w.id WHERE w.earlier < ${READ_BYTES / 2}
          ORDER BY c.owner, c.first_key`,
      );
      const rows: RecordRow[] = [];
      for (const chunk of chunks) {
        for (const { record, payload = null } of await itemsOf(env, chunk, { payloads })) {
          if (chunk.owner === owner && record.seq <= seq) continue;
          rows.push({
            owner: chunk.owner,
            seq: record.seq,
            record: JSON.stringify(record),
            payload,
          });
        }
      }
      const last = chunks.at(-1);
      if (rows.length > 0 || !last) return rows;
      [owner, seq] = [last.owner, last.last_key];
    }
  });
}

/**
 * Safe to repeat. Requests must come first: what retention took from the source instance while it
 * was being read leaves records without a request, and those are dropped. `sourceOf` gives each
 * connection's source, since connections are loaded last.
 */
export async function importRecords(
  env: Env,
  collection: Collection,
  rows: RecordRow[],
  sourceOf: (connectionId: string) => string,
): Promise<void> {
  let items = rows.map(({ owner, record, payload }): OwnedItem<Collection> => {
    return { owner, record: JSON.parse(record), payload: payload ?? undefined };
  });
  await retrying(env, async () => {
    if (collection !== "requests") {
      const keys = items.map(({ owner, record }) => {
        const own = record as Delivery | Transformed;
        return { owner: sourceOf(owner), seq: "request_seq" in own ? own.request_seq : own.seq };
      });
      const found = await readRecords(
        env,
        "requests",
        keys,
        (request: StoredRequest) => request.id,
      );
      items = items.filter((_, position) => found[position]);
    }
    for await (const replacements of planAdditions(env, collection, items))
      await commit(env, replacements);
    if (collection === "requests")
      await commit(env, [], [linkReplays(items as OwnedItem<"requests">[])]);
  });
}
