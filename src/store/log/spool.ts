// Where accepted requests wait, in R2, while D1 cannot take them. Each object holds one batch, and
// keys sort in order of writing. A source that must keep its order has a folder of its own, so that
// its writer can tell when it is through. An object is deleted only after its append.
import { type Env, numericVariable } from "../../env";
import type { Accepted, Entry } from "../../model/rpc/log-entry";
import { randomText } from "../../model/syntax/ids";
import { MIB } from "../../runtime/platform-limits";
import { splitByWeight } from "../../runtime/split";
import { mapInParallel } from "../../runtime/waiting";
import { headOf } from "../payloads";
import { run, sql } from "../sql";
import { append } from "./append";
import { formatFacet } from "./entries";
import { claimNonces, NONCE_REUSED } from "./nonces";

const OBJECTS_PER_STEP = 100;
const BYTES_PER_STEP = 3 * MIB;
/** Leaves connections to the writer that is waiting for the drain. */
const READS_AT_ONCE = 4;
/** An object's metadata, which counts its requests by source, may have 8 KiB. */
const SOURCES_PER_OBJECT = 200;
/** The rest of the database is kept for the events and attempts of what it already holds. */
const FULL_AT = 0.95;

export const isFull = (env: Env, databaseBytes: number): boolean =>
  databaseBytes > FULL_AT * numericVariable(env, "D1_SIZE_LIMIT_BYTES");

export const databaseSize = async (db: D1Database): Promise<number> =>
  (await run(db, sql`SELECT 1`)).meta.size_after;

/** Without a source, the whole spool. */
const folderOf = (orderedSourceId?: string): string =>
  orderedSourceId ? `spool/${orderedSourceId}/` : "spool/";

let serial = 0;

export async function spool(env: Env, batch: Accepted[], orderedSourceId?: string): Promise<void> {
  const bySource = [...Map.groupBy(batch, ({ source_id }) => source_id)];
  for (const groups of splitByWeight(bySource, SOURCES_PER_OBJECT)) {
    const name = `${Date.now()}-${`${serial++}`.padStart(10, "0")}-${randomText(8)}`;
    const counts = groups.map(([sourceId, { length }]) => [sourceId, `${length}`]);
    await env.BUCKET.put(
      folderOf(orderedSourceId) + name,
      JSON.stringify(groups.flatMap(([, entries]) => entries)),
      { customMetadata: Object.fromEntries(counts) },
    );
  }
}

export async function isSpoolEmpty(env: Env): Promise<boolean> {
  const { objects, truncated } = await env.BUCKET.list({ prefix: folderOf(), limit: 1 });
  return objects.length === 0 && !truncated;
}

/** By source, going by the first page of objects. */
export async function countSpooled(
  env: Env,
): Promise<Map<string, { count: number; oldestAt: number }>> {
  const { objects } = await env.BUCKET.list({ prefix: folderOf(), include: ["customMetadata"] });
  const totals = new Map<string, { count: number; oldestAt: number }>();
  for (const { customMetadata = {}, uploaded } of objects) {
    for (const [sourceId, count] of Object.entries(customMetadata)) {
      const total = totals.get(sourceId) ?? { count: 0, oldestAt: uploaded.getTime() };
      totals.set(sourceId, { ...total, count: total.count + Number(count) });
    }
  }
  return totals;
}

export interface DrainStep {
  /** "empty": there was nothing left to move. */
  state: "empty" | "moved" | "full";
  connectionIds: string[];
}

/** Moves the oldest requests into the log. Safe to repeat, and to run in several places at once. */
export async function drainStep(env: Env, orderedSourceId?: string): Promise<DrainStep> {
  const prefix = folderOf(orderedSourceId);
  const { objects, truncated } = await env.BUCKET.list({ prefix, limit: OBJECTS_PER_STEP });
  if (objects.length === 0) return { state: truncated ? "moved" : "empty", connectionIds: [] };
  if (isFull(env, await databaseSize(env.DB))) return { state: "full", connectionIds: [] };
  const [oldest = []] = splitByWeight(objects, BYTES_PER_STEP, ({ size }) => size);
  const keys = oldest.map(({ key }) => key);
  const read = async (key: string): Promise<Accepted[]> =>
    (await (await env.BUCKET.get(key))?.json<Accepted[]>()) ?? [];
  const entries = await entriesOf(env, (await mapInParallel(keys, read, READS_AT_ONCE)).flat());
  const { readers } = await append(env, entries);
  await env.BUCKET.delete(keys);
  return { state: "moved", connectionIds: readers.map(({ connectionId }) => connectionId) };
}

/** Makes up for the checks that needed D1. A request that fails them joins the log as rejected. */
async function entriesOf(env: Env, batch: Accepted[]): Promise<Entry[]> {
  const reused = await claimNonces(
    env.DB,
    batch.flatMap(({ unclaimed }) => unclaimed ?? []),
  );
  // A batch may have been spooled twice, by an object and by the Worker that gave up on it.
  const distinct = new Map(batch.map((entry) => [entry.id, entry]));
  return [...distinct.values()].map(({ unclaimed, ...entry }) => {
    if (!unclaimed || !reused.has(unclaimed)) return { ...entry, detail: '{"spooled":true}' };
    return {
      ...entry,
      facet: formatFacet({ status: "rejected", verified: false }),
      head: JSON.stringify({ ...headOf(entry), verified: undefined }),
      detail: JSON.stringify(NONCE_REUSED),
    };
  });
}
