// Applies a caller's rights to the routes of history: see history/redactions.ts.
import { payloadAccessOf, Redactions } from "../../history/redactions";
import type { Identity } from "../../model/schemas/keys";
import { SEARCH_KEYS } from "../../model/schemas/recovery";
import { requireScope } from "../auth/identify";
import type { Route } from "../route";

/** The filter, marked if its search may look into redacted fields. */
export function searchableBy<Filter extends object>(caller: Identity, filter: Filter): Filter {
  if (!SEARCH_KEYS.some((key) => key in filter)) return filter;
  requireScope(caller, "control:read", "Searching payloads");
  return caller.admin ? { ...filter, unredacted: true } : filter;
}

export const withRedactedAnswer = (route: Route): Route => ({
  ...route,
  async handler(call) {
    const answer = await route.handler(call);
    if (!(answer instanceof Response))
      await Redactions.applyTo(call.env, payloadAccessOf(call.caller), answer);
    return answer;
  },
});
