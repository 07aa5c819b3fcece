// Bulk operations as the API shows them.
import type { Env } from "../env";
import { notFound, Refusal } from "../model/refusal";
import type { NewAuditEntry } from "../model/schemas/audit";
import { isoTime, isoTimeOrNull, type Page, type PageInput, pageOf } from "../model/schemas/common";
import {
  BULK_TYPES,
  type BulkOperation,
  type BulkSubject,
  makesReplays,
  shownFilter,
} from "../model/schemas/recovery";
import {
  finishOperation,
  markWithdrawn,
  type OperationRow,
  readOperation,
  readOperations,
} from "../store/bulk-operations";
import { logIfChanged, logMade } from "../store/settings/audit";
import { type BulkOrder, createOperation } from "./bulk-plan";
import { anyReplayWaits, type ReplayCounts, replayCounts, replaysOfStopped } from "./replay-counts";

function recordOf(row: OperationRow, replays: ReplayCounts | undefined): BulkOperation {
  const isActive = row.finished_at === null;
  return {
    id: row.id,
    type: row.type,
    status: row.status,
    filter: shownFilter(row.type, row.filter),
    total_count: row.total_count,
    queued_count: isActive ? row.total_count - row.done_count - row.failed_count : 0,
    done_count: row.done_count,
    failed_count: row.failed_count,
    failure_message: row.last_error ?? row.failure_message,
    failed_items: JSON.parse(row.failed_items),
    delivered_count: replays?.delivered ?? null,
    waiting_count: replays?.waiting ?? null,
    undelivered_count: replays?.undelivered ?? null,
    new_delivery_id: Boolean(row.new_delivery_id),
    cancelable: isActive || Boolean(replays?.waiting),
    created_at: isoTime(row.created_at),
    started_at: isoTimeOrNull(row.started_at),
    finished_at: isoTimeOrNull(row.finished_at),
  };
}

async function operationRecords(env: Env, rows: OperationRow[]): Promise<BulkOperation[]> {
  const counts = await replayCounts(env, rows);
  const made = await replaysOfStopped(env, rows);
  return rows.map((row) => {
    const done_count = Math.max(row.done_count, made.get(row.id) ?? 0);
    return recordOf({ ...row, done_count }, counts.get(row.id));
  });
}

/** For one that has yet to run. */
export const newOperationRecord = (row: OperationRow): BulkOperation =>
  recordOf(row, makesReplays(row.type) ? { delivered: 0, waiting: 0, undelivered: 0 } : undefined);

async function requireOperation(
  db: D1Database,
  subject: BulkSubject,
  id: string,
): Promise<OperationRow> {
  const row = await readOperation(db, id);
  if (row && BULK_TYPES[subject].some((type) => type === row.type)) return row;
  throw notFound("bulk operation", id);
}

export async function findOperation(
  env: Env,
  subject: BulkSubject,
  id: string,
): Promise<BulkOperation> {
  const [record] = await operationRecords(env, [await requireOperation(env.DB, subject, id)]);
  return record as BulkOperation;
}

export async function listOperations(
  env: Env,
  subject: BulkSubject,
  page: PageInput & { bucket: string },
): Promise<Page<BulkOperation>> {
  const ongoing = page.bucket === "all" ? undefined : page.bucket === "ongoing";
  const { rows, next } = await readOperations(
    env.DB,
    { types: BULK_TYPES[subject], ongoing },
    page,
  );
  return pageOf(await operationRecords(env, rows), next, page);
}

/** Stops further items. If replays wait, returns the new operation that is to withdraw them. */
export async function cancelOperation(
  env: Env,
  subject: BulkSubject,
  id: string,
  entry: NewAuditEntry,
): Promise<OperationRow | null> {
  await requireOperation(env.DB, subject, id);
  const wasActive =
    (await finishOperation(env.DB, id, "CANCELLED", null, [logIfChanged(entry)])) !== null;
  if (await anyReplayWaits(env, [id])) {
    const withdrawal = {
      type: "event_bulk_cancel",
      filter: { batch_operation_id: [id] },
    } satisfies BulkOrder;
    return createOperation(env, withdrawal, () => [
      markWithdrawn(id),
      ...(wasActive ? [] : [logMade(entry)]),
    ]);
  }
  if (wasActive) return null;
  throw new Refusal(
    409,
    "operation_finished",
    "The bulk operation has finished, and no replay waits.",
  );
}
