// An operation first notes the keys of what its filter matches, so that it covers exactly that,
// whatever happens later.
import type { Env } from "../env";
import { formatCursor, parseCursor } from "../history/pages";
import { MAX_SLICES, slicesOf } from "../history/scan";
import { type Selection, selectEvents, selectRequests } from "../history/selection";
import { logError } from "../log";
import type { EventFilter, RequestFilter } from "../model/history";
import { newId } from "../model/ids";
import type { BulkType, DryRun } from "../model/recovery";
import { isWaiting } from "../model/vocabulary";
import { chunksOf } from "../runtime/chunks";
import {
  addSlices,
  forgetSearchText,
  type ItemKey,
  insertOperation,
  type OperationRow,
} from "../store/bulk-operations";
import { EVENT_PART, IS_WAITING, STATUS } from "../store/facets";
import type { Alongside } from "../store/idempotency";
import { allOf, type Sql, sql } from "../store/sql";
import { seqBounds } from "../store/tally";
import { type BulkFilter, filterText, isOfEvents, skipsCovered, storedFilter } from "./bulk-filter";

export const SLICE_ITEMS: Record<BulkType, number> = {
  event_bulk_retry: 500,
  event_bulk_cancel: 500,
  request_bulk_retry: 200,
  request_bulk_erase: 100,
};
const PLAN_MS = 10_000;
/** The `seq`s of one write run this far ahead of D1's clock at most. */
const AHEAD_MS = 2;

/** Leaves out a replay if an earlier member of its family matches too. Where that is not known here, running skips it. */
function firstOfFamily({ ledger, span, search, seqs, operations }: Selection): Sql | undefined {
  if (search || seqs || operations) return undefined;
  const sameOwner = sql`kin.${ledger.owner} = t.${ledger.owner}`;
  const matches = sql`kin.seq >= ${seqBounds(span)[0]} AND kin.seq < t.seq AND +kin.facet IN (SELECT lane FROM lanes)`;
  return sql`(t.origin_seq IS NULL OR NOT (
    EXISTS (SELECT 1 FROM ${ledger.table} kin WHERE ${sameOwner} AND kin.seq = t.origin_seq AND ${matches})
    OR EXISTS (SELECT 1 FROM ${ledger.table} kin INDEXED BY ${sql`${ledger.table}_origin`}
      WHERE ${sameOwner} AND kin.origin_seq = t.origin_seq AND ${matches})))`;
}

async function select(
  db: D1Database,
  type: BulkType,
  filter: BulkFilter,
  createdAt: number,
): Promise<Selection> {
  const span = {
    from: filter.from,
    to: Math.min(filter.to ?? Number.POSITIVE_INFINITY, createdAt + AHEAD_MS),
  };
  const selection = {
    ...(await (isOfEvents(type)
      ? selectEvents(db, filter as EventFilter)
      : selectRequests(db, filter as RequestFilter))),
    span,
  };
  const narrowed = (
    facets: Sql | false,
    ...conditions: (Sql | false | undefined)[]
  ): Selection => ({
    ...selection,
    facets: allOf(selection.facets, facets),
    condition: allOf(selection.condition, ...conditions),
  });
  if (type === "event_bulk_cancel") return narrowed(IS_WAITING);
  if (type === "request_bulk_erase") return selection;
  if (type === "event_bulk_retry") {
    return narrowed(
      skipsCovered(filter as EventFilter) && sql`${EVENT_PART.covered} = 0`,
      firstOfFamily(selection),
    );
  }
  const notLetInYet = sql`(t.${STATUS} = 'accepted' OR NOT EXISTS (SELECT 1 FROM requests WHERE origin_seq = t.seq))`;
  return narrowed(false, firstOfFamily(selection), !filter.connection_ids && notLetInYet);
}

export async function dryRun(env: Env, type: BulkType, filter: BulkFilter): Promise<DryRun> {
  const result = { total_count: 0, partial: false };
  const deadline = Date.now() + PLAN_MS;
  let slices = 0;
  for await (const { keys, next } of slicesOf(env, await select(env.DB, type, filter, deadline), {
    dir: "asc",
    after: null,
  })) {
    result.total_count += keys.length;
    result.partial = next !== null;
    if (++slices >= 3 * MAX_SLICES || Date.now() > deadline) break;
  }
  return result;
}

/** Once the operation is stored it will run, so a failure of its first planning is only logged. */
export async function createOperation(
  env: Env,
  type: BulkType,
  filter: BulkFilter,
  alongside: Alongside = () => [],
): Promise<OperationRow> {
  const fields = { id: newId("bch"), type, filter: filterText(filter) };
  const row = await insertOperation(env.DB, fields, alongside);
  return plan(env, row).catch((error) => {
    logError("bulk.interrupted", error, { operation_id: row.id });
    return row;
  });
}

/** Takes planning further, oldest first, and starts the operation once it is complete. Safe to run twice at once. */
export async function plan(env: Env, operation: OperationRow): Promise<OperationRow> {
  const { type, created_at } = operation;
  const filter = storedFilter(operation);
  const sought = filter.q ?? filter.search_term;
  if (type === "request_bulk_erase" && sought) await forgetSearchText(env.DB, sought);
  const selection = await select(env.DB, type, filter, created_at);
  if (
    operation.plan_cursor !== null &&
    isOfEvents(type) &&
    (filter as EventFilter).status?.every((status) => !isWaiting(status))
  ) {
    // Planning is being resumed, and what has finished only since did not match.
    selection.condition = allOf(selection.condition, sql`t.stamp < ${(created_at + 1) * 1000}`);
  }
  const deadline = Date.now() + PLAN_MS;
  let [row, slices] = [operation, 0];
  for await (const { keys, next } of slicesOf(env, selection, {
    dir: "asc",
    after: parseCursor(row.plan_cursor),
  })) {
    const items = keys.map(({ owner, seq }): ItemKey => [owner, seq]);
    const cursor = next && formatCursor(next);
    const updated = await addSlices(env.DB, row, chunksOf(items, SLICE_ITEMS[type]), cursor);
    row = updated ?? row;
    if (!updated || ++slices >= MAX_SLICES / 2 || Date.now() > deadline) break;
  }
  return row;
}
