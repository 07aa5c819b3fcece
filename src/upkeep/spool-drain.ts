import type { Env } from "../env";
import { drainSpool } from "../ingress/drain";
import { logError } from "../log";

const STEPS = 20;

/** Before a connection changes, so that requests that were spooled earlier are routed as of their time. */
export async function drainSpoolIfAny(env: Env): Promise<void> {
  await drainSpool(env, STEPS).catch((error) => logError("spool.drain_failed", error));
}
