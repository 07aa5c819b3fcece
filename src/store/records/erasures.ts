// An erasure first marks its original requests here. A replay is written only while its original
// has no mark, so the erasure finds every replay that there will ever be. The mark then takes
// the request's id, because a write that ingress gave up on may still bring a copy of it.
import { check } from "../chunks/conflict";
import { all, among, each, run, type Sql, sql, tupleColumns } from "../sql";
import type { Key } from "./types";

/** Longer than any invocation runs, so none still holds a copy that it read before the mark. */
const KEPT_MS = 3_600_000;
const EXPIRED_AT_ONCE = 5000;

const tuples = (origins: Key[]): Sql => each(origins.map(({ owner, seq }) => [owner, seq]));

const marksOf = (origins: Key[]): Sql =>
  sql`SELECT m.source_id AS owner, m.request_seq AS seq FROM ${tuples(origins)} o
    CROSS JOIN erasures m ON m.source_id = o.value ->> 0 AND m.request_seq = o.value ->> 1`;

export async function markErased(db: D1Database, origins: Key[]): Promise<void> {
  await run(
    db,
    sql`INSERT INTO erasures (source_id, request_seq, created_at)
      SELECT ${tupleColumns(2)}, ${Date.now()} FROM ${tuples(origins)} WHERE true
      ON CONFLICT DO UPDATE SET created_at = excluded.created_at`,
  );
}

/** For the transaction that removes these original requests from the log. */
export const markRemoved = (sourceId: string, requests: [seq: number, id: string][]): Sql =>
  sql`INSERT OR REPLACE INTO erasures (source_id, request_seq, request_id, created_at)
    SELECT ${sourceId}, ${tupleColumns(2)}, ${Date.now()} FROM ${each(requests)}`;

/** Selects the `id` of those that have been erased. */
export const erasedIds = (ids: string[]): Sql =>
  sql`SELECT request_id AS id FROM erasures INDEXED BY erasures_request
    WHERE request_id IN ${among(ids)}`;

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

/** Only while the spool is empty, where a copy may wait. Returns whether there may be more. */
export async function expireErasureMarks(db: D1Database): Promise<boolean> {
  const { meta } = await run(
    db,
    sql`DELETE FROM erasures WHERE (source_id, request_seq) IN (
      SELECT source_id, request_seq FROM erasures WHERE created_at < ${Date.now() - KEPT_MS}
      LIMIT ${EXPIRED_AT_ONCE})`,
  );
  return meta.changes === EXPIRED_AT_ONCE;
}
