// A bulk operation is one row, and the keys that it covers are rows of `bulk_slices`. Planning adds
// slices, and running uses them up from the front. Every write is conditional on the state that
// its caller read, and only the invocation that claimed an operation last may take a step. So no
// item is counted twice, or replayed by one invocation while another counts it as failed.
import type { PageInput } from "../model/schemas/common";
import {
  type BulkType,
  ERASED_TEXT,
  type FailedItem,
  MAX_FAILED_ITEMS,
  SEARCH_KEYS,
} from "../model/schemas/recovery";
import { check } from "./chunks/conflict";
import type { Alongside } from "./idempotency";
import { type Rows, readPage } from "./keyset";
import type { bulkOperations } from "./schema";
import {
  all,
  allOf,
  among,
  batch,
  CLOCK,
  each,
  first,
  raw,
  rowsOf,
  run,
  type Sql,
  sql,
} from "./sql";

export type OperationRow = typeof bulkOperations.$inferSelect;

/** A record's source or connection, its `seq`, and its original request's. */
export type ItemKey = [owner: string, seq: number, origin_seq?: number];

const SEARCH_PATHS = SEARCH_KEYS.map((key) => `'$.${key}', '${ERASED_TEXT}'`);
const WITHOUT_SEARCH = raw(`json_replace(filter, ${SEARCH_PATHS.join(", ")})`);
/** An erasure needs its search text only while it is being planned. */
const FILTER_ONCE_PLANNED = sql`iif(type = 'request_bulk_erase', ${WITHOUT_SEARCH}, filter)`;

export const readOperation = (db: D1Database, id: string): Promise<OperationRow | null> =>
  first(db, sql`SELECT * FROM bulk_operations WHERE id = ${id}`);

export const readOperations = (
  db: D1Database,
  { types, ongoing }: { types: readonly BulkType[]; ongoing?: boolean },
  page: PageInput,
): Promise<Rows<OperationRow>> => {
  const where = allOf(
    sql`type IN ${among(types)}`,
    ongoing !== undefined && sql`(finished_at IS NULL) = ${Number(ongoing)}`,
  );
  return readPage(db, { table: "bulk_operations", where }, page);
};

export type NewOperation = Pick<OperationRow, "id" | "type" | "filter" | "new_delivery_id">;

export async function insertOperation(
  db: D1Database,
  { id, type, filter, new_delivery_id }: NewOperation,
  alongside: Alongside,
): Promise<OperationRow> {
  const [inserted] = await batch(db, [
    sql`INSERT INTO bulk_operations
        (id, type, status, filter, new_delivery_id, created_at, advanced_at)
      VALUES (${id}, ${type}, 'PLANNED', ${filter}, ${new_delivery_id},
        ${CLOCK} / 1000, ${Date.now()}) RETURNING *`,
    ...alongside({ id }),
  ]);
  return rowsOf<OperationRow>(inserted)[0] as OperationRow;
}

/** A null `cursor` ends planning. Returns null if the operation is no longer as it was read. */
export async function addSlices(
  db: D1Database,
  { id, plan_cursor }: OperationRow,
  slices: ItemKey[][],
  cursor: string | null,
): Promise<OperationRow | null> {
  const unchanged = sql`id = ${id} AND status = 'PLANNED' AND plan_cursor IS ${plan_cursor}`;
  const now = Date.now();
  const started = sql`, status = 'RUNNING', started_at = ${now}, filter = ${FILTER_ONCE_PLANNED}`;
  const [, update] = await batch(db, [
    sql`INSERT INTO bulk_slices (operation_id, number, items)
      SELECT o.id, o.planned_slices + slice.key, slice.value
      FROM (SELECT id, planned_slices FROM bulk_operations WHERE ${unchanged}) o,
        ${each(slices)} slice`,
    sql`UPDATE bulk_operations SET planned_slices = planned_slices + ${slices.length},
        total_count = total_count + ${slices.flat().length}, plan_cursor = ${cursor},
        ${advance()}, stalls = 0, last_error = NULL ${cursor === null ? started : raw("")}
      WHERE ${unchanged} RETURNING *`,
  ]);
  return rowsOf<OperationRow>(update)[0] ?? null;
}

/** Takes text that is being erased out of the other operations that searched for it. */
export async function forgetSearchText(db: D1Database, text: string): Promise<void> {
  await run(
    db,
    sql`UPDATE bulk_operations SET filter = ${WITHOUT_SEARCH} WHERE status != 'PLANNED' AND EXISTS (
      SELECT 1 FROM json_each(filter) part
      WHERE part.key IN ${among(SEARCH_KEYS)} AND instr(lower(part.value), lower(${text})))`,
  );
}

/** `advanced_at` rises with every claim and step, so it also tells whose turn it is. */
const advance = (): Sql => sql`advanced_at = max(${Date.now()}, advanced_at + 1)`;

/** Ends the turn of any other invocation. Null unless the operation is running. */
export const claimOperation = (db: D1Database, id: string): Promise<OperationRow | null> =>
  first(
    db,
    sql`UPDATE bulk_operations SET ${advance()} WHERE id = ${id} AND status = 'RUNNING'
      RETURNING *`,
  );

const atSameStep = ({ id, advanced_at }: OperationRow): Sql =>
  sql`id = ${id} AND status = 'RUNNING' AND advanced_at = ${advanced_at}`;

/** A condition: the operation has not been cancelled, claimed or advanced since it was read. */
const isCurrent = (operation: OperationRow): Sql =>
  sql`EXISTS (SELECT 1 FROM bulk_operations WHERE ${atSameStep(operation)})`;

/** For the transaction that makes its replays. */
export const checkCurrent = (operation: OperationRow): Sql => check(isCurrent(operation));

const frontSlice = (operation: OperationRow): Sql =>
  sql`operation_id = ${operation.id} AND number = ${operation.done_slices}
    AND ${isCurrent(operation)}`;

/** What is left of the first slice; null if the operation is no longer as it was read. */
export async function nextItems(
  db: D1Database,
  operation: OperationRow,
): Promise<ItemKey[] | null> {
  const query = sql`SELECT items FROM bulk_slices WHERE ${frontSlice(operation)}`;
  return JSON.parse((await first<{ items: string }>(db, query))?.items ?? "null");
}

export interface StepResult {
  /** Items that are neither done nor failed were skipped, and leave the total. */
  done: number;
  failures: FailedItem[];
}

/** Counts `taken` items and leaves `rest` in the slice. Null if another invocation did so first. */
export async function commitStep(
  db: D1Database,
  operation: OperationRow,
  { taken, rest, stalls }: { taken: number; rest: ItemKey[]; stalls: number },
  { done, failures }: StepResult,
): Promise<OperationRow | null> {
  const named = [...JSON.parse(operation.failed_items), ...failures].slice(0, MAX_FAILED_ITEMS);
  const results = await batch(db, [
    rest.length > 0
      ? sql`UPDATE bulk_slices SET items = ${JSON.stringify(rest)} WHERE ${frontSlice(operation)}`
      : sql`DELETE FROM bulk_slices WHERE ${frontSlice(operation)}`,
    sql`UPDATE bulk_operations SET done_slices = done_slices + ${Number(rest.length === 0)},
        done_count = done_count + ${done}, failed_count = failed_count + ${failures.length},
        total_count = total_count - ${taken - failures.length - done},
        failure_message = coalesce(${failures.at(-1)?.message ?? null}, failure_message),
        failed_items = ${JSON.stringify(named)}, ${advance()},
        stalls = ${stalls}, last_error = NULL
      WHERE ${atSameStep(operation)} RETURNING *`,
  ]);
  return rowsOf<OperationRow>(results.at(-1))[0] ?? null;
}

/** Null if it had finished already. */
export async function finishOperation(
  db: D1Database,
  id: string,
  status: "COMPLETED" | "FAILED" | "CANCELLED",
  cause: string | null = null,
  following: Sql[] = [],
): Promise<OperationRow | null> {
  const [update] = await batch(db, [
    sql`UPDATE bulk_operations SET status = ${status}, finished_at = ${Date.now()},
        failure_message = coalesce(${cause}, failure_message), last_error = NULL,
        filter = ${FILTER_ONCE_PLANNED}
      WHERE id = ${id} AND finished_at IS NULL RETURNING *`,
    ...following,
    sql`DELETE FROM bulk_slices WHERE operation_id = ${id}`,
  ]);
  return rowsOf<OperationRow>(update)[0] ?? null;
}

/** Has an operation that has run through look for items again, when upkeep next takes it up. */
export async function planAgain(db: D1Database, operation: OperationRow): Promise<void> {
  await run(db, sql`UPDATE bulk_operations SET status = 'PLANNED' WHERE ${atSameStep(operation)}`);
}

/** For the transaction that starts to withdraw its replays. */
export const markWithdrawn = (id: string): Sql =>
  sql`UPDATE bulk_operations SET status = 'CANCELLED' WHERE id = ${id} AND status = 'COMPLETED'`;

/** For the transaction of a restore or a rebuild. */
export const cancelAllOperations = (now: number): Sql[] => [
  sql`UPDATE bulk_operations SET status = 'CANCELLED', finished_at = ${now},
    filter = ${FILTER_ONCE_PLANNED} WHERE finished_at IS NULL`,
  sql`DELETE FROM bulk_slices`,
];

export async function noteError(db: D1Database, id: string, cause: string): Promise<void> {
  await run(
    db,
    sql`UPDATE bulk_operations SET last_error = ${cause} WHERE id = ${id} AND finished_at IS NULL`,
  );
}

/**
 * Counts a stall against the operation that has stood still longest, and returns its id. It is
 * counted before the next try, so that a try that ends its isolate counts too. The patience
 * doubles with each stall, four times at most.
 */
export async function takeStalled(db: D1Database, patienceMs: number): Promise<string | null> {
  const now = Date.now();
  const row = await first<{ id: string }>(
    db,
    sql`UPDATE bulk_operations SET ${advance()}, stalls = stalls + 1 WHERE id = (
      SELECT id FROM bulk_operations
      WHERE finished_at IS NULL AND advanced_at < ${now} - (${patienceMs} << min(stalls, 4))
      ORDER BY advanced_at LIMIT 1) RETURNING id`,
  );
  return row?.id ?? null;
}

export const unfinishedOperations = (db: D1Database): Promise<OperationRow[]> =>
  all(
    db,
    sql`SELECT * FROM bulk_operations WHERE finished_at IS NULL ORDER BY created_at LIMIT 100`,
  );

/** Those that gave up, or left items undone. Coming too late to cancel is no failure. */
export const operationsFailedSince = (db: D1Database, since: number): Promise<OperationRow[]> =>
  all(
    db,
    sql`SELECT * FROM bulk_operations WHERE finished_at >= ${since} AND (status = 'FAILED'
      OR (status = 'COMPLETED' AND failed_count > 0
        AND type NOT IN ('event_bulk_cancel', 'event_bulk_dismiss'))) LIMIT 100`,
  );

export const expireOperations = (before: number): Sql =>
  sql`DELETE FROM bulk_operations WHERE finished_at < ${before}`;
