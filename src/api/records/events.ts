import { findAttempt, findEvent } from "../../history/find";
import { count, listAttempts, listEvents, parcelKeyOf } from "../../history/lists";
import { withIds } from "../../history/names";
import { attemptRecord, eventRecord } from "../../history/records";
import { selectAttempts, selectEvents } from "../../history/selection";
import { dataOf } from "../../history/viewer";
import { pageSchema } from "../../model/common";
import {
  attemptListInput,
  attemptSchema,
  countSchema,
  dataPageInput,
  eventFilterSchema,
  eventListInput,
  eventPageSchema,
  eventSchema,
} from "../../model/history";
import { eventRetryInput, eventRetrySchema } from "../../model/recovery";
import { cancelEvent } from "../../recovery/cancel";
import { eventRetryRecord, retryEvent } from "../../recovery/event-replay";
import { IN_HANDLER, type Route, route } from "../route";
import { download } from "./download";
import { once } from "./idempotency";

export const eventRoutes: Route[] = [
  route({
    method: "GET",
    path: "/events",
    summary: "List events",
    scope: "control:read",
    query: eventListInput,
    response: eventPageSchema,
    handler: async ({ env, query }) =>
      listEvents(env, await selectEvents(env.DB, await withIds(env.DB, query)), query),
  }),
  route({
    method: "GET",
    path: "/events/count",
    summary: "Count events",
    scope: "control:read",
    query: eventFilterSchema,
    response: countSchema,
    handler: async ({ env, query }) =>
      count(env, await selectEvents(env.DB, await withIds(env.DB, query))),
  }),
  route({
    method: "GET",
    path: "/events/:id",
    summary: "Get an event with what it sends",
    scope: "control:read",
    query: dataPageInput.pick({ include: true }),
    response: eventSchema,
    async handler({ env, params }) {
      const row = await findEvent(env, params.id);
      const [data] = await dataOf(env, [parcelKeyOf(row)], "whole");
      return { ...eventRecord(row), data };
    },
  }),
  route({
    method: "GET",
    path: "/events/:id/raw_body",
    summary: "Download the body that an event sends",
    scope: "control:read",
    handler: async ({ env, params }) =>
      download(env, params.id, parcelKeyOf(await findEvent(env, params.id))),
  }),
  route({
    method: "POST",
    path: "/events/:id/retry",
    summary: "Send an event again, as a new event",
    scope: "control:execute",
    audit: IN_HANDLER,
    body: eventRetryInput,
    response: eventRetrySchema,
    status: 202,
    async handler(call) {
      const { id } = call.params;
      return eventRetryRecord(
        id,
        await once(call, "event.retried", (also) => retryEvent(call.env, id, also)),
      );
    },
  }),
  route({
    method: ["POST", "PUT"],
    path: "/events/:id/cancel",
    summary: "Cancel a waiting or held event",
    scope: "control:execute",
    audit: "event.cancelled",
    response: eventSchema,
    handler: ({ env, params }) => cancelEvent(env, params.id),
  }),
  route({
    method: "GET",
    path: "/attempts",
    summary: "List attempts",
    scope: "control:read",
    query: attemptListInput,
    response: pageSchema(attemptSchema),
    handler: async ({ env, query }) =>
      listAttempts(env, await selectAttempts(env.DB, await withIds(env.DB, query)), query),
  }),
  route({
    method: "GET",
    path: "/attempts/:id",
    summary: "Get an attempt",
    scope: "control:read",
    response: attemptSchema,
    handler: async ({ env, params }) => attemptRecord(await findAttempt(env, params.id)),
  }),
];
