import { findAttempt, findEvent } from "../../history/find";
import { count, listAttempts, listEvents } from "../../history/lists";
import { withIds } from "../../history/names";
import { attemptRecords, eventRecords, payloadKeyOf } from "../../history/records";
import { payloadAccessOf } from "../../history/redactions";
import { selectAttempts, selectEvents } from "../../history/selection";
import { dataOf } from "../../history/viewer";
import { pageSchema } from "../../model/schemas/common";
import {
  type AttemptRecord,
  attemptListInput,
  attemptSchema,
  countSchema,
  dataPageInput,
  type EventRecord,
  eventFilterSchema,
  eventListInput,
  eventPageSchema,
  eventSchema,
} from "../../model/schemas/history";
import { type Route, route } from "../route";
import { download } from "./download";
import { searchableBy } from "./rights";

export const eventRoutes: Route[] = [
  route({
    method: "GET",
    path: "/events",
    summary: "List events",
    scope: "control:observe",
    query: eventListInput,
    response: eventPageSchema,
    handler: async ({ env, caller, query }) =>
      listEvents(
        env,
        await selectEvents(env, await withIds(env.DB, searchableBy(caller, query))),
        query,
        payloadAccessOf(caller),
      ),
  }),
  route({
    method: "GET",
    path: "/events/count",
    summary: "Count events",
    scope: "control:observe",
    query: eventFilterSchema,
    response: countSchema,
    handler: async ({ env, caller, query }) =>
      count(env, await selectEvents(env, await withIds(env.DB, searchableBy(caller, query)))),
  }),
  route({
    method: "GET",
    path: "/events/:id",
    summary: "Get an event with what it sends",
    scope: "control:observe",
    query: dataPageInput.pick({ include: true }),
    response: eventSchema,
    async handler({ env, caller, params }) {
      const row = await findEvent(env, params.id);
      const [data] = await dataOf(env, payloadAccessOf(caller), [payloadKeyOf(row)], "whole");
      return { ...((await eventRecords(env, [row]))[0] as EventRecord), data };
    },
  }),
  route({
    method: "GET",
    path: "/events/:id/raw_body",
    summary: "Download the body that an event sends",
    scope: "control:read",
    handler: async ({ env, caller, params }) =>
      download(
        env,
        payloadAccessOf(caller),
        params.id,
        payloadKeyOf(await findEvent(env, params.id)),
      ),
  }),
  route({
    method: "GET",
    path: "/attempts",
    summary: "List attempts",
    scope: "control:observe",
    query: attemptListInput,
    response: pageSchema(attemptSchema),
    handler: async ({ env, query }) =>
      listAttempts(env, await selectAttempts(env, await withIds(env.DB, query)), query),
  }),
  route({
    method: "GET",
    path: "/attempts/:id",
    summary: "Get an attempt",
    scope: "control:observe",
    response: attemptSchema,
    handler: async ({ env, params }) =>
      (await attemptRecords(env, [await findAttempt(env, params.id)]))[0] as AttemptRecord,
  }),
];
