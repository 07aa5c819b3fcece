// Where accepted requests wait, in R2, while D1 cannot take them.
import { type Env, numericVariable } from "../env";
import { randomText } from "../model/ids";
import { chunksOf } from "../runtime/chunks";
import { mapInParallel } from "../runtime/waiting";
import { APPEND_BYTES, append, type Entry } from "./log";
import { weightOf } from "./payloads";
import { run, sql } from "./sql";

const PREFIX = "spool/";
const OBJECTS_PER_STEP = 50;
const BYTES_PER_STEP = 2 ** 21;
/** The rest of the database is kept for the events and attempts of what it already holds. */
const FULL_AT = 0.95;

export const isFull = (env: Env, databaseBytes: number): boolean =>
  databaseBytes > FULL_AT * numericVariable(env, "D1_SIZE_LIMIT_BYTES");

export const databaseSize = async (db: D1Database): Promise<number> =>
  (await run(db, sql`SELECT 1`)).meta.size_after;

let serial = 0;

/** Keys sort in order of writing: by `ingested_at`, a slow upload would take its batch ahead of earlier ones. */
export async function spool(env: Env, entries: Entry[]): Promise<void> {
  const key = `${PREFIX}${Date.now()}-${`${serial++}`.padStart(10, "0")}-${randomText(8)}`;
  await env.BUCKET.put(key, JSON.stringify(entries));
}

export async function isSpoolEmpty(env: Env): Promise<boolean> {
  const { objects, truncated } = await env.BUCKET.list({ prefix: PREFIX, limit: 1 });
  return objects.length === 0 && !truncated;
}

export interface DrainStep {
  /** "empty": there was nothing left to move. */
  state: "empty" | "moved" | "full";
  connectionIds: string[];
}

/** Moves the oldest spooled requests into the log. Safe to repeat, and to run in several places at once. */
export async function drainStep(env: Env): Promise<DrainStep> {
  if (isFull(env, await databaseSize(env.DB))) return { state: "full", connectionIds: [] };
  const { objects, truncated } = await env.BUCKET.list({ prefix: PREFIX, limit: OBJECTS_PER_STEP });
  if (objects.length === 0) return { state: truncated ? "moved" : "empty", connectionIds: [] };
  const keys = (chunksOf(objects, BYTES_PER_STEP, ({ size }) => size)[0] ?? []).map(
    ({ key }) => key,
  );
  const lists = await mapInParallel(
    keys,
    async (key) => (await (await env.BUCKET.get(key))?.json<Entry[]>()) ?? [],
  );
  const entries = lists.flat().map((entry) => ({ ...entry, detail: '{"spooled":true}' }));
  const { readers } = await append(env.DB, chunksOf(entries, APPEND_BYTES, weightOf));
  await env.BUCKET.delete(keys);
  return { state: "moved", connectionIds: readers.map(({ connectionId }) => connectionId) };
}
