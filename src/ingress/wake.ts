import { connectionObject, type Env } from "../env";
import { logError } from "../log";
import { mapInParallel } from "../runtime/waiting";
import type { Appended } from "../store/log";

/** Never throws: the log is the truth, and upkeep wakes a connection that has missed something. */
export async function wakeReaders(env: Env, readers: Appended["readers"]): Promise<void> {
  await mapInParallel(readers, async ({ connectionId, offer }) => {
    try {
      await connectionObject(env, connectionId).wake(offer);
    } catch (error) {
      logError("connection.wake_failed", error, { connection_id: connectionId });
    }
  });
}
