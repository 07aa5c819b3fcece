import type { z } from "zod";
import { logError } from "../../log";
import { pageSchema } from "../../model/schemas/common";
import {
  BULK_TYPES,
  type BulkOperation,
  type BulkSubject,
  backfillInput,
  bulkListInput,
  bulkOperationSchema,
  eventBulkInput,
  requestBulkInput,
} from "../../model/schemas/recovery";
import { backfillFilter } from "../../recovery/backfill";
import { type BulkFilter, type BulkInput, filterOf } from "../../recovery/bulk-filter";
import { type BulkOrder, createOperation, dryRun } from "../../recovery/bulk-plan";
import {
  cancelOperation,
  findOperation,
  listOperations,
  newOperationRecord,
} from "../../recovery/bulk-records";
import { runOperation } from "../../recovery/bulk-run";
import { amendIdempotentResult } from "../../store/idempotency";
import { CONNECTIONS } from "../../store/settings/kinds";
import { requireRow } from "../../store/settings/read";
import { entryFor } from "../audit/actions";
import { requireScope } from "../auth/identify";
import { type Call, json, type Route, route } from "../route";
import { idempotencyKeyOf, ONCE_HEADERS, once } from "./idempotency";
import { searchableBy } from "./rights";

function runInBackground({ env, waitUntil }: Call, id: string): void {
  const failed = (error: unknown): void =>
    logError("bulk.interrupted", error, { operation_id: id });
  waitUntil(runOperation(env, id).catch(failed));
}

/**
 * The filter is read only for a new operation: a name in it may be gone when a call is repeated.
 */
async function startOperation(
  call: Call,
  subject: BulkSubject,
  order: Omit<BulkOrder, "filter">,
  readFilter: () => Promise<BulkFilter>,
): Promise<BulkOperation> {
  const { env } = call;
  const started = await once<{ id: string }>(call, `${order.type}.started`, async (alongside) => {
    const operation = await createOperation(
      env,
      { ...order, filter: await readFilter() },
      alongside,
    );
    runInBackground(call, operation.id);
    const record = newOperationRecord(operation);
    const key = idempotencyKeyOf(call);
    // Without its filter, whose search text a later erasure could not reach there.
    if (key) await amendIdempotentResult(env.DB, key, { ...record, filter: undefined });
    return record;
  });
  if ("filter" in started) return started as BulkOperation;
  return { ...(await findOperation(env, subject, started.id)), ...started };
}

const backfillRoute = route({
  method: "POST",
  path: "/connections/:id/backfill",
  summary: "Route to a connection the requests that it has not had; with dry_run, count them",
  scope: "control:execute",
  audited: true,
  headers: ONCE_HEADERS,
  body: backfillInput,
  response: bulkOperationSchema,
  status: 201,
  async handler(call) {
    const { env, params } = call;
    const { dry_run, ...span } = call.body;
    const type = "connection_backfill";
    const readFilter = async (): Promise<BulkFilter> =>
      backfillFilter(env, (await requireRow(env.DB, CONNECTIONS, params.id)).id, span);
    if (dry_run) return json(await dryRun(env, { type, filter: await readFilter() }));
    return startOperation(call, "requests", { type }, readFilter);
  },
});

const routesOf = (subject: BulkSubject, input: z.ZodType<BulkInput>): Route[] => [
  route({
    method: "POST",
    path: `/${subject}/bulk_operations`,
    summary: `Act on all ${subject} that a filter matches; with dry_run, count them`,
    scope: "control:execute",
    audited: true,
    headers: ONCE_HEADERS,
    body: input,
    response: bulkOperationSchema,
    status: 201,
    async handler(call) {
      const { env, caller, body } = call;
      const type = body.type ?? BULK_TYPES[subject][0];
      if (type === "request_bulk_erase") requireScope(caller, "control:write", "Erasing requests");
      const readFilter = async (): Promise<BulkFilter> =>
        searchableBy(caller, await filterOf(env.DB, type, body));
      if (body.dry_run) return json(await dryRun(env, { type, filter: await readFilter() }));
      return startOperation(
        call,
        subject,
        { type, newDeliveryId: body.new_delivery_id },
        readFilter,
      );
    },
  }),
  route({
    method: "GET",
    path: `/${subject}/bulk_operations`,
    summary: `List bulk operations on ${subject}`,
    scope: "control:observe",
    query: bulkListInput,
    response: pageSchema(bulkOperationSchema),
    handler: ({ env, query }) => listOperations(env, subject, query),
  }),
  route({
    method: "GET",
    path: `/${subject}/bulk_operations/:id`,
    summary: "Get a bulk operation",
    scope: "control:observe",
    response: bulkOperationSchema,
    handler: ({ env, params }) => findOperation(env, subject, params.id),
  }),
  route({
    method: "POST",
    path: `/${subject}/bulk_operations/:id/cancel`,
    summary: "Stop a bulk operation, and withdraw those of its replays that wait",
    scope: "control:execute",
    audited: true,
    response: bulkOperationSchema,
    async handler(call) {
      const entry = entryFor("bulk_operation.cancelled", call);
      const withdrawal = await cancelOperation(call.env, subject, call.params.id, entry);
      if (withdrawal) runInBackground(call, withdrawal.id);
      return findOperation(call.env, subject, call.params.id);
    },
  }),
];

export const bulkRoutes: Route[] = [
  ...routesOf("requests", requestBulkInput),
  ...routesOf("events", eventBulkInput),
  backfillRoute,
];
