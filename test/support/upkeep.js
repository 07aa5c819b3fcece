import { env } from "cloudflare:workers";
import { eventFilterSchema, requestFilterSchema } from "../../src/model/history";
import { createOperation } from "../../src/recovery/bulk-plan";
import worker from "../../src/worker";
import { until } from "./waiting";

/** Cron does not fire in tests. `variables` replace the instance's for this tick. */
export const tick = (variables) => worker.scheduled({ cron: "" }, { ...env, ...variables });

export const tickUntil = (read, isReady, variables) =>
  until(() => tick(variables).then(read), isReady);

/**
 * Ticks until every record so far is below its watermark, and so counted from the rolled-up counts.
 */
export async function rollUp() {
  for (const table of ["requests", "events", "attempts"]) {
    const query = `SELECT max(seq) < (SELECT CAST(value AS INTEGER) FROM state WHERE key = 'counted_${table}') AS done FROM ${table}`;
    await tickUntil(() => env.DB.prepare(query).first("done"));
  }
}

/** An operation whose invocation died straight after storing it: it waits for upkeep. */
export const stalledOperation = (type, filter) =>
  createOperation(
    env,
    type,
    (type.startsWith("event") ? eventFilterSchema : requestFilterSchema).parse(filter),
  );

export const stalledBulkRetry = (filter) => stalledOperation("event_bulk_retry", filter);
