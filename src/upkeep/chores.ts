// Everything that upkeep does. See schedule.ts for what a chore must promise.

import { sendHeartbeat } from "../alerts/heartbeat";
import { reviewAlerts } from "../alerts/review";
import { retentionMs } from "../history/retention-holds";
import { resumeStalledOperation } from "../recovery/bulk-run";
import { expireSmallRows } from "../store/expiry";
import { expireAuditLog } from "../store/settings/audit";
import { resealSettings } from "../store/settings/reseal";
import { pushSettings } from "./publish";
import { applyRetention } from "./retention";
import { rollUp } from "./roll-up";
import type { Chores } from "./schedule";
import { drainSpoolIfAny } from "./spool-drain";
import { wakeStalledRouting } from "./stalled-routing";
import { guardStorage } from "./storage";

/** For what keeps a webhook waiting. */
const OFTEN = 20_000;
const MINUTE = 60_000;

export const CHORES: Chores = {
  settings: { everyMs: OFTEN, run: pushSettings },
  spool: { everyMs: OFTEN, run: async (env) => void (await drainSpoolIfAny(env)) },
  routing: { everyMs: OFTEN, run: wakeStalledRouting },
  bulk: { everyMs: OFTEN, run: resumeStalledOperation },
  counts: { everyMs: MINUTE, run: (env) => rollUp(env.DB) },
  alerts: { everyMs: MINUTE, run: reviewAlerts },
  retention: { everyMs: MINUTE, run: applyRetention },
  storage: { everyMs: MINUTE, run: guardStorage },
  expiry: { everyMs: MINUTE, run: (env) => expireSmallRows(env.DB, retentionMs(env)) },
  secrets: { everyMs: MINUTE, run: async (env) => void (await resealSettings(env)) },
  audit: { everyMs: MINUTE, run: expireAuditLog },
  heartbeat: { everyMs: MINUTE, run: sendHeartbeat },
};
