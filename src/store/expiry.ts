import { expireAlerts } from "./alerts";
import { expireOperations } from "./bulk-operations";
import { expireIdempotencyKeys } from "./idempotency";
import { batch, sql } from "./sql";

/** Removes the rows that are not records, once they have outlived their use. */
export async function expireSmallRows(db: D1Database, retentionMs: number): Promise<void> {
  const now = Date.now();
  const cutoff = Math.floor(now - retentionMs);
  await batch(db, [
    sql`DELETE FROM nonces WHERE (source_id, nonce) IN (
      SELECT source_id, nonce FROM nonces WHERE seen_at < ${cutoff} LIMIT 5000)`,
    expireOperations(cutoff),
    expireAlerts(cutoff),
    expireIdempotencyKeys(now),
  ]);
}
