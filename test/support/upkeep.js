import { env } from "cloudflare:workers";
import { eventFilterSchema, requestFilterSchema } from "../../src/model/schemas/history";
import { createOperation } from "../../src/recovery/bulk-plan";
import worker from "../../src/worker";
import { until } from "./waiting";

/** Cron does not fire in tests. `variables` replace the instance's for this tick. */
export const tick = (variables) => worker.scheduled({ cron: "" }, { ...env, ...variables });

export const tickUntil = (read, isReady, variables) =>
  until(() => tick(variables).then(read), isReady);

/** Variables with which the database counts as more than half full. */
export async function crowded() {
  const { size_after } = (await env.DB.prepare("SELECT 1").run()).meta;
  return { D1_SIZE_LIMIT_BYTES: `${Math.round(size_after / 0.6)}` };
}

/** Ticks until every record so far has left D1 for the archive, and is in the search index. */
export async function archiveAll() {
  const left = env.DB.prepare(
    "SELECT count(*) AS n FROM chunks WHERE object_key IS NULL OR indexed = 0",
  );
  await until(
    async () => tick(await crowded()).then(() => left.first("n")),
    (rows) => rows === 0,
  );
}

/** An operation whose invocation died straight after storing it: it waits for upkeep. */
export const stalledOperation = (type, filter) =>
  createOperation(env, {
    type,
    filter: (type.startsWith("event") ? eventFilterSchema : requestFilterSchema).parse(filter),
  });

export const stalledBulkRetry = (filter) => stalledOperation("event_bulk_retry", filter);
