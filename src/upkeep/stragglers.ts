// Finds work that nothing is driving: a wake-up, an alarm or a ticket was lost.
import { connectionObject, destinationObject, type Env } from "../env";
import { runOperation } from "../recovery/bulk-run";
import { mapInParallel, within } from "../runtime/waiting";
import { ACCEPTED_FACETS } from "../store/facets";
import { all, CLOCK, first, sql } from "../store/sql";

/** Anything younger is probably on its way. */
const OVERDUE_MS = 2000;
const BULK_OVERDUE_MS = 5000;
const CALL_TIMEOUT_MS = 10_000;

/** For a connection `c`: the first request that has no event in D1 yet, or NULL. */
export const FIRST_UNROUTED = sql`(SELECT min(seq) FROM requests INDEXED BY requests_lane
  WHERE source_id = c.source_id AND facet IN ${ACCEPTED_FACETS} AND seq > c.routed_seq
    AND seq <= iif(coalesce(c.disabled_at, c.deleted_at) IS NULL, 9e15, c.changed_seq))`;

export async function wakeTrailing(env: Env): Promise<void> {
  const overdue = sql`${CLOCK} - ${OVERDUE_MS * 1000}`;
  const connections = await all<{ id: string; destination_id: string }>(
    env.DB,
    sql`SELECT id, destination_id FROM connections c WHERE ${FIRST_UNROUTED} < ${overdue} OR (
        SELECT min(seq) FROM events INDEXED BY events_lane WHERE connection_id = c.id AND seq > c.replayed_seq AND seq % 2 = 1
          AND facet IN ('["QUEUED",null,null,"single",null,0]', '["QUEUED",null,null,"bulk",null,0]')) < ${overdue}`,
  );
  await mapInParallel(connections, async ({ id, destination_id }) => {
    await within(CALL_TIMEOUT_MS, connectionObject(env, id).wake());
    await within(CALL_TIMEOUT_MS, destinationObject(env, destination_id).status());
  });
}

export async function resumeBulkOperation(env: Env): Promise<void> {
  const now = Date.now();
  const stalled = sql`SELECT id FROM bulk_operations WHERE finished_at IS NULL AND advanced_at < ${now - BULK_OVERDUE_MS}
    ORDER BY advanced_at LIMIT 1`;
  // Noting the try sends an operation that keeps failing to the back.
  const row = await first<{ id: string }>(
    env.DB,
    sql`UPDATE bulk_operations SET advanced_at = ${now} WHERE id = (${stalled}) RETURNING id`,
  );
  if (row) await runOperation(env, row.id);
}
