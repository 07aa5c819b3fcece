// No transaction spans D1 and R2. So an object that loses its row is noted here in the same
// transaction, and a new object is noted here before it is written, until it has its row.
import { among, CLOCK, each, run, type Sql, sql } from "../sql";
import { check } from "./conflict";

/** Longer than any invocation that could still store the object's row. */
const UNCLAIMED_MS = 20 * 60_000;

export interface PendingDelete {
  key: string;
  /** The search index's document that goes with it. */
  document?: number | null;
}

export const deleteSoon = (objects: PendingDelete[]): Sql =>
  sql`INSERT OR REPLACE INTO pending_deletes (key, due_at, document)
    SELECT value ->> 'key', 0, value ->> 'document' FROM ${each(objects)}`;

export async function deleteUnlessKept(db: D1Database, keys: string[]): Promise<void> {
  await run(
    db,
    sql`INSERT INTO pending_deletes (key, due_at)
      SELECT value, ${CLOCK} / 1000 + ${UNCLAIMED_MS} FROM ${each(keys)}`,
  );
}

/** For the transaction that gives new objects their rows. */
export const keep = (keys: string[]): Sql[] => [
  check(sql`(SELECT count(*) FROM pending_deletes
    WHERE key IN ${among(keys)} AND due_at > ${CLOCK} / 1000) = ${keys.length}`),
  sql`DELETE FROM pending_deletes WHERE key IN ${among(keys)}`,
];
