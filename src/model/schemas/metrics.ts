import { z } from "zod";
import { listInput, timeOutput, wordInput } from "./common";
import {
  attemptFilterSchema,
  eventFilterSchema,
  rangeFields,
  requestFilterSchema,
  routeFields,
} from "./history";

export const GRANULARITY_SECONDS = {
  "1s": 1,
  "5s": 5,
  "10s": 10,
  "30s": 30,
  "1m": 60,
  "5m": 300,
  "15m": 900,
  "1h": 3600,
  "1d": 86_400,
} as const;
export type Granularity = keyof typeof GRANULARITY_SECONDS;
export const GRANULARITIES = Object.keys(GRANULARITY_SECONDS) as Granularity[];

export const MEASURES = {
  requests: ["count", "accepted_count", "rejected_count", "retry_count"],
  events: [
    "count",
    "delivered_count",
    "failed_count",
    "cancelled_count",
    "unresolved_count",
    "queued_count",
    "scheduled_count",
    "processing_count",
    "hold_count",
    "ignored_count",
    "retry_count",
  ],
  attempts: [
    "count",
    "delivered_count",
    "failed_count",
    "latency_p50",
    "latency_p95",
    "latency_p99",
  ],
} as const;
export type MetricsSubject = keyof typeof MEASURES;

const seriesFields = <Subject extends MetricsSubject>(subject: Subject) => ({
  ...rangeFields,
  granularity: wordInput(GRANULARITIES).optional(),
  measures: listInput(wordInput<(typeof MEASURES)[Subject][number]>(MEASURES[subject])).optional(),
});

export const metricsInputs = {
  requests: requestFilterSchema
    .pick({ status: true, source_id: true })
    .extend(seriesFields("requests")),
  events: eventFilterSchema
    .pick({ status: true })
    .extend({ ...routeFields, ...seriesFields("events") }),
  attempts: attemptFilterSchema
    .pick({ status: true })
    .extend({ ...routeFields, ...seriesFields("attempts") }),
};

export const metricsSchema = z.object({
  date_range: z.object({ start: timeOutput, end: timeOutput }),
  granularity: z.enum(GRANULARITIES),
  series: z.array(z.object({ timestamp: timeOutput }).catchall(z.union([z.number(), z.string()]))),
  totals: z.record(z.string(), z.number()),
});

export const destinationStatusSchema = z.object({
  destination_id: z.string(),
  backlog: z.number().describe("Events that are QUEUED, SCHEDULED or on HOLD"),
  held: z.number().describe("The part of the backlog that is on HOLD"),
  oldest_waiting_at: timeOutput.nullable(),
  oldest_waiting_age: z.number().nullable().describe("Milliseconds"),
  in_flight: z.number(),
  tokens_left: z.number().nullable().describe("Null without a rate limit"),
  breaker: z
    .object({
      state: z.enum(["closed", "open", "half_open"]),
      failures: z.number(),
      next_probe_at: timeOutput.nullable(),
    })
    .nullable(),
  tunnel_connected: z.boolean().nullable().describe("Null unless the destination's type is CLI"),
  estimated_drain_time: z
    .number()
    .nullable()
    .describe("Milliseconds for what is not held; null if nothing is moving"),
});

export const destinationDetailSchema = destinationStatusSchema.extend({
  keys: z
    .array(z.object({ connection_id: z.string(), key: z.string(), backlog: z.number() }))
    .describe("The ten keys of fair rules with the most waiting events"),
});

export type Metrics = z.output<typeof metricsSchema>;
export type DestinationStatus = z.output<typeof destinationStatusSchema>;
