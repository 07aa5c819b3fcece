// An archived chunk is one or two objects of gzipped JSON lines. They never change: a change makes
// new ones, under a new key.
import { gunzipSync, gzipSync } from "node:zlib";
import type { Env } from "../../env";
import { logError } from "../../log";
import { randomText } from "../../model/syntax/ids";
import { mapInParallel } from "../../runtime/waiting";
import type { Collection } from "../records/subjects";
import { first, sql } from "../sql";
import { type ChunkRow, type Draft, FAILED_TEXT, type Item, parseItems } from "./chunk";
import { Conflict } from "./conflict";
import { deleteUnlessKept } from "./pending-deletes";

const RECORDS = ".records.jsonl.gz";
const PAYLOADS = ".payloads.jsonl.gz";
const FAILURES_BYTES = 8192;

/** The chunk's objects, given the key of the first. */
export const objectsOf = (key: string, hasPayloads: boolean): string[] =>
  hasPayloads ? [key, key.replace(RECORDS, PAYLOADS)] : [key];

const RECENT_CHUNKS = 12;
/**
 * The texts of the latest chunks, until they are collected: a new chunk is about to be indexed, and
 * a backlog takes a chunk's payloads in several reads.
 */
const recent = new Map<string, WeakRef<(string | null)[]>>();

function remember(key: string, texts: (string | null)[]): void {
  recent.set(key, new WeakRef(texts));
  if (recent.size > RECENT_CHUNKS) recent.delete(recent.keys().next().value as string);
}

/** Writes a draft to R2. Its objects are deleted again unless a transaction stores it soon. */
export async function archive(env: Env, draft: Draft): Promise<Draft> {
  const { collection, owner, first_key, records, payloads } = draft;
  const date = new Date(first_key / 1000).toISOString().slice(0, 10);
  const name = `archive/${collection}/${date}/${owner}/${first_key}-${randomText(8)}`;
  const keys = objectsOf(name + RECORDS, payloads !== null);
  await deleteUnlessKept(env.DB, keys);
  await mapInParallel(keys, (key) => {
    const text = (key.endsWith(RECORDS) ? records : payloads) as string;
    return env.BUCKET.put(key, gzipSync(text, { level: 1 }));
  });
  if (payloads !== null) remember(name + RECORDS, [records, payloads]);
  return {
    ...draft,
    object_key: name + RECORDS,
    records: null,
    payloads: null,
    failures: failuresOf(draft),
  };
}

/** A page of rare failures would otherwise open a chunk for every few of them. */
function failuresOf({ collection, records }: Draft): string | undefined {
  if (collection !== "deliveries" || !records?.includes(FAILED_TEXT)) return undefined;
  const lines = records
    .split("\n")
    .filter((line) => line.includes(FAILED_TEXT))
    .join("\n");
  return Buffer.byteLength(lines) <= FAILURES_BYTES ? lines : undefined;
}

async function textOf(env: Env, key: string): Promise<string | null> {
  const object = await env.BUCKET.get(key);
  return object && gunzipSync(await object.bytes()).toString();
}

export interface Reading {
  payloads?: boolean;
  /** See parseItems. */
  wants?(line: string): boolean;
  /** How many objects to read at once. An object that sends can spare only one connection. */
  width?: number;
}

/** A chunk's records, wherever it lies. A row from D1 must have been read with what is wanted. */
export async function itemsOf<C extends Collection>(
  env: Env,
  chunk: Pick<ChunkRow, "id" | "version" | "object_key" | "records" | "payloads">,
  { payloads = false, wants, width = 1 }: Reading,
): Promise<Item<C>[]> {
  const { id, version, object_key } = chunk;
  if (object_key === null) return parseItems(chunk.records as string, chunk.payloads, wants);
  const texts =
    (payloads && recent.get(object_key)?.deref()) ||
    (await mapInParallel(objectsOf(object_key, payloads), (key) => textOf(env, key), width));
  if (!texts.includes(null)) {
    if (payloads) remember(object_key, texts);
    return parseItems(texts[0] as string, texts[1], wants);
  }
  const row = sql`SELECT 1 FROM chunks WHERE id = ${id} AND version = ${version}`;
  if (!(await first(env.DB, row))) throw new Conflict("The chunk was replaced meanwhile");
  // Deleted from the bucket by hand, or D1 was rewound. The rest of History must stay readable.
  logError("history.object_missing", new Error("An archived chunk is gone"), { key: object_key });
  return [];
}
