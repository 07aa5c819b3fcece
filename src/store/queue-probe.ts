// How `fasthook doctor` learns that a Queue message arrived: the consumer notes its time of
// sending. The note only grows, so a late or repeated message is harmless.
import { first, run, sql } from "./sql";

export async function noteProbe(db: D1Database, sentAt: number): Promise<void> {
  const note = JSON.stringify({ sentAt, receivedAt: Date.now() });
  await run(
    db,
    sql`INSERT INTO state (key, value) VALUES ('queue_probe', ${note})
      ON CONFLICT DO UPDATE SET value = excluded.value WHERE value ->> 'sentAt' < ${sentAt}`,
  );
}

/** How long the message of `sentAt`, or a later one, took to reach a consumer. Null until then. */
export async function probeDelay(db: D1Database, sentAt: number): Promise<number | null> {
  const note = await first<{ delay: number }>(
    db,
    sql`SELECT max(0, (value ->> 'receivedAt') - (value ->> 'sentAt')) AS delay FROM state
      WHERE key = 'queue_probe' AND value ->> 'sentAt' >= ${sentAt}`,
  );
  return note?.delay ?? null;
}
