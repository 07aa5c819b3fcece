// What is done to one event or request.
import { z } from "zod";
import type { Env } from "../../env";
import { eventRecords } from "../../history/records";
import { type EventRecord, eventSchema } from "../../model/schemas/history";
import {
  eventRetryInput,
  eventRetrySchema,
  requestRetryInput,
  requestRetrySchema,
} from "../../model/schemas/recovery";
import { retryEvent } from "../../recovery/event-replay";
import { retryRequest } from "../../recovery/request-replay";
import { cancelEvent, dismissEvent, eraseRequest } from "../../recovery/single-actions";
import type { EventView } from "../../store/records/subjects";
import { entryFor } from "../audit/actions";
import { type Route, route } from "../route";
import { ONCE_HEADERS, once } from "./idempotency";

const recordOf = async (env: Env, event: EventView): Promise<EventRecord> =>
  (await eventRecords(env, [event]))[0] as EventRecord;

export const recoveryRoutes: Route[] = [
  route({
    method: "POST",
    path: "/events/:id/retry",
    summary: "Send an event again, as a new event",
    scope: "control:execute",
    audited: true,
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
    audited: true,
    response: eventSchema,
    async handler(call) {
      const entry = entryFor("event.cancelled", call);
      return recordOf(call.env, await cancelEvent(call.env, call.params.id, entry));
    },
  }),
  route({
    method: "POST",
    path: "/events/:id/dismiss",
    summary: "Take a failed event out of the unresolved ones",
    scope: "control:execute",
    audited: true,
    response: eventSchema,
    async handler(call) {
      const entry = entryFor("event.dismissed", call);
      return recordOf(call.env, await dismissEvent(call.env, call.params.id, entry));
    },
  }),
  route({
    method: "POST",
    path: "/requests/:id/retry",
    summary: "Route a request again, under the current rules",
    scope: "control:execute",
    audited: true,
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
    audited: true,
    response: z.object({ id: z.string(), deleted: z.literal(true) }),
    async handler(call) {
      await eraseRequest(call.env, call.params.id, entryFor("request.erased", call));
      return { id: call.params.id, deleted: true as const };
    },
  }),
];
