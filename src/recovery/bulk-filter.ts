// A bulk operation's filter: from the call's body to the stored text, and back.
import type { z } from "zod";
import { replayTargets, withIds } from "../history/names";
import { isoTime } from "../model/schemas/common";
import {
  type EventFilter,
  eventFilterSchema,
  type RequestFilter,
  requestFilterSchema,
} from "../model/schemas/history";
import { invalidInput, parseInput } from "../model/schemas/issues";
import {
  type BulkType,
  type eventBulkInput,
  makesReplays,
  type requestBulkInput,
  SEARCH_KEYS,
} from "../model/schemas/recovery";
import type { EventStatus } from "../model/vocabulary";
import type { OperationRow } from "../store/bulk-operations";

export type BulkFilter = (EventFilter | RequestFilter) & {
  connection_ids?: string[];
  /** Set when the admin key searches. No caller can give it. */
  unredacted?: boolean;
};
export type BulkInput = z.output<typeof eventBulkInput> | z.output<typeof requestBulkInput>;

export const isUndelivered = (status: EventStatus): boolean =>
  status === "FAILED" || status === "CANCELLED";

export const isOfEvents = (type: BulkType): boolean => type.startsWith("event");

/** The filter of either body shape, with ids for names. An empty one never means everything. */
export async function filterOf(
  db: D1Database,
  type: BulkType,
  { type: _type, dry_run: _dryRun, new_delivery_id, filter: nested, ...flat }: BulkInput,
): Promise<BulkFilter> {
  if (new_delivery_id && !makesReplays(type))
    throw invalidInput("new_delivery_id", "is for retries");
  const twice = Object.keys(flat).find((key) => nested && key in nested);
  if (twice) throw invalidInput(twice, "is given both in filter and beside it; keep one");
  const { connection_ids, ...given } = { ...flat, ...nested } as BulkFilter;
  if (Object.keys(given).length === 0)
    throw invalidInput("filter", "is empty; give at least one of from, to, status, an id or q");
  const filter = await withIds(db, given);
  if (!connection_ids) return filter;
  if (type === "request_bulk_erase")
    throw invalidInput("connection_ids", "is for retries; erasing covers every connection");
  const targets = await replayTargets(db, connection_ids, filter.source_id);
  // Another source's request would be replayed to no connection, and counted as done.
  const source_id = [...new Set(targets.map((target) => target.source_id as string))];
  return { ...filter, source_id, connection_ids: targets.map(({ id }) => id) };
}

export const filterText = ({ from, to, ...rest }: BulkFilter): string =>
  JSON.stringify({
    ...rest,
    from: from === undefined ? from : isoTime(from),
    to: to === undefined ? to : isoTime(to),
  });

/** Only planning searches, and afterwards the search text may have been erased. */
export function storedFilter({ type, status, filter }: OperationRow): BulkFilter {
  const { connection_ids, unredacted, ...rest } = JSON.parse(filter);
  if (status !== "PLANNED") for (const key of SEARCH_KEYS) delete rest[key];
  const schema = isOfEvents(type) ? eventFilterSchema : requestFilterSchema;
  return { ...parseInput(schema, rest), connection_ids, unredacted };
}

/** A cancel of all that some operations made, which goes on until none of that waits. */
export function withdrawnBy({ type, filter }: OperationRow): string[] | undefined {
  const { batch_operation_id, ...rest } = JSON.parse(filter);
  return type === "event_bulk_cancel" && Object.keys(rest).length === 0
    ? batch_operation_id
    : undefined;
}

/** Whether it is about what went undelivered, and so skips what a replay has dealt with. */
export const skipsCovered = (filter: EventFilter): boolean =>
  Boolean(
    filter.status?.some(isUndelivered) ||
      filter.unresolved ||
      filter.error_code ||
      filter.response_status,
  );
