import { connectionObject, destinationObject, type Env } from "../env";
import { mapInParallel, within } from "../runtime/waiting";
import { routesWithWork } from "../store/settings/routes";

/** Anything younger is probably on its way. */
const OVERDUE_MS = 2000;
const CALL_TIMEOUT_MS = 10_000;

/** Wakes the objects of connections that are behind, in case a call or an alarm was lost. */
export async function wakeStalledRouting(env: Env): Promise<void> {
  await mapInParallel(await routesWithWork(env.DB, Date.now() - OVERDUE_MS), async (connection) => {
    await within(CALL_TIMEOUT_MS, connectionObject(env, connection.id).wake());
    await within(CALL_TIMEOUT_MS, destinationObject(env, connection.destination_id).status());
  });
}
