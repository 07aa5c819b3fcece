import type { Env } from "../env";
import { allListeners, removeListener } from "../store/settings/listeners";
import { publishSettings } from "./publish";

const REMOVED_PER_RUN = 20;

/** Deletes the routes whose command was killed, or whose laptop was closed. */
export async function expireListeners(env: Env): Promise<void> {
  const expired = (await allListeners(env.DB)).filter((row) => row.expires_at <= Date.now());
  for (const listener of expired.slice(0, REMOVED_PER_RUN)) await removeListener(env.DB, listener);
  if (expired.length > 0) await publishSettings(env);
}
