// A listener is a route that lasts only while its owner renews it: one for `fasthook listen`, or
// the throwaway one of `fasthook doctor`.
import { z } from "zod";
import { timeOutput } from "./common";
import { referenceInput } from "./resource";
import { filterSchema } from "./rules";

export const leaseInput = z.strictObject({
  lease: z
    .int()
    .min(1000)
    .max(300_000)
    .default(30_000)
    .describe("Milliseconds after which it is deleted, unless it is renewed"),
});

export const listenerInput = leaseInput.extend({
  source_id: referenceInput,
  filter: filterSchema.optional().describe("As in a filter rule"),
});

export const listenerSchema = z.object({
  id: z.string().describe("Also the id of its destination"),
  connection_id: z.string(),
  source_id: z.string(),
  owns_source: z.boolean().describe("Whether the source is deleted with it"),
  expires_at: timeOutput,
});

const samples = z.array(z.number());

export const latenciesInput = z.strictObject({
  samples: z.int().min(1).max(20).default(5),
});

/** Milliseconds, under the names of model/cloudflare-assumptions.ts. */
export const latenciesSchema = z.object({
  d1RoundTrip: samples,
  objectCall: samples,
  r2Put: samples,
  r2Get: samples,
  queueSend: samples,
  queueDelivery: samples.describe("Empty if no consumer ran in time"),
});

export type Listener = z.output<typeof listenerSchema>;
export type Latencies = z.output<typeof latenciesSchema>;
