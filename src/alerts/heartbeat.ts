import type { Env } from "../env";
import { readAlertSettings } from "../store/settings/alert-settings";

const TIMEOUT_MS = 5000;
/** `serve` runs upkeep every few seconds, which a monitoring service would refuse. */
const MIN_GAP_MS = 30_000;
let last = { url: "", at: 0 };

export async function sendHeartbeat(env: Env): Promise<void> {
  const { heartbeat_url: url } = await readAlertSettings(env.DB);
  if (!url || (url === last.url && Date.now() - last.at < MIN_GAP_MS)) return;
  last = { url, at: Date.now() };
  const response = await fetch(url, {
    redirect: "manual",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  await response.body?.cancel();
}
