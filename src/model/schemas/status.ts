import { z } from "zod";
import { timeOutput } from "./common";
import { destinationStatusSchema } from "./metrics";

/** Of those that apply, the first is the one shown. */
export const HEALTH = [
  "disabled",
  "paused",
  "breaker_open",
  "no_tunnel",
  "failing",
  "has_failures",
  "backlog",
  "healthy",
] as const;
export type Health = (typeof HEALTH)[number];

const figures = {
  backlog: z.number().describe("Webhooks that wait to be routed or sent"),
  held: z.number().describe("The part of the backlog that is on HOLD"),
  unresolved: z.number().describe("The count of /events?unresolved=true"),
};

const routeStatus = {
  ...figures,
  health: z.enum(HEALTH),
};

const retentionHoldSchema = z.object({
  reason: z.enum(["bulk_operation", "restore", "routing"]),
  id: z.string().describe("Of the operation, the backup or the connection"),
  since: timeOutput,
  until: timeOutput.nullable().describe("When the hold lapses; null for routing"),
});

export const statusSchema = z.object({
  totals: z.object(figures),
  destinations: z.array(
    z.object({
      destination_id: z.string(),
      ...routeStatus,
      live: destinationStatusSchema
        .nullable()
        .describe("Null unless it has a backlog or its type is CLI"),
    }),
  ),
  connections: z.array(z.object({ connection_id: z.string(), ...routeStatus })),
  converting: z.boolean().describe("Records of 0.1.0 are being converted, and figures lack them"),
  retention: z.object({ days: z.number(), held_by: z.array(retentionHoldSchema) }),
});

export type RetentionHold = z.output<typeof retentionHoldSchema>;
export type Status = z.output<typeof statusSchema>;
