// What routes have seen, for trying rules on real input.

import { findExecution, listExecutions } from "../../history/executions";
import { payloadKeyOf } from "../../history/records";
import { payloadAccessOf } from "../../history/redactions";
import { dataOf } from "../../history/viewer";
import { isoTime, pageInput, pageSchema } from "../../model/schemas/common";
import { executionSchema, latestInputSchema } from "../../model/schemas/history";
import { seqToMs } from "../../model/syntax/ids";
import { latestRequest } from "../../store/records/find";
import { CONNECTIONS, TRANSFORMATIONS } from "../../store/settings/kinds";
import { requireRow } from "../../store/settings/read";
import { type Route, route } from "../route";

export const routingRoutes: Route[] = [
  route({
    method: "GET",
    path: "/connections/:id/latest-input",
    summary: "Get the latest request of a connection's source, as its rules see it",
    scope: "control:read",
    response: latestInputSchema,
    async handler({ env, caller, params }) {
      const { id, source_id } = await requireRow(env.DB, CONNECTIONS, params.id);
      const latest = await latestRequest(env, source_id);
      const [data] = await dataOf(
        env,
        payloadAccessOf(caller),
        latest ? [payloadKeyOf(latest)] : [],
        "whole",
      );
      if (!latest || !data) return { connection_id: id, latest_input: null };
      const { method, path, parsed_query: query, headers, body } = data;
      const input = { method, path, query, headers, body };
      return {
        connection_id: id,
        latest_input: { request_id: latest.id, created_at: isoTime(seqToMs(latest.seq)), input },
      };
    },
  }),
  route({
    method: "GET",
    path: "/transformations/:id/executions",
    summary: "List a transformation's executions",
    scope: "control:observe",
    query: pageInput,
    response: pageSchema(executionSchema),
    handler: async ({ env, caller, params, query }) =>
      listExecutions(
        env,
        payloadAccessOf(caller),
        (await requireRow(env.DB, TRANSFORMATIONS, params.id)).id,
        query,
      ),
  }),
  route({
    method: "GET",
    path: "/transformations/:id/executions/:execution_id",
    summary: "Get an execution with its input, output and logs",
    scope: "control:observe",
    response: executionSchema,
    handler: async ({ env, caller, params }) =>
      findExecution(
        env,
        payloadAccessOf(caller),
        (await requireRow(env.DB, TRANSFORMATIONS, params.id)).id,
        params.execution_id,
      ),
  }),
];
