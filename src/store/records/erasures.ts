// An erasure first marks its original requests here. A replay is written only while its original
// has no mark, so the erasure finds every replay that there will ever be.
import { check } from "../chunks/conflict";
import { all, each, run, type Sql, sql } from "../sql";
import type { Key } from "./types";

/** Longer than any invocation runs, so none still holds a copy that it read before the mark. */
const KEPT_MS = 3_600_000;

const tuples = (origins: Key[]): Sql => each(origins.map(({ owner, seq }) => [owner, seq]));

const marksOf = (origins: Key[]): Sql =>
  sql`SELECT m.source_id AS owner, m.request_seq AS seq FROM ${tuples(origins)} o
    CROSS JOIN erasures m ON m.source_id = o.value ->> 0 AND m.request_seq = o.value ->> 1`;

export async function markErased(db: D1Database, origins: Key[]): Promise<void> {
  await run(
    db,
    sql`INSERT OR REPLACE INTO erasures (source_id, request_seq, created_at)
      SELECT value ->> 0, value ->> 1, ${Date.now()} FROM ${tuples(origins)}`,
  );
}

export const checkNoneErased = (origins: Key[]): Sql =>
  check(sql`NOT EXISTS (${marksOf(origins)})`);

/** Tells which of these original requests have a mark. */
export async function erasedAmong(
  db: D1Database,
  origins: Key[],
): Promise<(origin: Key) => boolean> {
  const marked = new Set(
    (await all<Key>(db, marksOf(origins))).map(({ owner, seq }) => owner + seq),
  );
  return ({ owner, seq }) => marked.has(owner + seq);
}

export const expireErasureMarks = (now: number): Sql =>
  sql`DELETE FROM erasures WHERE (source_id, request_seq) IN (
    SELECT source_id, request_seq FROM erasures WHERE created_at < ${now - KEPT_MS} LIMIT 5000)`;
