import { connectionObject, destinationObject, type Env } from "../env";
import { logError } from "../log";
import { mapInParallel } from "../runtime/waiting";

const PATIENCE_MS = 3000;

/**
 * Waits a while for a connection to route what it has been given, and for History to show the
 * result. What it has been given is stored, so upkeep sees to it if this fails.
 */
export async function catchUp(
  env: Env,
  route: { id: string; destination_id: string },
): Promise<void> {
  try {
    await connectionObject(env, route.id).catchUp(PATIENCE_MS);
    await destinationObject(env, route.destination_id).flush();
  } catch (error) {
    logError("replay.wake_failed", error, { connection_id: route.id });
  }
}

/** Waiting for routing keeps an operation from running far ahead of it, and so of live traffic. */
export async function awaitRouting(env: Env, connectionIds: string[]): Promise<void> {
  await mapInParallel(connectionIds, (id) => connectionObject(env, id).catchUp(PATIENCE_MS)).catch(
    (error) => logError("bulk.wake_failed", error),
  );
}
