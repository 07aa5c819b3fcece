import type { Env } from "../env";
import { drainSpool } from "../ingress/drain";
import { logError } from "../log";
import { Refusal } from "../model/refusal";

const STEPS = 20;

/** Returns whether the spool is known to be empty. */
export async function drainSpoolIfAny(env: Env): Promise<boolean> {
  try {
    return (await drainSpool(env, STEPS)) === "empty";
  } catch (error) {
    logError("spool.drain_failed", error);
    return false;
  }
}

/** Before a connection stops making events: what joined the log after that would never get one. */
export async function requireEmptySpool(env: Env): Promise<void> {
  if (await drainSpoolIfAny(env)) return;
  throw new Refusal(
    503,
    "spool_not_empty",
    "Webhooks that were accepted earlier may still be waiting in R2, " +
      "and would miss this connection. Nothing was changed. Pause it, or try again shortly.",
  );
}
