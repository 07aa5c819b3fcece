// An operation first notes the keys of what its filter matches, so that it covers exactly that,
// whatever happens later.
import type { Env } from "../env";
import { formatCursor, parseCursor } from "../history/pages";
import { MAX_SLICES } from "../history/scan";
import { logError } from "../log";
import { type BulkType, type DryRun, SEARCH_KEYS } from "../model/schemas/recovery";
import { newId } from "../model/syntax/ids";
import { splitByWeight } from "../runtime/split";
import {
  addSlices,
  forgetSearchText,
  type ItemKey,
  insertOperation,
  type OperationRow,
} from "../store/bulk-operations";
import { isConverting } from "../store/format1/convert";
import type { Alongside } from "../store/idempotency";
import { originOf } from "../store/records/types";
import { type BulkFilter, filterText, storedFilter, withdrawnBy } from "./bulk-filter";
import { BULK_KINDS } from "./bulk-kinds";

export interface BulkOrder {
  type: BulkType;
  filter: BulkFilter;
  newDeliveryId?: boolean;
}

const PLAN_MS = 10_000;
/** The `seq`s of one write run this far ahead of D1's clock at most. */
const AHEAD_MS = 2;

export async function dryRun(env: Env, { type, filter }: BulkOrder): Promise<DryRun> {
  const result = { total_count: 0, partial: false };
  const deadline = Date.now() + PLAN_MS;
  let slices = 0;
  for await (const { keys, next } of BULK_KINDS[type].find(env, { filter, after: null })) {
    result.total_count += keys.length;
    result.partial = next !== null;
    if (++slices >= MAX_SLICES || Date.now() > deadline) break;
  }
  return { ...result, partial: result.partial || (await isConverting(env.DB)) };
}

/** Once the operation is stored it will run, so a failure of its first planning is only logged. */
export async function createOperation(
  env: Env,
  { type, filter, newDeliveryId = false }: BulkOrder,
  alongside: Alongside = () => [],
): Promise<OperationRow> {
  const fields = { type, filter: filterText(filter), new_delivery_id: Number(newDeliveryId) };
  const row = await insertOperation(env.DB, { id: newId("bch"), ...fields }, alongside);
  try {
    return (await isConverting(env.DB)) ? row : await plan(env, row);
  } catch (error) {
    logError("bulk.interrupted", error, { operation_id: row.id });
    return row;
  }
}

/** Takes planning further, oldest first, and starts the operation at its end. Safe to run twice. */
export async function plan(env: Env, operation: OperationRow): Promise<OperationRow> {
  const { type, created_at, plan_cursor } = operation;
  const given = storedFilter(operation);
  if (type === "request_bulk_erase") {
    for (const [key, text] of Object.entries(given))
      if (SEARCH_KEYS.includes(key) && typeof text === "string")
        await forgetSearchText(env.DB, text);
  }
  const to = Math.min(given.to ?? Number.POSITIVE_INFINITY, created_at + AHEAD_MS);
  const isWithdrawal = withdrawnBy(operation) !== undefined;
  const { find, sliceItems } = BULK_KINDS[type];
  const found = find(env, {
    filter: isWithdrawal ? given : { ...given, to },
    after: parseCursor(plan_cursor),
    matchedAt: plan_cursor === null ? undefined : created_at,
  });
  const deadline = Date.now() + PLAN_MS;
  let [row, slices] = [operation, 0];
  for await (const { keys, next } of found) {
    const items = keys.map((key): ItemKey => [key.owner, key.seq, originOf(key)]);
    const cursor = next && formatCursor(next);
    const updated = await addSlices(env.DB, row, splitByWeight(items, sliceItems), cursor);
    row = updated ?? row;
    if (!updated || ++slices >= MAX_SLICES / 2 || Date.now() > deadline) break;
  }
  return row;
}
