import { z } from "zod";
import { findEvent } from "../../history/find";
import { notFound, Refusal } from "../../model/refusal";
import type { Identity } from "../../model/schemas/keys";
import { leaseInput, listenerInput, listenerSchema } from "../../model/schemas/listeners";
import { deletedSchema } from "../../model/schemas/resource";
import { retryEvent } from "../../recovery/event-replay";
import { logMade } from "../../store/settings/audit";
import { SOURCES, type SourceRow } from "../../store/settings/kinds";
import { allListeners, removeListener, renewListener } from "../../store/settings/listeners";
import { requireRow } from "../../store/settings/read";
import { publishSettings } from "../../upkeep/publish";
import { entryFor } from "../audit/actions";
import { requireScope } from "../auth/identify";
import { type Route, route } from "../route";
import { listenerModel, ownListener, startListener } from "./lifetime";

/** A listener gets whole payloads, so it is for those who may read them in history. */
function requireListening(caller: Identity, source: SourceRow): void {
  requireScope(caller, "control:read", "Listening");
  if (caller.destination_ids) {
    const message = "A key that is limited to destinations cannot listen to a source.";
    throw new Refusal(403, "insufficient_scope", message);
  }
  if (source.config.redact?.length)
    requireScope(caller, "admin", "Listening to a source that redacts");
}

export const listenerRoutes: Route[] = [
  route({
    method: "POST",
    path: "/listeners",
    summary: "Make a route from a source to a new CLI destination, which lasts while it is renewed",
    scope: "tunnel:connect",
    audited: true,
    body: listenerInput,
    response: listenerSchema,
    status: 201,
    async handler(call) {
      const { source_id, filter, lease } = call.body;
      const source = await requireRow(call.env.DB, SOURCES, source_id);
      requireListening(call.caller, source);
      const rules = filter ? [{ type: "filter" as const, ...filter }] : [];
      return startListener(call, { command: "listen", source: source.id, rules, lease });
    },
  }),
  route({
    method: "GET",
    path: "/listeners",
    summary: "List the routes of `fasthook listen` and `fasthook doctor`",
    scope: "control:observe",
    response: z.object({ models: z.array(listenerSchema) }),
    handler: async ({ env }) => ({ models: (await allListeners(env.DB)).map(listenerModel) }),
  }),
  route({
    method: "POST",
    path: "/listeners/:id/renew",
    summary: "Keep a listener for another lease",
    scope: "tunnel:connect",
    audited: false,
    body: leaseInput,
    response: listenerSchema,
    async handler({ env, caller, params, body }) {
      const listener = await ownListener(env, caller, params.id);
      // The source may have begun to redact, or the key lost a scope.
      requireListening(caller, await requireRow(env.DB, SOURCES, listener.source_id));
      const expires_at = Date.now() + body.lease;
      const isRenewed = await renewListener(env.DB, params.id, expires_at);
      if (!isRenewed) throw notFound("listener", params.id);
      return listenerModel({ ...listener, expires_at });
    },
  }),
  route({
    method: "POST",
    path: "/listeners/:id/replay",
    summary: "Send one of a listener's own events to it again, freshly signed",
    scope: "tunnel:connect",
    audited: true,
    body: z.strictObject({ event_id: z.string() }),
    response: z.object({ event_id: z.string() }),
    status: 202,
    async handler(call) {
      const { env, caller, params } = call;
      const { event_id } = call.body;
      const { connection_id } = await ownListener(env, caller, params.id);
      const event = await findEvent(env, event_id);
      if (event.owner !== connection_id) throw notFound("event of this listener", event_id);
      await retryEvent(env, event_id, {}, () => [logMade(entryFor("listener.replayed", call))]);
      return { event_id };
    },
  }),
  route({
    method: "DELETE",
    path: "/listeners/:id",
    summary: "Delete a listener's route now, and cancel its waiting events",
    scope: "key",
    audited: true,
    response: deletedSchema,
    async handler(call) {
      const { env, caller, params } = call;
      const listener = await ownListener(env, caller, params.id);
      await removeListener(env.DB, listener, [entryFor("listener.ended", call)]);
      await publishSettings(env);
      return { id: params.id, deleted: true as const };
    },
  }),
];
