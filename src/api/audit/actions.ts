// The audit entries of actions, as against edits of settings, which changes.ts describes.
import type { Action, NewAuditEntry } from "../../model/schemas/audit";
import { actorOf } from "../auth/identify";
import type { Call } from "../route";

/** Ids, counts and times. Other text, such as a search, may come from a payload. */
const LOGGED_KEY = /^(id|type|status|from|to|filter|\w+_(id|ids|count))$/;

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
