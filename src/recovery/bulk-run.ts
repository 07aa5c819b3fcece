import type { Env } from "../env";
import { logEvent } from "../log";
import { giveWay } from "../runtime/waiting";
import { batch, first, rowsOf, run, sql } from "../store/sql";
import { isOfEvents, plan } from "./bulk-plan";
import { awaitRouting, STEPS } from "./bulk-steps";
import { type OperationRow, readOperation } from "./bulk-store";

const SHIFT_MS = 2000;
/** A slice of events takes a handful of D1 calls; one of requests can take hundreds. */
const SLICES_PER_SHIFT = { events: 16, requests: 2 };

/** Returns the operation as it now is, or null if it was cancelled or someone else did the slice. */
async function runSlice(env: Env, operation: OperationRow): Promise<OperationRow | null> {
  const { id, type, done_slices } = operation;
  const thisSlice = sql`operation_id = ${id} AND number = ${done_slices}`;
  const slice = await first<{ items: string }>(
    env.DB,
    sql`SELECT items FROM bulk_slices WHERE ${thisSlice}`,
  );
  if (!slice) return null;
  const keys = (JSON.parse(slice.items) as [string, number][]).map(([owner, seq]) => ({
    owner,
    seq,
  }));
  const unchanged = sql`id = ${id} AND status = 'RUNNING' AND done_slices = ${done_slices}`;
  const result = await STEPS[type](
    env,
    operation,
    keys,
    sql`EXISTS (SELECT 1 FROM bulk_operations WHERE ${unchanged})`,
  );
  const { writes = [], done, failed, failure = null, connectionIds = [] } = result;
  const results = await batch(env.DB, [
    ...writes,
    sql`DELETE FROM bulk_slices WHERE ${thisSlice}`,
    sql`UPDATE bulk_operations SET done_slices = done_slices + 1, done_count = done_count + counted.done,
        failed_count = failed_count + ${failed}, total_count = total_count - (${keys.length - failed} - counted.done),
        failure_message = coalesce(${failure}, failure_message), advanced_at = ${Date.now()}
      FROM (SELECT ${done} AS done) counted WHERE ${unchanged} RETURNING *`,
  ]);
  await awaitRouting(env, connectionIds);
  return rowsOf<OperationRow>(results.at(-1))[0] ?? null;
}

/** Works on an operation for a while, and leaves a ticket if there is more. If that is lost, upkeep goes on with it. */
export async function runOperation(env: Env, id: string): Promise<void> {
  let operation = await readOperation(env.DB, id);
  if (!operation || operation.finished_at !== null) return;
  if (operation.status === "PLANNED") await plan(env, operation);
  else {
    const deadline = Date.now() + SHIFT_MS;
    let left = SLICES_PER_SHIFT[isOfEvents(operation.type) ? "events" : "requests"];
    while (
      operation.done_slices < operation.planned_slices &&
      left-- > 0 &&
      Date.now() < deadline
    ) {
      operation = await runSlice(env, operation);
      if (!operation) return;
      await giveWay();
    }
    if (operation.done_slices === operation.planned_slices) {
      await run(
        env.DB,
        sql`UPDATE bulk_operations SET status = 'COMPLETED', finished_at = ${Date.now()} WHERE id = ${id} AND status = 'RUNNING'`,
      );
      return logEvent("bulk.completed", {
        operation_id: id,
        done: operation.done_count,
        failed: operation.failed_count,
      });
    }
  }
  await env.WORK.send({ type: "bulk", operationId: id });
}
