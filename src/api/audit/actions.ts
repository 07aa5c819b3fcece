// Logs a call whose route names an audit action. Such a call may span D1, R2 and objects, so its
// entry is written first: no action goes unlogged, and one cut short by a fault stays unconfirmed.
import { logError } from "../../log";
import { Refusal } from "../../model/refusal";
import type { Action, NewAuditEntry } from "../../model/schemas/audit";
import { confirmEntry, discardEntry, logAhead } from "../../store/settings/audit";
import { actorOf } from "../auth/identify";
import type { Call } from "../route";

/** Ids, counts and times. Other text, such as a search, may come from a payload. */
const LOGGED_KEY = /^(id|type|status|from|to|filter|paused_connections|\w+_(id|ids|count))$/;

function idsIn(answer: unknown): Record<string, unknown> {
  const logged = Object.entries(answer ?? {}).filter(([key]) => LOGGED_KEY.test(key));
  return Object.fromEntries(
    logged.map(([key, value]) => [key, key === "filter" ? idsIn(value) : value]),
  );
}

/** For a handler to commit with its change: the call's subject, and the ids in its body. */
export const entryFor = (action: Action, { caller, params, rawBody }: Call): NewAuditEntry => ({
  actor: actorOf(caller),
  action,
  resource_id: params.id ?? null,
  after: idsIn(rawBody),
});

export async function logged(action: Action, call: Call, act: () => unknown): Promise<unknown> {
  const { env, caller, params } = call;
  const resource_id = params.id ?? null;
  const id = await logAhead(env.DB, { actor: actorOf(caller), action, resource_id });
  // The caller is told the action's outcome, whatever becomes of the entry.
  const settle = (write: Promise<void>): Promise<void> =>
    write.catch((error) => logError("audit.unconfirmed", error, { id }));
  try {
    const answer = await act();
    const after = answer instanceof Response ? {} : idsIn(answer);
    const subject = typeof after.id === "string" ? after.id : resource_id;
    await settle(confirmEntry(env.DB, id, { resource_id: subject, after }));
    return answer;
  } catch (error) {
    if (error instanceof Refusal && error.status < 500) await settle(discardEntry(env.DB, id));
    throw error;
  }
}
