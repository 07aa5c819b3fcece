import { z } from "zod";
import { listInput, pageInput, timeOutput, wordInput } from "./common";
import { readOnly, urlInput, versionOutput } from "./resource";

export const ALERT_TYPES = [
  "delivery_failed",
  "backlog",
  "breaker_open",
  "transformation_failed",
  "requests_rejected",
  "source_silent",
  "storage",
  "bulk_failed",
  "retention_held",
] as const;
export type AlertType = (typeof ALERT_TYPES)[number];

export const alertSchema = z.object({
  id: z.string(),
  type: z.enum(ALERT_TYPES),
  status: z.enum(["open", "resolved"]),
  message: z.string(),
  source_id: z.string().nullable(),
  connection_id: z.string().nullable(),
  destination_id: z.string().nullable(),
  count: z.number(),
  opened_at: timeOutput,
  resolved_at: timeOutput.nullable(),
});

export const alertListInput = z.strictObject({
  ...pageInput.shape,
  status: wordInput(["open", "resolved"]).optional(),
  type: listInput(wordInput(ALERT_TYPES)).optional(),
});

const threshold = z.int().min(1).nullable();
const duration = z
  .int()
  .min(1000)
  .max(30 * 86_400_000);

/** A null threshold turns its alert off. */
export const alertSettingsSchema = z.strictObject({
  version: versionOutput,
  window: duration.describe("Milliseconds over which failures and rejections are counted"),
  failed_events: threshold.describe(
    "Events of a destination that failed for good within the window",
  ),
  failed_transformations: threshold.describe(
    "Failed transformations of a connection within the window",
  ),
  rejected_requests: threshold.describe("Rejected requests of a source within the window"),
  backlog_events: threshold.describe("Waiting events of a destination"),
  backlog_age: duration
    .nullable()
    .describe("Milliseconds that a destination's oldest due event has waited"),
  silent_sources: z
    .record(z.string(), duration)
    .describe("Source id to the milliseconds it may stay silent"),
  heartbeat_url: urlInput.nullable().describe("Fetched on every upkeep tick"),
});
export const alertSettingsInput = alertSettingsSchema.partial().extend({ version: readOnly });

export type Alert = z.output<typeof alertSchema>;
export type AlertSettings = z.output<typeof alertSettingsSchema>;
