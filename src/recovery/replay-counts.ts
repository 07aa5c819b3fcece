// What has become of the replays that bulk operations made. It is counted from History each time,
// so it follows them for as long as they are stored.
import type { Env } from "../env";
import { makesReplays } from "../model/schemas/recovery";
import { isWaiting } from "../model/vocabulary";
import { mapInParallel } from "../runtime/waiting";
import { type OperationRow, readOperation } from "../store/bulk-operations";
import { tally } from "../store/records/tally";
import { routesBehind } from "../store/settings/routes";
import { isOfEvents } from "./bulk-filter";

/** Of events. Those that a rule ignored are in none. */
export interface ReplayCounts {
  delivered: number;
  waiting: number;
  undelivered: number;
}

/** For the difference between the Worker's clock and the database's. */
const CLOCK_SKEW_MS = 2000;

/** An entry per operation and connection: request replays that have yet to become events. */
async function unroutedReplays(
  env: Env,
  operations: OperationRow[],
): Promise<{ id: string; n: number }[]> {
  if (operations.length === 0) return [];
  const end = Math.max(...operations.map(({ finished_at }) => finished_at ?? Date.now()));
  const behind = await routesBehind(env.DB, end + CLOCK_SKEW_MS);
  const unrouted: { id: string; n: number }[] = [];
  // One after another, since a tally opens several chunks at once.
  for (const { id, source_id, routed_seq, closed } of behind) {
    const own = operations.filter(
      ({ filter }) => JSON.parse(filter).connection_ids?.includes(id) ?? true,
    );
    if (own.length === 0 || closed?.startsWith("connection")) continue;
    const facets = [{ operation_id: own.map((operation) => operation.id) }];
    const selection = { owners: [source_id], from: routed_seq + 1, facets };
    for (const { facet, n } of await tally(env, { subject: "requests", ...selection }, "all"))
      unrouted.push({ id: facet.operation_id as string, n });
  }
  return unrouted;
}

/** By id, for those of the operations that make replays. */
export async function replayCounts(
  env: Env,
  all: OperationRow[],
): Promise<Map<string, ReplayCounts>> {
  const operations = all.filter(({ type }) => makesReplays(type));
  const counts = new Map(
    operations.map(({ id }) => [id, { delivered: 0, waiting: 0, undelivered: 0 }]),
  );
  if (operations.length === 0) return counts;
  const of = (id?: string): ReplayCounts => counts.get(id as string) as ReplayCounts;
  // These first: one that is routed between the two reads must not be missed by both.
  const ofRequests = operations.filter(({ type }) => !isOfEvents(type));
  for (const { id, n } of await unroutedReplays(env, ofRequests)) of(id).waiting += n;
  const facets = [{ operation_id: [...counts.keys()], ignored_reason: [undefined] }];
  for (const { facet, n } of await tally(env, { subject: "events", facets }, "all")) {
    const ended = facet.status === "SUCCESSFUL" ? "delivered" : "undelivered";
    of(facet.operation_id)[isWaiting(facet.status) ? "waiting" : ended] += n;
  }
  return counts;
}

/**
 * By id, how many replays the operations made that were stopped early. A step makes its replays
 * before it is counted, so the last one may be missing from `done_count`.
 */
export async function replaysOfStopped(
  env: Env,
  all: OperationRow[],
): Promise<Map<string | undefined, number>> {
  const made = new Map<string | undefined, number>();
  const stopped = all.filter(
    ({ type, status }) => makesReplays(type) && (status === "CANCELLED" || status === "FAILED"),
  );
  const bySubject = Map.groupBy(stopped, ({ type }) => (isOfEvents(type) ? "events" : "requests"));
  for (const [subject, own] of bySubject) {
    const facets = [{ operation_id: own.map(({ id }) => id) }];
    for (const { facet, n } of await tally(env, { subject, facets }, "all"))
      made.set(facet.operation_id, (made.get(facet.operation_id) ?? 0) + n);
  }
  return made;
}

export async function anyReplayWaits(env: Env, operationIds: string[]): Promise<boolean> {
  const rows = await mapInParallel(operationIds, (id) => readOperation(env.DB, id));
  const counts = await replayCounts(
    env,
    rows.filter((row) => row !== null),
  );
  return [...counts.values()].some(({ waiting }) => waiting > 0);
}
