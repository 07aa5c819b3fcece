// An erasure first marks its original requests here. A replay is written only while its original
// has no mark, so the erasure finds every replay that there will ever be.
import { all, among, each, run, type Sql, sql } from "./sql";

/** Longer than any invocation runs, so none still holds a copy that it read before the mark. */
const KEPT_MS = 3_600_000;

export async function markErased(db: D1Database, origins: number[]): Promise<void> {
  await run(
    db,
    sql`INSERT OR REPLACE INTO erasures (request_seq, created_at)
      SELECT value, ${Date.now()} FROM ${each(origins)}`,
  );
}

/** A condition. `origins` is an SQL list in brackets. */
export const noneErased = (origins: Sql): Sql =>
  sql`NOT EXISTS (SELECT 1 FROM erasures WHERE erasures.request_seq IN ${origins})`;

export async function erasedAmong(db: D1Database, origins: number[]): Promise<Set<number>> {
  const rows = await all<{ request_seq: number }>(
    db,
    sql`SELECT request_seq FROM erasures WHERE request_seq IN ${among(origins)}`,
  );
  return new Set(rows.map((row) => row.request_seq));
}

export const expireErasureMarks = (now: number): Sql =>
  sql`DELETE FROM erasures WHERE request_seq IN (
    SELECT request_seq FROM erasures WHERE created_at < ${now - KEPT_MS} LIMIT 5000)`;
