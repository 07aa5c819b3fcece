import { pageOfTable } from "../history/pages";
import { isoTime, isoTimeOrNull, type Page, type PageInput } from "../model/common";
import { BULK_TYPES, type BulkOperation, type BulkSubject } from "../model/recovery";
import { notFound, Refusal } from "../model/refusal";
import type { bulkOperations } from "../store/schema";
import { among, batch, first, raw, rowsOf, sql } from "../store/sql";

export type OperationRow = typeof bulkOperations.$inferSelect;

export function operationRecord(row: OperationRow): BulkOperation {
  const isActive = row.finished_at === null;
  return {
    id: row.id,
    type: row.type,
    status: row.status,
    filter: JSON.parse(row.filter),
    total_count: row.total_count,
    queued_count: isActive ? row.total_count - row.done_count - row.failed_count : 0,
    done_count: row.done_count,
    failed_count: row.failed_count,
    failure_message: row.failure_message,
    cancelable: isActive,
    created_at: isoTime(row.created_at),
    started_at: isoTimeOrNull(row.started_at),
    finished_at: isoTimeOrNull(row.finished_at),
  };
}

export const readOperation = (db: D1Database, id: string): Promise<OperationRow | null> =>
  first(db, sql`SELECT * FROM bulk_operations WHERE id = ${id}`);

export async function findOperation(
  db: D1Database,
  subject: BulkSubject,
  id: string,
): Promise<BulkOperation> {
  const row = await readOperation(db, id);
  if (!row || !(BULK_TYPES[subject] as readonly string[]).includes(row.type))
    throw notFound("bulk operation", id);
  return operationRecord(row);
}

export const listOperations = (
  db: D1Database,
  subject: BulkSubject,
  page: PageInput & { bucket: string },
): Promise<Page<BulkOperation>> =>
  pageOfTable(db, { table: "bulk_operations", time: "created_at", record: operationRecord }, page, [
    sql`type IN ${among(BULK_TYPES[subject])}`,
    page.bucket !== "all" && raw(`finished_at IS ${page.bucket === "ongoing" ? "" : "NOT"} NULL`),
  ]);

export async function cancelOperation(
  db: D1Database,
  subject: BulkSubject,
  id: string,
): Promise<BulkOperation> {
  await findOperation(db, subject, id);
  const [update] = await batch(db, [
    sql`UPDATE bulk_operations SET status = 'CANCELLED', finished_at = ${Date.now()} WHERE id = ${id} AND finished_at IS NULL RETURNING *`,
    sql`DELETE FROM bulk_slices WHERE operation_id = ${id}`,
  ]);
  const [row] = rowsOf<OperationRow>(update);
  if (!row)
    throw new Refusal(409, "operation_finished", "The bulk operation has finished already.");
  return operationRecord(row);
}
