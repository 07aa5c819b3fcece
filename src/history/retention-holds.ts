// What keeps records beyond the retention period. A bulk operation or a restore holds all of them,
// but for a day at most. A connection holds what it has yet to route for as long as that takes,
// since an acknowledged webhook is never dropped.
import { type Env, numericVariable } from "../env";
import { isoTime } from "../model/schemas/common";
import type { RetentionHold } from "../model/schemas/status";
import { DAY_MS } from "../model/settings";
import { seqToMs } from "../model/syntax/ids";
import { mapInParallel } from "../runtime/waiting";
import { unfinishedOperations } from "../store/bulk-operations";
import { listViews, OLDEST_FIRST } from "../store/records/list";
import { routesBehind } from "../store/settings/routes";
import { readState } from "../store/state";

const MAX_HOLD_MS = DAY_MS;

export const retentionMs = (env: Env): number => numericVariable(env, "RETENTION_DAYS") * DAY_MS;

/** While there is one of these, retention removes nothing. */
export async function holdsOnEverything(db: D1Database): Promise<RetentionHold[]> {
  const holds: RetentionHold[] = [];
  const hold = (reason: RetentionHold["reason"], id: string, since: number): void => {
    const until = since + MAX_HOLD_MS;
    if (until > Date.now())
      holds.push({ reason, id, since: isoTime(since), until: isoTime(until) });
  };
  const backupId = await readState<string>(db, "restoring");
  if (backupId) hold("restore", backupId, (await readState<number>(db, "restoring_at")) ?? 0);
  for (const { id, created_at } of await unfinishedOperations(db))
    hold("bulk_operation", id, created_at);
  return holds;
}

/** The connections that have yet to route a request that is past the retention period. */
export async function holdsByRouting(env: Env): Promise<RetentionHold[]> {
  const cutoff = Math.floor(Date.now() - retentionMs(env));
  const holds = await mapInParallel(await routesBehind(env.DB, cutoff), async (route) => {
    const { id, source_id, routed_seq } = route;
    const unrouted = { owners: [source_id], from: routed_seq + 1, to: cutoff * 1000 };
    const oldest = await listViews(env, { subject: "requests", ...unrouted }, OLDEST_FIRST, 1);
    return oldest.map(
      ({ seq }): RetentionHold => ({
        reason: "routing",
        id,
        since: isoTime(seqToMs(seq)),
        until: null,
      }),
    );
  });
  return holds.flat();
}
