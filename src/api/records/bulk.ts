import type { z } from "zod";
import { logError } from "../../log";
import { pageSchema } from "../../model/common";
import { invalidInput } from "../../model/issues";
import {
  BULK_TYPES,
  type BulkSubject,
  bulkListInput,
  bulkOperationSchema,
  eventBulkInput,
  requestBulkInput,
} from "../../model/recovery";
import { type BulkInput, createOperation, dryRun, filterOf } from "../../recovery/bulk-plan";
import { runOperation } from "../../recovery/bulk-run";
import {
  cancelOperation,
  findOperation,
  listOperations,
  operationRecord,
} from "../../recovery/bulk-store";
import { requireScope } from "../auth/identify";
import { json, type Route, route } from "../route";

const routesOf = (subject: BulkSubject, input: z.ZodType<BulkInput>): Route[] => [
  route({
    method: "POST",
    path: `/${subject}/bulk_operations`,
    summary: `Start a bulk operation on the ${subject} that a filter matches; with dry_run, answer 200 {total_count}`,
    scope: "control:execute",
    body: input,
    response: bulkOperationSchema,
    status: 201,
    async handler({ env, caller, body, waitUntil }) {
      const type = body.type ?? BULK_TYPES[subject][0];
      const filter = await filterOf(env.DB, body);
      if (type === "request_bulk_erase") {
        requireScope(caller, "control:write", "Erasing requests");
        if (filter.connection_ids)
          throw invalidInput("connection_ids", "is for retries; erasing covers every connection");
      }
      if (body.dry_run) return json(await dryRun(env, type, filter));
      const operation = await createOperation(env, type, filter);
      waitUntil(
        runOperation(env, operation.id).catch((error) =>
          logError("bulk.interrupted", error, { operation_id: operation.id }),
        ),
      );
      return operationRecord(operation);
    },
  }),
  route({
    method: "GET",
    path: `/${subject}/bulk_operations`,
    summary: `List bulk operations on ${subject}`,
    scope: "control:read",
    query: bulkListInput,
    response: pageSchema(bulkOperationSchema),
    handler: ({ env, query }) => listOperations(env.DB, subject, query),
  }),
  route({
    method: "GET",
    path: `/${subject}/bulk_operations/:id`,
    summary: "Get a bulk operation",
    scope: "control:read",
    response: bulkOperationSchema,
    handler: ({ env, params }) => findOperation(env.DB, subject, params.id),
  }),
  route({
    method: "POST",
    path: `/${subject}/bulk_operations/:id/cancel`,
    summary: "Stop a bulk operation; what it has handed on goes ahead",
    scope: "control:execute",
    response: bulkOperationSchema,
    handler: ({ env, params }) => cancelOperation(env.DB, subject, params.id),
  }),
];

export const bulkRoutes: Route[] = [
  ...routesOf("requests", requestBulkInput),
  ...routesOf("events", eventBulkInput),
];
