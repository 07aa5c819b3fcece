// An operation first notes the keys of what its filter matches, so that it covers exactly that, whatever happens later.
import type { z } from "zod";
import type { Env } from "../env";
import { formatCursor, parseCursor } from "../history/pages";
import { MAX_SLICES, slicesOf } from "../history/scan";
import { type Selection, selectEvents, selectRequests } from "../history/selection";
import { isoTime } from "../model/common";
import {
  type EventFilter,
  eventFilterSchema,
  type RequestFilter,
  requestFilterSchema,
} from "../model/history";
import { newId } from "../model/ids";
import { invalidInput } from "../model/issues";
import type { BulkType, DryRun, eventBulkInput, requestBulkInput } from "../model/recovery";
import { isWaiting } from "../model/vocabulary";
import { chunksOf } from "../runtime/chunks";
import { EVENT_PART, IS_WAITING, STATUS } from "../store/facets";
import { allOf, batch, CLOCK, each, first, rowsOf, type Sql, sql } from "../store/sql";
import { seqBounds } from "../store/tally";
import type { OperationRow } from "./bulk-store";
import { checkConnectionIds } from "./request-replay";

export type BulkFilter = (EventFilter | RequestFilter) & { connection_ids?: string[] };
export type BulkInput = z.output<typeof eventBulkInput> | z.output<typeof requestBulkInput>;

const SLICE_ITEMS: Record<BulkType, number> = {
  event_bulk_retry: 500,
  event_bulk_cancel: 500,
  request_bulk_retry: 200,
  request_bulk_erase: 100,
};
const PLAN_MS = 10_000;
/** The `seq`s of one write run this far ahead of D1's clock at most. */
const AHEAD_MS = 2;

export const isOfEvents = (type: BulkType): boolean => type.startsWith("event");

/** The filter of either body shape. An empty one never means everything. */
export async function filterOf(
  db: D1Database,
  { type: _type, dry_run: _dryRun, filter: nested, ...flat }: BulkInput,
): Promise<BulkFilter> {
  const twice = Object.keys(flat).find((key) => nested && key in nested);
  if (twice) throw invalidInput(twice, "is given both in filter and beside it; keep one");
  const filter = { ...flat, ...nested } as BulkFilter;
  if (Object.keys(filter).every((key) => key === "connection_ids")) {
    throw invalidInput("filter", "is empty; give at least one of from, to, status, an id or q");
  }
  await checkConnectionIds(db, filter.connection_ids);
  return filter;
}

export function storedFilter({ type, filter }: OperationRow): BulkFilter {
  const { connection_ids, ...rest } = JSON.parse(filter);
  return {
    ...(isOfEvents(type) ? eventFilterSchema : requestFilterSchema).parse(rest),
    connection_ids,
  };
}

/** Whether the operation is about failures, and so leaves alone those that a replay has dealt with. */
export const skipsCovered = ({
  status,
  unresolved,
  error_code,
  response_status,
}: EventFilter): boolean =>
  Boolean(status?.includes("FAILED") || unresolved || error_code || response_status);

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

export async function createOperation(
  env: Env,
  type: BulkType,
  filter: BulkFilter,
): Promise<OperationRow> {
  const { from, to } = filter;
  const resolved = {
    ...filter,
    from: from === undefined ? from : isoTime(from),
    to: to === undefined ? to : isoTime(to),
  };
  const row = await first<OperationRow>(
    env.DB,
    sql`INSERT INTO bulk_operations (id, type, status, filter, created_at, advanced_at)
      VALUES (${newId("bch")}, ${type}, 'PLANNED', ${JSON.stringify(resolved)}, ${CLOCK} / 1000, ${Date.now()}) RETURNING *`,
  );
  return plan(env, row as OperationRow);
}

/** Takes planning further, oldest first, and starts the operation once it is complete. Safe to run twice at once. */
export async function plan(env: Env, operation: OperationRow): Promise<OperationRow> {
  const { id, type, created_at } = operation;
  const filter = storedFilter(operation);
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
    const runs = chunksOf(
      keys.map(({ owner, seq }) => [owner, seq]),
      SLICE_ITEMS[type],
    );
    const unchanged = sql`id = ${id} AND status = 'PLANNED' AND plan_cursor IS ${row.plan_cursor}`;
    const now = Date.now();
    const [, update] = await batch(env.DB, [
      sql`INSERT INTO bulk_slices (operation_id, number, items) SELECT o.id, o.planned_slices + run.key, run.value
        FROM (SELECT id, planned_slices FROM bulk_operations WHERE ${unchanged}) o, ${each(runs)} run`,
      sql`UPDATE bulk_operations SET planned_slices = planned_slices + ${runs.length}, total_count = total_count + ${keys.length},
          plan_cursor = ${next && formatCursor(next)}, status = ${next ? "PLANNED" : "RUNNING"},
          started_at = ${next ? null : now}, advanced_at = ${now}
        WHERE ${unchanged} RETURNING *`,
    ]);
    const [updated] = rowsOf<OperationRow>(update);
    row = updated ?? row;
    if (!updated || ++slices >= MAX_SLICES / 2 || now > deadline) break;
  }
  return row;
}
