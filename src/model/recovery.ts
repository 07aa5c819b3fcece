import { z } from "zod";
import { booleanInput, idList, pageInput, timeOutput, wordInput } from "./common";
import { eventFilterSchema, requestFilterSchema } from "./history";

export const requestRetryInput = z.strictObject({
  connection_ids: idList.optional().describe("Replay to these connections only"),
});

export type RequestRetryInput = z.output<typeof requestRetryInput>;

export const eventRetryInput = z.strictObject({});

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

/** The first type of each is the default. */
export const BULK_TYPES = {
  requests: ["request_bulk_retry", "request_bulk_erase"],
  events: ["event_bulk_retry", "event_bulk_cancel"],
} as const;
export type BulkSubject = keyof typeof BULK_TYPES;
export type BulkType = (typeof BULK_TYPES)[BulkSubject][number];

const dryRun = booleanInput.optional().describe("Only count what would be covered");

/** The filter is flat, or under `filter`. */
export const requestBulkInput = requestFilterSchema.extend({
  type: wordInput(BULK_TYPES.requests).optional(),
  filter: requestFilterSchema.extend(requestRetryInput.shape).optional(),
  dry_run: dryRun,
  ...requestRetryInput.shape,
});

export const eventBulkInput = eventFilterSchema.extend({
  type: wordInput(BULK_TYPES.events).optional(),
  filter: eventFilterSchema.optional(),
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
  const filter: Record<string, unknown> = JSON.parse(stored);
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
  cancelable: z.boolean(),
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
