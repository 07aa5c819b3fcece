import { z } from "zod";
import { booleanInput, idList, pageInput, timeOutput, wordInput } from "./common";
import { eventFilterSchema, rangeFields, requestFilterSchema } from "./history";

export const eventRetryInput = z.strictObject({
  new_delivery_id: booleanInput
    .optional()
    .describe("Send under a new delivery id, for a receiver that wrongly acknowledged the first"),
});
export type EventRetryInput = z.output<typeof eventRetryInput>;

const targets = { connection_ids: idList.optional().describe("Replay to these connections only") };

export const requestRetryInput = eventRetryInput.extend(targets);
export type RequestRetryInput = z.output<typeof requestRetryInput>;

const queued = { ok: z.literal(true), queued: z.literal(true) };

export const eventRetrySchema = z.object({
  ...queued,
  event_id: z.string(),
  replay_event_id: z.string(),
  retried_at: timeOutput,
});

export const requestRetrySchema = z.object({
  ...queued,
  request_id: z.string(),
  replay_request_id: z.string(),
  source_id: z.string(),
  replayed_at: timeOutput,
});

const ASKED_OF_REQUESTS = ["request_bulk_retry", "request_bulk_erase"] as const;

/** The first type of each is the default. A backfill has a route of its own. */
export const BULK_TYPES = {
  requests: [...ASKED_OF_REQUESTS, "connection_backfill"],
  events: ["event_bulk_retry", "event_bulk_cancel", "event_bulk_dismiss"],
} as const;
export type BulkSubject = keyof typeof BULK_TYPES;
export type BulkType = (typeof BULK_TYPES)[BulkSubject][number];

export const makesReplays = (type: BulkType): boolean =>
  type.endsWith("_retry") || type === "connection_backfill";

const dryRun = booleanInput.optional().describe("Only count what would be covered");

/** The filter is flat, or under `filter`. */
export const requestBulkInput = requestFilterSchema.extend({
  type: wordInput(ASKED_OF_REQUESTS).optional(),
  filter: requestFilterSchema.extend(targets).optional(),
  dry_run: dryRun,
  ...requestRetryInput.shape,
});

export const eventBulkInput = eventFilterSchema.extend({
  type: wordInput(BULK_TYPES.events).optional(),
  filter: eventFilterSchema.optional(),
  dry_run: dryRun,
  ...eventRetryInput.shape,
});

export const backfillInput = z.strictObject({
  from: rangeFields.from.unwrap().describe("Requests created at or after, such as now-24h"),
  to: rangeFields.to,
  dry_run: dryRun,
});

export const bulkListInput = z.strictObject({
  ...pageInput.shape,
  bucket: wordInput(["all", "ongoing", "history"])
    .default("all")
    .describe("all, ongoing or history"),
});

export const BULK_STATUSES = ["PLANNED", "RUNNING", "COMPLETED", "FAILED", "CANCELLED"] as const;
export type BulkStatus = (typeof BULK_STATUSES)[number];

/** The keys of a filter that can hold text from a payload. */
export const SEARCH_KEYS = ["q", "search_term", "value", "body", "headers", "query", "path"];
export const ERASED_TEXT = "[erased]";

/** A stored filter as the API and backups have it: an erasure's without what it searches for. */
export function shownFilter(type: string, stored: string): Record<string, unknown> {
  const { unredacted: _, ...filter }: Record<string, unknown> = JSON.parse(stored);
  if (type !== "request_bulk_erase") return filter;
  for (const key of SEARCH_KEYS) if (key in filter) filter[key] = ERASED_TEXT;
  return filter;
}

export const MAX_FAILED_ITEMS = 20;
const failedItemSchema = z.object({
  id: z.string().nullable().describe("Null for a request that is no longer stored"),
  message: z.string(),
});
export type FailedItem = z.output<typeof failedItemSchema>;

const replayCount = (meaning: string) =>
  z.number().nullable().describe(`${meaning}; null for a type that makes no replays`);

export const bulkOperationSchema = z.object({
  id: z.string(),
  type: z.enum([...BULK_TYPES.requests, ...BULK_TYPES.events]),
  status: z.enum(BULK_STATUSES),
  filter: z.record(z.string(), z.unknown()),
  total_count: z.number(),
  queued_count: z.number().describe("Still to do"),
  done_count: z.number().describe("Handed on"),
  failed_count: z.number().describe("Could not be"),
  failure_message: z
    .string()
    .nullable()
    .describe("Why it failed or is at a standstill; else why the latest failed item failed"),
  failed_items: z.array(failedItemSchema).describe(`The first ${MAX_FAILED_ITEMS} that failed`),
  delivered_count: replayCount("Events of its replays that succeeded"),
  waiting_count: replayCount("Those that wait to be routed or sent"),
  undelivered_count: replayCount("Those that failed or were cancelled"),
  new_delivery_id: z.boolean(),
  cancelable: z.boolean().describe("It has items left, or replays that wait"),
  created_at: timeOutput,
  started_at: timeOutput.nullable(),
  finished_at: timeOutput.nullable(),
});

export const dryRunSchema = z.object({
  total_count: z.number(),
  partial: z.boolean().describe("Counting stopped early; the operation would cover more"),
});

export type BulkOperation = z.output<typeof bulkOperationSchema>;
export type EventRetry = z.output<typeof eventRetrySchema>;
export type RequestRetry = z.output<typeof requestRetrySchema>;
export type DryRun = z.output<typeof dryRunSchema>;
