// Everything that upkeep does. See schedule.ts for what a chore must promise.

import { sendHeartbeat } from "../alerts/heartbeat";
import { reviewAlerts } from "../alerts/review";
import { retentionMs } from "../history/retention-holds";
import type { UpkeepGroup } from "../model/rpc/upkeep-calls";
import { resumeStalledOperation } from "../recovery/bulk-run";
import { finishActions } from "../recovery/single-actions";
import { expireSmallRows } from "../store/expiry";
import { expireAuditLog } from "../store/settings/audit";
import { resealSettings } from "../store/settings/reseal";
import {
  applyRetention,
  archiveChunks,
  convertFormat1,
  deleteObjects,
  forgetErasures,
  indexChunks,
} from "./history-chores";
import { expireListeners } from "./listeners";
import { deleteOrphanedBodies } from "./orphaned-bodies";
import { pushSettings } from "./publish";
import type { Chores } from "./schedule";
import { drainSpoolIfAny } from "./spool-drain";
import { wakeStalledRouting } from "./stalled-routing";

/** For what keeps a webhook waiting. */
const OFTEN = 20_000;
const MINUTE = 60_000;

/** The work on chunks grows with the traffic, so it has objects of its own. */
export const CHORES: Record<UpkeepGroup, Chores> = {
  general: {
    settings: { everyMs: OFTEN, run: pushSettings },
    spool: { everyMs: OFTEN, run: async (env) => void (await drainSpoolIfAny(env)) },
    routing: { everyMs: OFTEN, run: wakeStalledRouting },
    bulk: { everyMs: OFTEN, run: resumeStalledOperation },
    actions: { everyMs: MINUTE, run: finishActions },
    listeners: { everyMs: OFTEN, run: expireListeners },
    alerts: { everyMs: MINUTE, run: reviewAlerts },
    // Seldom, because R2 bills per list.
    bodies: { everyMs: 60 * MINUTE, run: deleteOrphanedBodies },
    erasures: { everyMs: 60 * MINUTE, run: forgetErasures },
    expiry: { everyMs: MINUTE, run: (env) => expireSmallRows(env.DB, retentionMs(env)) },
    secrets: { everyMs: MINUTE, run: async (env) => void (await resealSettings(env)) },
    audit: { everyMs: MINUTE, run: expireAuditLog },
    heartbeat: { everyMs: MINUTE, run: sendHeartbeat },
  },
  archiving: {
    conversion: { everyMs: OFTEN, run: convertFormat1 },
    archive: { everyMs: OFTEN, run: archiveChunks },
    index: { everyMs: OFTEN, run: indexChunks },
  },
  expiring: {
    retention: { everyMs: MINUTE, run: applyRetention },
    deletes: { everyMs: MINUTE, run: deleteObjects },
  },
};
