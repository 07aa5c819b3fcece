import type { Env } from "../env";
import { logEvent } from "../log";
import { type DrainStep, drainStep } from "../store/spool";
import { wakeReaders } from "./wake";

/** Moves spooled requests into the log, for at most so many steps, and says how the last step ended. */
export async function drainSpool(env: Env, maxSteps: number): Promise<DrainStep["state"]> {
  const connectionIds = new Set<string>();
  try {
    for (let steps = 0; steps < maxSteps; steps++) {
      const step = await drainStep(env);
      if (step.state !== "moved") return step.state;
      logEvent("spool.drained");
      for (const id of step.connectionIds) connectionIds.add(id);
    }
    return "moved";
  } finally {
    await wakeReaders(
      env,
      [...connectionIds].map((connectionId) => ({ connectionId })),
    );
  }
}
