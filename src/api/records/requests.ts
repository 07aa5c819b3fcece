import { z } from "zod";
import { findRequest } from "../../history/find";
import { count, listEvents, listRequests } from "../../history/lists";
import { withIds } from "../../history/names";
import { ignoredEventRecord, requestRecord } from "../../history/records";
import { selectEvents, selectRequests } from "../../history/selection";
import { traceRequest } from "../../history/trace";
import { dataOf } from "../../history/viewer";
import {
  countSchema,
  dataPageInput,
  eventPageSchema,
  ignoredEventSchema,
  requestFilterSchema,
  requestListInput,
  requestPageSchema,
  requestSchema,
  traceSchema,
} from "../../model/history";
import { requestRetryInput, requestRetrySchema } from "../../model/recovery";
import { eraseRequests } from "../../recovery/erase";
import { retryRequest } from "../../recovery/request-replay";
import { IN_HANDLER, type Route, route } from "../route";
import { download } from "./download";
import { once } from "./idempotency";

export const requestRoutes: Route[] = [
  route({
    method: "GET",
    path: "/requests",
    summary: "List requests",
    scope: "control:read",
    query: requestListInput,
    response: requestPageSchema,
    handler: async ({ env, query }) =>
      listRequests(env, await selectRequests(env.DB, await withIds(env.DB, query)), query),
  }),
  route({
    method: "GET",
    path: "/requests/count",
    summary: "Count requests",
    scope: "control:read",
    query: requestFilterSchema,
    response: countSchema,
    handler: async ({ env, query }) =>
      count(env, await selectRequests(env.DB, await withIds(env.DB, query))),
  }),
  route({
    method: "GET",
    path: "/requests/:id",
    summary: "Get a request with its payload",
    scope: "control:read",
    query: dataPageInput.pick({ include: true }),
    response: requestSchema,
    async handler({ env, params }) {
      const row = await findRequest(env, params.id);
      const [data] = await dataOf(env, [["", row.seq, null]], "whole");
      return { ...requestRecord(row), data };
    },
  }),
  route({
    method: "GET",
    path: "/requests/:id/raw_body",
    summary: "Download a request's body",
    scope: "control:read",
    async handler({ env, params }) {
      const { id, seq } = await findRequest(env, params.id);
      return download(env, id, ["", seq, null]);
    },
  }),
  route({
    method: "GET",
    path: "/requests/:id/events",
    summary: "List a request's events, and their replays",
    scope: "control:read",
    query: dataPageInput,
    response: eventPageSchema,
    async handler({ env, params, query }) {
      const { id } = await findRequest(env, params.id);
      return listEvents(env, await selectEvents(env.DB, { request_id: [id] }), query);
    },
  }),
  route({
    method: "GET",
    path: "/requests/:id/ignored_events",
    summary: "List a request's events that a filter or deduplication dropped",
    scope: "control:read",
    query: dataPageInput,
    response: eventPageSchema.extend({ models: z.array(ignoredEventSchema) }),
    async handler({ env, params, query }) {
      const { id } = await findRequest(env, params.id);
      const page = await listEvents(
        env,
        await selectEvents(env.DB, { request_id: [id] }, "only"),
        query,
      );
      return { ...page, models: page.models.map(ignoredEventRecord) };
    },
  }),
  route({
    method: "GET",
    path: "/requests/:id/trace",
    summary: "Get a request and all that came of it",
    scope: "control:read",
    response: traceSchema,
    handler: ({ env, params }) => traceRequest(env, params.id),
  }),
  route({
    method: "POST",
    path: "/requests/:id/retry",
    summary: "Route a request again, under the current rules",
    scope: "control:execute",
    audit: IN_HANDLER,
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
      const { id, seq } = await findRequest(env, params.id);
      await eraseRequests(env, [seq]);
      return { id, deleted: true as const };
    },
  }),
];
