// What is done to one event or request.
import { z } from "zod";
import type { Env } from "../../env";
import { findRequest } from "../../history/find";
import { eventRecords } from "../../history/records";
import { type EventRecord, eventSchema } from "../../model/schemas/history";
import {
  eventRetryInput,
  eventRetrySchema,
  requestRetryInput,
  requestRetrySchema,
} from "../../model/schemas/recovery";
import { cancelEvent, dismissEvent } from "../../recovery/cancel";
import { eraseRequests } from "../../recovery/erase";
import { retryEvent } from "../../recovery/event-replay";
import { retryRequest } from "../../recovery/request-replay";
import { originKeyOf } from "../../store/records/find";
import type { EventView } from "../../store/records/subjects";
import { IN_HANDLER, type Route, route } from "../route";
import { ONCE_HEADERS, once } from "./idempotency";

const recordOf = async (env: Env, event: EventView): Promise<EventRecord> =>
  (await eventRecords(env, [event]))[0] as EventRecord;

export const recoveryRoutes: Route[] = [
  route({
    method: "POST",
    path: "/events/:id/retry",
    summary: "Send an event again, as a new event",
    scope: "control:execute",
    audit: IN_HANDLER,
    headers: ONCE_HEADERS,
    body: eventRetryInput,
    response: eventRetrySchema,
    status: 202,
    handler: (call) =>
      once(call, "event.retried", (also) => retryEvent(call.env, call.params.id, call.body, also)),
  }),
  route({
    method: ["POST", "PUT"],
    path: "/events/:id/cancel",
    summary: "Cancel a waiting or held event",
    scope: "control:execute",
    audit: "event.cancelled",
    response: eventSchema,
    handler: async ({ env, params }) => recordOf(env, await cancelEvent(env, params.id)),
  }),
  route({
    method: "POST",
    path: "/events/:id/dismiss",
    summary: "Take a failed event out of the unresolved ones",
    scope: "control:execute",
    audit: "event.dismissed",
    response: eventSchema,
    handler: async ({ env, params }) => recordOf(env, await dismissEvent(env, params.id)),
  }),
  route({
    method: "POST",
    path: "/requests/:id/retry",
    summary: "Route a request again, under the current rules",
    scope: "control:execute",
    audit: IN_HANDLER,
    headers: ONCE_HEADERS,
    body: requestRetryInput,
    response: requestRetrySchema,
    status: 202,
    handler: (call) =>
      once(call, "request.retried", (also) =>
        retryRequest(call.env, call.params.id, call.body, also),
      ),
  }),
  route({
    method: "DELETE",
    path: "/requests/:id",
    summary: "Erase a request, its replays and all that came of them",
    scope: "control:write",
    audit: "request.erased",
    response: z.object({ id: z.string(), deleted: z.literal(true) }),
    async handler({ env, params }) {
      await eraseRequests(env, [originKeyOf(await findRequest(env, params.id))]);
      return { id: params.id, deleted: true as const };
    },
  }),
];
