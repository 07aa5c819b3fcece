// What keeps records beyond the retention period. A bulk operation or a restore holds all of them,
// but for a day at most. A connection holds what it has yet to route for as long as that takes,
// since an acknowledged webhook is never dropped.
import { type Env, numericVariable } from "../env";
import { isoTime } from "../model/common";
import { DAY_MS } from "../model/settings";
import type { RetentionHold } from "../model/status";
import { unfinishedOperations } from "../store/bulk-operations";
import { readState } from "../store/state";
import { firstUnrouted } from "../store/unrouted";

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
  const overdue = await firstUnrouted(env.DB, Date.now() - retentionMs(env));
  return overdue.map(({ id, at }) => ({ reason: "routing", id, since: isoTime(at), until: null }));
}
