import { z } from "zod";
import { listAlerts } from "../../alerts/records";
import { destinationObject } from "../../env";
import { destinationStatuses } from "../../history/destination-status";
import { metricsOf } from "../../history/metrics";
import { withIds } from "../../history/names";
import { prometheusText } from "../../history/prometheus";
import { selectAttempts, selectEvents, selectRequests } from "../../history/selection";
import { instanceStatus } from "../../history/status";
import { alertListInput, alertSchema } from "../../model/schemas/alerts";
import { pageSchema } from "../../model/schemas/common";
import {
  type DestinationStatus,
  destinationDetailSchema,
  destinationStatusSchema,
  metricsInputs,
  metricsSchema,
} from "../../model/schemas/metrics";
import { statusSchema } from "../../model/schemas/status";
import { DESTINATIONS } from "../../store/settings/kinds";
import { requireRow } from "../../store/settings/read";
import { type Route, route } from "../route";

const LONGEST_KEYS = 10;

const reading = { method: "GET", scope: "control:observe" } as const;

export const monitoringRoutes: Route[] = [
  route({
    ...reading,
    path: "/metrics/requests",
    summary: "Count requests over time",
    query: metricsInputs.requests,
    response: metricsSchema,
    handler: async ({ env, query }) =>
      metricsOf(env, await selectRequests(env, await withIds(env.DB, query)), query),
  }),
  route({
    ...reading,
    path: "/metrics/events",
    summary: "Count events over time, by their present status",
    query: metricsInputs.events,
    response: metricsSchema,
    handler: async ({ env, query }) =>
      metricsOf(env, await selectEvents(env, await withIds(env.DB, query), "too"), query),
  }),
  route({
    ...reading,
    path: "/metrics/attempts",
    summary: "Count attempts over time, with their latency",
    query: metricsInputs.attempts,
    response: metricsSchema,
    handler: async ({ env, query }) =>
      metricsOf(env, await selectAttempts(env, await withIds(env.DB, query)), query),
  }),
  route({
    ...reading,
    path: "/metrics/prometheus",
    summary: "Get metrics in Prometheus's text format",
    handler: async ({ env }) =>
      new Response(await prometheusText(env), {
        headers: { "content-type": "text/plain; version=0.0.4; charset=utf-8" },
      }),
  }),
  route({
    ...reading,
    path: "/status",
    summary: "Get every route's backlog, failures and health, and what holds retention back",
    response: statusSchema,
    handler: ({ env }) => instanceStatus(env),
  }),
  route({
    ...reading,
    path: "/destinations/status",
    summary: "Get the live status of every destination that has a backlog",
    response: z.object({ models: z.array(destinationStatusSchema) }),
    handler: async ({ env }) => ({ models: await destinationStatuses(env) }),
  }),
  route({
    ...reading,
    path: "/destinations/:id/status",
    summary: "Get a destination's live status",
    response: destinationDetailSchema,
    async handler({ env, params }) {
      const { id } = await requireRow(env.DB, DESTINATIONS, params.id);
      const [status] = await destinationStatuses(env, id);
      const keys = await destinationObject(env, id).longestKeys(LONGEST_KEYS);
      return { ...(status as DestinationStatus), keys };
    },
  }),
  route({
    ...reading,
    path: "/alerts",
    summary: "List alerts",
    query: alertListInput,
    response: pageSchema(alertSchema),
    handler: ({ env, query }) => listAlerts(env.DB, query),
  }),
];
