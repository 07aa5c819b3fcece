import { z } from "zod";
import { findRequest } from "../../history/find";
import { count, listEvents, listRequests } from "../../history/lists";
import { withIds } from "../../history/names";
import { ignoredEventRecord, payloadKeyOf, requestRecords } from "../../history/records";
import { payloadAccessOf } from "../../history/redactions";
import { selectEvents, selectRequests } from "../../history/selection";
import { traceRequest } from "../../history/trace";
import { dataOf } from "../../history/viewer";
import {
  countSchema,
  dataPageInput,
  eventPageSchema,
  ignoredEventSchema,
  type RequestRecord,
  requestFilterSchema,
  requestListInput,
  requestPageSchema,
  requestSchema,
  traceSchema,
} from "../../model/schemas/history";
import { type Route, route } from "../route";
import { download } from "./download";
import { searchableBy } from "./rights";

export const requestRoutes: Route[] = [
  route({
    method: "GET",
    path: "/requests",
    summary: "List requests",
    scope: "control:observe",
    query: requestListInput,
    response: requestPageSchema,
    handler: async ({ env, caller, query }) =>
      listRequests(
        env,
        await selectRequests(env, await withIds(env.DB, searchableBy(caller, query))),
        query,
        payloadAccessOf(caller),
      ),
  }),
  route({
    method: "GET",
    path: "/requests/count",
    summary: "Count requests",
    scope: "control:observe",
    query: requestFilterSchema,
    response: countSchema,
    handler: async ({ env, caller, query }) =>
      count(env, await selectRequests(env, await withIds(env.DB, searchableBy(caller, query)))),
  }),
  route({
    method: "GET",
    path: "/requests/:id",
    summary: "Get a request with its payload",
    scope: "control:observe",
    query: dataPageInput.pick({ include: true }),
    response: requestSchema,
    async handler({ env, caller, params }) {
      const row = await findRequest(env, params.id);
      const [[record], [data]] = await Promise.all([
        requestRecords(env, [row]),
        dataOf(env, payloadAccessOf(caller), [payloadKeyOf(row)], "whole"),
      ]);
      return { ...(record as RequestRecord), data };
    },
  }),
  route({
    method: "GET",
    path: "/requests/:id/raw_body",
    summary: "Download a request's body",
    scope: "control:read",
    async handler({ env, caller, params }) {
      return download(
        env,
        payloadAccessOf(caller),
        params.id,
        payloadKeyOf(await findRequest(env, params.id)),
      );
    },
  }),
  route({
    method: "GET",
    path: "/requests/:id/events",
    summary: "List a request's events, and their replays",
    scope: "control:observe",
    query: dataPageInput,
    response: eventPageSchema,
    async handler({ env, caller, params, query }) {
      const { id } = await findRequest(env, params.id);
      return listEvents(
        env,
        await selectEvents(env, { request_id: [id] }),
        query,
        payloadAccessOf(caller),
      );
    },
  }),
  route({
    method: "GET",
    path: "/requests/:id/ignored_events",
    summary: "List a request's events that a filter or deduplication dropped",
    scope: "control:observe",
    query: dataPageInput,
    response: eventPageSchema.extend({ models: z.array(ignoredEventSchema) }),
    async handler({ env, caller, params, query }) {
      const { id } = await findRequest(env, params.id);
      const page = await listEvents(
        env,
        await selectEvents(env, { request_id: [id], ignored: true }),
        query,
        payloadAccessOf(caller),
      );
      return { ...page, models: page.models.map(ignoredEventRecord) };
    },
  }),
  route({
    method: "GET",
    path: "/requests/:id/trace",
    summary: "Get a request and all that came of it",
    scope: "control:observe",
    response: traceSchema,
    handler: ({ env, caller, params }) => traceRequest(env, payloadAccessOf(caller), params.id),
  }),
];
