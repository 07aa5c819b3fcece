// Bulk operations as the API shows them.
import { isoTime, isoTimeOrNull, type Page, type PageInput, pageOf } from "../model/common";
import { BULK_TYPES, type BulkOperation, type BulkSubject, shownFilter } from "../model/recovery";
import { notFound, Refusal } from "../model/refusal";
import {
  finishOperation,
  type OperationRow,
  readOperation,
  readOperations,
} from "../store/bulk-operations";

export function operationRecord(row: OperationRow): BulkOperation {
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
    cancelable: isActive,
    created_at: isoTime(row.created_at),
    started_at: isoTimeOrNull(row.started_at),
    finished_at: isoTimeOrNull(row.finished_at),
  };
}

export async function findOperation(
  db: D1Database,
  subject: BulkSubject,
  id: string,
): Promise<BulkOperation> {
  const row = await readOperation(db, id);
  if (!row || !BULK_TYPES[subject].some((type) => type === row.type))
    throw notFound("bulk operation", id);
  return operationRecord(row);
}

export async function listOperations(
  db: D1Database,
  subject: BulkSubject,
  page: PageInput & { bucket: string },
): Promise<Page<BulkOperation>> {
  const ongoing = page.bucket === "all" ? undefined : page.bucket === "ongoing";
  const { rows, next } = await readOperations(db, { types: BULK_TYPES[subject], ongoing }, page);
  return pageOf(rows.map(operationRecord), next, page);
}

export async function cancelOperation(
  db: D1Database,
  subject: BulkSubject,
  id: string,
): Promise<BulkOperation> {
  await findOperation(db, subject, id);
  const row = await finishOperation(db, id, "CANCELLED");
  if (!row)
    throw new Refusal(409, "operation_finished", "The bulk operation has finished already.");
  return operationRecord(row);
}
