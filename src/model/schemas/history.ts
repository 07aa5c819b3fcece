import { z } from "zod";
import type { EnvelopePart } from "../syntax/field-path";
import { patternIssues } from "../syntax/filter";
import { readJson, stringifyJson } from "../syntax/json";
import {
  ATTEMPT_STATUSES,
  ERROR_CODES,
  EVENT_STATUSES,
  IGNORED_REASONS,
  REJECTION_CAUSES,
  REQUEST_STATUSES,
  RETRY_KINDS,
  TRIGGERS,
} from "../vocabulary";
import {
  booleanInput,
  idList,
  listInput,
  pageInput,
  pageSchema,
  timeInput,
  timeOutput,
  wordInput,
} from "./common";

/** No record lies outside these years, and an ISO time can spell no others with four digits. */
const LAST_TIME = Date.UTC(9999, 0);
const bound = timeInput.transform((time) => Math.max(0, Math.min(time, LAST_TIME))).optional();

export const rangeFields = {
  from: bound.describe("Created at or after: an ISO 8601 time, a date, now or now-24h"),
  to: bound.describe("Created before"),
};

const idsOf = (prefix: string) =>
  listInput(z.string().startsWith(`${prefix}_`, `must be an id that starts with ${prefix}_`));

export const routeFields = {
  source_id: idList.optional(),
  connection_id: idList.optional(),
  webhook_id: idList.optional().describe("Another name for connection_id"),
  destination_id: idList.optional(),
};

const searchText = z.string().min(1).max(1000).optional();
const MAX_PATTERN_LENGTH = 10_000;

/**
 * A pattern of the filter rule, as JSON or as JSON text. It is kept as text, with its long
 * integers.
 */
const patternInput = (part: EnvelopePart) =>
  z
    .unknown()
    .transform((given, context) => {
      const isPlainPath = part === "path" && typeof given === "string" && given.startsWith("/");
      const text = typeof given === "string" && !isPlainPath ? given : stringifyJson(given);
      const pattern = text.length > MAX_PATTERN_LENGTH ? undefined : readJson(text);
      if (pattern === undefined) {
        context.addIssue(
          `must be a filter's pattern as JSON, such as {"id":123}, ` +
            `of ${MAX_PATTERN_LENGTH} characters at most`,
        );
      } else
        for (const issue of patternIssues(part, pattern))
          context.addIssue({ code: "custom", ...issue });
      return text;
    })
    .optional()
    .describe(`A pattern of the filter rule that the request's ${part} must match, as JSON`);

const replayAndSearchFields = {
  is_retry: booleanInput.optional().describe("Only replays (true) or originals (false)"),
  retry_kind: listInput(wordInput(RETRY_KINDS)).optional(),
  batch_operation_id: idsOf("bch").optional().describe("Replays that these bulk operations made"),
  q: searchText.describe("Literal text to find in ids, path, headers or body, in any letter case"),
  value: searchText.describe(
    "The whole value of a header, query parameter, path segment or body field, in any letter case",
  ),
  body: patternInput("body"),
  headers: patternInput("headers"),
  query: patternInput("query"),
  path: patternInput("path"),
  search_term: searchText.describe("Another name for q"),
};

export const requestFilterSchema = z.strictObject({
  ...rangeFields,
  status: listInput(wordInput(REQUEST_STATUSES)).optional(),
  source_id: idList.optional(),
  verified: booleanInput.optional().describe("Whether the source verified it"),
  ...replayAndSearchFields,
});

const httpStatus = z
  .string()
  .regex(/^\d{3}$/, "must be an HTTP status")
  .transform(Number)
  .describe("An HTTP status");

export const eventFilterSchema = z.strictObject({
  ...rangeFields,
  status: listInput(wordInput(EVENT_STATUSES)).optional(),
  ...routeFields,
  request_id: idsOf("req").optional(),
  response_status: listInput(httpStatus).optional(),
  error_code: listInput(wordInput(ERROR_CODES)).optional(),
  ignored: booleanInput
    .optional()
    .describe(
      "Only those that a rule dropped (true), or none of them; by default they come with CANCELLED",
    ),
  unresolved: booleanInput
    .optional()
    .describe("Failed, with no replay that succeeded or is under way"),
  ...replayAndSearchFields,
});

export const attemptFilterSchema = z.strictObject({
  ...rangeFields,
  status: listInput(wordInput(ATTEMPT_STATUSES)).optional(),
  trigger: listInput(wordInput(TRIGGERS)).optional(),
  event_id: idsOf("evt").optional(),
  request_id: idsOf("req").optional(),
  ...routeFields,
});

export type RequestFilter = z.output<typeof requestFilterSchema>;
export type EventFilter = z.output<typeof eventFilterSchema>;
export type AttemptFilter = z.output<typeof attemptFilterSchema>;

export const dataPageInput = pageInput.extend({
  include: wordInput(["data"]).optional().describe("data: add each record's payload"),
});
export const requestListInput = requestFilterSchema.extend(dataPageInput.shape);
export const eventListInput = eventFilterSchema.extend(dataPageInput.shape);
export const attemptListInput = attemptFilterSchema.extend(pageInput.shape);

export const dataSchema = z.object({
  method: z.string(),
  path: z.string(),
  query: z.string(),
  parsed_query: z.record(z.string(), z.unknown()),
  headers: z.record(z.string(), z.string()),
  body: z.unknown(),
  body_encoding: z.literal("base64").nullable(),
  body_size: z.number().describe("Bytes"),
  body_omitted: z
    .boolean()
    .describe("The body was not kept, or is too large for a list: see raw_body"),
});

const id = z.string();
const sharedFields = {
  is_retry: z.boolean(),
  retry_kind: z.enum(RETRY_KINDS).nullable(),
  retry_operation_id: id.nullable(),
  retried_at: timeOutput.nullable(),
  created_at: timeOutput,
  data: dataSchema.nullable().optional(),
};

export const requestSchema = z.object({
  id,
  source_id: id,
  status: z.enum(REQUEST_STATUSES),
  verified: z.boolean(),
  rejection_cause: z.enum(REJECTION_CAUSES).nullable(),
  rejection_message: z.string().nullable(),
  events_count: z.number(),
  ignored_count: z.number(),
  retry_parent_request_id: id.nullable(),
  ingested_at: timeOutput,
  ...sharedFields,
});

const routeIds = {
  request_id: id,
  source_id: id,
  connection_id: id,
  webhook_id: id,
  destination_id: id,
};

export const eventSchema = z.object({
  id,
  ...routeIds,
  delivery_id: id.describe("The same for an event and its replays"),
  status: z.enum(EVENT_STATUSES),
  attempts: z.number(),
  response_status: z.number().nullable(),
  error_code: z.enum(ERROR_CODES).nullable(),
  failure_message: z.string().nullable(),
  ignored_reason: z.enum(IGNORED_REASONS).nullable(),
  duplicate_of_event_id: id.nullable(),
  unresolved: z.boolean(),
  dismissed: z.boolean(),
  recovered: z.boolean().describe("It failed or was cancelled, and a replay was delivered"),
  last_attempt_at: timeOutput.nullable(),
  next_attempt_at: timeOutput.nullable(),
  successful_at: timeOutput.nullable(),
  retry_parent_event_id: id.nullable(),
  updated_at: timeOutput,
  ...sharedFields,
});

export const ignoredEventSchema = eventSchema.extend({
  reason: z.enum(IGNORED_REASONS),
  cause: z.enum(["DUPLICATE", "FILTERED"]),
});

export const attemptSchema = z.object({
  id,
  event_id: id,
  ...routeIds,
  status: z.enum(ATTEMPT_STATUSES),
  attempt_number: z.number(),
  trigger: z.enum(TRIGGERS),
  response_status: z.number().nullable(),
  error_code: z.enum(ERROR_CODES).nullable(),
  body: z.string().nullable().describe("The first 16 KiB of the reply"),
  failure_message: z.string().nullable().describe("Why there was no reply"),
  requested_url: z.string(),
  http_method: z.string(),
  response_latency: z.number(),
  bulk_retry_id: id.nullable(),
  created_at: timeOutput,
});

export const logLineSchema = z.object({
  type: z.enum(["debug", "log", "info", "warn", "error"]),
  message: z.string(),
});

export const executionSchema = z.object({
  id,
  transformation_id: id,
  event_id: id,
  request_id: id,
  connection_id: id,
  status: z.enum(ATTEMPT_STATUSES),
  error: z.string().nullable(),
  logs: z.array(logLineSchema),
  input: dataSchema.nullable(),
  output: dataSchema.nullable(),
  created_at: timeOutput,
});

export const traceSchema = z.object({
  request: requestSchema,
  events: z.array(eventSchema),
  ignored_events: z.array(ignoredEventSchema),
  attempts: z.array(attemptSchema),
  transformations: z.array(executionSchema),
  replay_request_ids: z.array(id).describe("The requests that replay this one"),
  timeline: z.array(
    z.object({
      at: timeOutput,
      type: z.enum(["request", "transformation", "event", "ignored_event", "attempt"]),
      id,
      summary: z.string(),
    }),
  ),
});

const totalFields = {
  total: z.number(),
  total_exact: z.boolean(),
  partial: z
    .boolean()
    .describe("A search that did not cover everything; a list's next_cursor goes on from there"),
};
export const countSchema = z.object({ count: z.number(), ...totalFields });
export const requestPageSchema = pageSchema(requestSchema).extend(totalFields);
export const eventPageSchema = pageSchema(eventSchema).extend(totalFields);

export const latestInputSchema = z.object({
  connection_id: id,
  latest_input: z
    .object({
      request_id: id,
      created_at: timeOutput,
      input: dataSchema.pick({ method: true, path: true, headers: true, body: true }).extend({
        query: dataSchema.shape.parsed_query,
      }),
    })
    .nullable(),
});

export type LogLine = z.output<typeof logLineSchema>;
export type Data = z.output<typeof dataSchema>;
export type RequestRecord = z.output<typeof requestSchema>;
export type EventRecord = z.output<typeof eventSchema>;
export type IgnoredEventRecord = z.output<typeof ignoredEventSchema>;
export type AttemptRecord = z.output<typeof attemptSchema>;
export type ExecutionRecord = z.output<typeof executionSchema>;
export type Trace = z.output<typeof traceSchema>;
export type Count = z.output<typeof countSchema>;
export type RequestPage = z.output<typeof requestPageSchema>;
export type EventPage = z.output<typeof eventPageSchema>;
export type LatestInput = z.output<typeof latestInputSchema>;
