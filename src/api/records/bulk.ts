import type { z } from "zod";
import { logError } from "../../log";
import { pageSchema } from "../../model/common";
import {
  BULK_TYPES,
  type BulkOperation,
  type BulkSubject,
  type BulkType,
  bulkListInput,
  bulkOperationSchema,
  eventBulkInput,
  requestBulkInput,
} from "../../model/recovery";
import { type BulkFilter, type BulkInput, filterOf } from "../../recovery/bulk-filter";
import { createOperation, dryRun } from "../../recovery/bulk-plan";
import {
  cancelOperation,
  findOperation,
  listOperations,
  operationRecord,
} from "../../recovery/bulk-records";
import { runOperation } from "../../recovery/bulk-run";
import { amendIdempotentResult } from "../../store/idempotency";
import { requireScope } from "../auth/identify";
import { type Call, IN_HANDLER, json, type Route, route } from "../route";
import { idempotencyKeyOf, once } from "./idempotency";

/** The filter is read only for a new operation: a name in it may be gone when a call is repeated. */
async function startOperation(
  call: Call,
  subject: BulkSubject,
  type: BulkType,
  readFilter: () => Promise<BulkFilter>,
): Promise<BulkOperation> {
  const { env, waitUntil } = call;
  const started = await once<{ id: string }>(call, `${type}.started`, async (alongside) => {
    const operation = await createOperation(env, type, await readFilter(), alongside);
    waitUntil(
      runOperation(env, operation.id).catch((error) =>
        logError("bulk.interrupted", error, { operation_id: operation.id }),
      ),
    );
    const record = operationRecord(operation);
    const key = idempotencyKeyOf(call);
    // Without its filter, whose search text a later erasure could not reach there.
    if (key) await amendIdempotentResult(env.DB, key, { ...record, filter: undefined });
    return record;
  });
  if ("filter" in started) return started as BulkOperation;
  return { ...(await findOperation(env.DB, subject, started.id)), ...started };
}

const routesOf = (subject: BulkSubject, input: z.ZodType<BulkInput>): Route[] => [
  route({
    method: "POST",
    path: `/${subject}/bulk_operations`,
    summary: `Start a bulk operation on the ${subject} that a filter matches; with dry_run, answer 200 {total_count}`,
    scope: "control:execute",
    audit: IN_HANDLER,
    body: input,
    response: bulkOperationSchema,
    status: 201,
    async handler(call) {
      const { env, caller, body } = call;
      const type = body.type ?? BULK_TYPES[subject][0];
      if (type === "request_bulk_erase") requireScope(caller, "control:write", "Erasing requests");
      if (body.dry_run) return json(await dryRun(env, type, await filterOf(env.DB, type, body)));
      return startOperation(call, subject, type, () => filterOf(env.DB, type, body));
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
    audit: "bulk_operation.cancelled",
    response: bulkOperationSchema,
    handler: ({ env, params }) => cancelOperation(env.DB, subject, params.id),
  }),
];

export const bulkRoutes: Route[] = [
  ...routesOf("requests", requestBulkInput),
  ...routesOf("events", eventBulkInput),
];
