import type { Env } from "../../env";
import { forgetDocuments } from "../search/indexing";
import { all, among, CLOCK, run, sql } from "../sql";

/** As many as R2 deletes in one call. */
const KEYS = 1000;

/** Carries out some pending deletes. Returns whether there may be more. */
export async function sweepDeletes(env: Env): Promise<boolean> {
  const due = await all<{ key: string; document: number | null }>(
    env.DB,
    sql`SELECT key, document FROM pending_deletes WHERE due_at <= ${CLOCK} / 1000 LIMIT ${KEYS}`,
  );
  if (due.length === 0) return false;
  const keys = due.map(({ key }) => key);
  await env.BUCKET.delete(keys);
  await forgetDocuments(env, [...new Set(due.flatMap(({ document }) => document ?? []))]);
  await run(env.DB, sql`DELETE FROM pending_deletes WHERE key IN ${among(keys)}`);
  return due.length === KEYS;
}
