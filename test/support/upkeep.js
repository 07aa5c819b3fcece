import { env } from "cloudflare:workers";
import { eventFilterSchema } from "../../src/model/history";
import { createOperation } from "../../src/recovery/bulk-plan";
import { upkeep } from "../../src/upkeep/tick";
import { until } from "./waiting";

/** Cron does not fire in tests. `variables` replace the instance's for this tick. */
export const tick = (variables) => upkeep({ ...env, ...variables });

export const tickUntil = (read, isReady, variables) =>
  until(() => tick(variables).then(read), isReady);

/** Ticks until every record so far is below its watermark, and so counted from the rolled-up counts. */
export async function rollUp() {
  for (const table of ["requests", "events", "attempts"]) {
    const query = `SELECT max(seq) < (SELECT CAST(value AS INTEGER) FROM state WHERE key = 'counted_${table}') AS done FROM ${table}`;
    await tickUntil(() => env.DB.prepare(query).first("done"));
  }
}

/** A bulk retry whose invocation died straight after storing it: it stays where it is until upkeep finds it. */
export const stalledBulkRetry = (filter) =>
  createOperation(env, "event_bulk_retry", eventFilterSchema.parse(filter));
