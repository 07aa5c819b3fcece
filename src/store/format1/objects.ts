// What format 1 kept in R2 besides bodies and the spool. An export is a folder with the rows of
// records that had left D1, and their large bodies. Packs held the payloads of rows in D1.
import type { Env } from "../../env";
import { deleteSoon } from "../chunks/pending-deletes";
import { bodyKey } from "../payloads";
import { retrying } from "../records/retrying";
import { batch, first, raw, sql } from "../sql";
import { storeRows } from "./convert";
import type { Format1Rows } from "./rows";

const keysUnder = async (env: Env, prefix: string, limit?: number): Promise<string[]> =>
  (await env.BUCKET.list({ prefix, limit })).objects.map(({ key }) => key);

/** Safe to repeat. Its objects go in the transaction that stores its records. */
async function convertExport(env: Env, folder: string): Promise<void> {
  const keys = await keysUnder(env, folder);
  const rows: Format1Rows = { requests: [], events: [], attempts: [], executions: [] };
  for (const key of keys.filter((name) => name.endsWith(".jsonl"))) {
    const text = (await (await env.BUCKET.get(key))?.text()) ?? "";
    for (const line of text.split("\n").filter(Boolean)) {
      const row = JSON.parse(line);
      rows[row.table as keyof Format1Rows].push(row);
    }
  }
  for (const request of rows.requests) {
    const object = request.object_key === null ? null : await env.BUCKET.get(request.object_key);
    if (!object) continue;
    request.object_key = bodyKey(request.id);
    await env.BUCKET.put(request.object_key, object.body);
  }
  await retrying(env, () => storeRows(env, rows, [deleteSoon(keys.map((key) => ({ key })))]));
  await env.BUCKET.delete(keys);
}

const LEFT_OVER = {
  format1_attempts: "connection_id, facet, seq",
  format1_executions: "connection_id, seq, step",
  format1_events: "connection_id, seq",
};

/**
 * For when no request of format 1 is left in D1. Returns false once there is nothing more to do.
 */
export async function convertObjects(env: Env): Promise<boolean> {
  const litter = await first(env.DB, sql`SELECT 1 FROM format1_litter`);
  const rest = await batch(env.DB, [
    // Rows whose request or event a crash or a backup had missed.
    ...Object.entries(LEFT_OVER).map(([table, key]) =>
      raw(`DELETE FROM ${table} WHERE (${key}) IN (SELECT ${key} FROM ${table} LIMIT 1000)
        AND NOT EXISTS (SELECT 1 FROM format1_requests)`),
    ),
    sql`INSERT OR IGNORE INTO pending_deletes (key, due_at)
      SELECT place, 0 FROM format1_litter WHERE place LIKE 'bodies/%'`,
    sql`DELETE FROM format1_litter`,
  ]);
  if (litter || rest.some(({ meta }) => meta.changes > 0)) return true;
  const marks = sql`state WHERE key IN ('exported_through', 'packed_through')`;
  if (!(await first(env.DB, sql`SELECT 1 FROM ${marks}`))) return false;

  const [exported] = await keysUnder(env, "exports/", 1);
  const packs = exported ? [] : await keysUnder(env, "packs/");
  if (exported) await convertExport(env, exported.slice(0, exported.lastIndexOf("/") + 1));
  else if (packs.length > 0) await env.BUCKET.delete(packs);
  else await batch(env.DB, [sql`DELETE FROM ${marks}`]);
  return true;
}
