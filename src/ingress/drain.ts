import type { Env } from "../env";
import { logEvent } from "../log";
import { type DrainStep, drainStep } from "../store/log/spool";
import { wakeReaders } from "./wake";

/** Moves spooled requests into the log, for so many steps at most, and says how the last ended. */
export async function drainSpool(
  env: Env,
  maxSteps: number,
  orderedSourceId?: string,
): Promise<DrainStep["state"]> {
  for (let steps = 0; steps < maxSteps; steps++) {
    const { state, connectionIds } = await drainStep(env, orderedSourceId);
    if (state !== "moved") return state;
    logEvent("spool.drained");
    await wakeReaders(
      env,
      connectionIds.map((connectionId) => ({ connectionId })),
    );
  }
  return "moved";
}
