import { connectionObject, destinationObject, type Env } from "../env";
import { mapInParallel, within } from "../runtime/waiting";
import { routesWithWork } from "../store/settings/routes";

/** Anything younger is probably on its way. */
const OVERDUE_MS = 3000;
const LONG_OVERDUE_MS = 15_000;
const CALL_TIMEOUT_MS = 10_000;

/** Wakes the objects of connections that are behind, in case a call or an alarm was lost. */
export async function wakeStalledRouting(env: Env): Promise<void> {
  const now = Date.now();
  const behind = await routesWithWork(env.DB, now - OVERDUE_MS, now - LONG_OVERDUE_MS);
  await mapInParallel(behind, async (connection) => {
    await within(CALL_TIMEOUT_MS, connectionObject(env, connection.id).wake());
    await within(CALL_TIMEOUT_MS, destinationObject(env, connection.destination_id).status());
  });
}
