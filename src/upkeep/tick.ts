import { reviewAlerts } from "../alerts/review";
import type { Env } from "../env";
import { logError } from "../log";
import { resumeStalledOperation } from "../recovery/bulk-run";
import { sleep } from "../runtime/waiting";
import { readAlertSettings } from "../store/settings/alert-settings";
import { expireAuditLog } from "../store/settings/audit";
import { resealSettings } from "../store/settings/reseal";
import { pushSettings } from "./publish";
import { applyRetention } from "./retention";
import { rollUp } from "./roll-up";
import { drainSpoolIfAny } from "./spool-drain";
import { wakeStalledRouting } from "./stalled-routing";
import { guardStorage } from "./storage";

type Chores = Record<string, (env: Env) => Promise<unknown>>;

/** Cron fires once a minute at most, and these are looked after three times as often. */
const WATCH_MS = 20_000;
const URGENT: Chores = {
  settings: pushSettings,
  spool: drainSpoolIfAny,
  routing: wakeStalledRouting,
};

const OTHERS: Chores = {
  bulk: resumeStalledOperation,
  counts: (env) => rollUp(env.DB),
  alerts: reviewAlerts,
  retention: applyRetention,
  storage: guardStorage,
  secrets: resealSettings,
  audit: expireAuditLog,
  heartbeat: sendHeartbeat,
};

const HEARTBEAT_TIMEOUT_MS = 5000;
/** `serve` ticks every few seconds, which a monitoring service would refuse. */
const HEARTBEAT_EVERY_MS = 30_000;
let lastHeartbeat = { url: "", at: 0 };

async function sendHeartbeat(env: Env): Promise<void> {
  const { heartbeat_url: url } = await readAlertSettings(env.DB);
  if (!url || (url === lastHeartbeat.url && Date.now() - lastHeartbeat.at < HEARTBEAT_EVERY_MS))
    return;
  lastHeartbeat = { url, at: Date.now() };
  const response = await fetch(url, {
    redirect: "manual",
    signal: AbortSignal.timeout(HEARTBEAT_TIMEOUT_MS),
  });
  await response.body?.cancel();
}

/** Each chore is bounded and safe to repeat, and one that fails does not keep the others from their turn. */
async function attendTo(env: Env, chores: Chores): Promise<void> {
  for (const [chore, run] of Object.entries(chores)) {
    await run(env).catch((error) => logError("upkeep.failed", error, { chore }));
  }
}

export const upkeep = (env: Env): Promise<void> => attendTo(env, { ...URGENT, ...OTHERS });

/** `tickAt` is when the cron tick began. */
export async function watchUntilNextTick(env: Env, tickAt: number): Promise<void> {
  for (const offset of [WATCH_MS, 2 * WATCH_MS]) {
    await sleep(Math.max(0, tickAt + offset - Date.now()));
    await attendTo(env, URGENT);
  }
}
