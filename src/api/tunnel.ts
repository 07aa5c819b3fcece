import { z } from "zod";
import { destinationObject, type Env } from "../env";
import { Refusal } from "../model/refusal";
import { TUNNEL_CLIENT_HEADER, type TunnelClient } from "../model/rpc/tunnel";
import { mapInParallel } from "../runtime/waiting";
import { tunnelDestinationIds } from "../store/settings/delivery";
import { DESTINATIONS } from "../store/settings/kinds";
import { findListener } from "../store/settings/listeners";
import { requireRow } from "../store/settings/read";
import { admit, requireDestination } from "./auth/identify";
import { requireOwner } from "./listeners/lifetime";
import { type Route, route } from "./route";

/** Closes the tunnels that were opened with a key, or by a member. Safe to repeat. */
export async function closeTunnels(env: Env, keyId: string): Promise<void> {
  const ids = await tunnelDestinationIds(env.DB);
  await mapInParallel(ids, (id) => destinationObject(env, id).closeTunnels(keyId));
}

export const tunnelRoute: Route = route({
  method: "GET",
  path: "/connect",
  summary: "Attach a tunnel client to a CLI destination, over a WebSocket",
  scope: "tunnel:connect",
  query: z.object({
    destination_id: z.string(),
    local_url: z.string().optional().describe("Sent by FastHook's CLI, and marks the client as it"),
  }),
  status: 101,
  async handler({ env, query, request, url, caller }) {
    const { id, name, type } = await requireRow(env.DB, DESTINATIONS, query.destination_id);
    requireDestination(caller, id);
    requireOwner(caller, await findListener(env.DB, id));
    if (type !== "CLI") {
      const message = `The destination "${name}" has type ${type}. A tunnel needs type CLI.`;
      throw new Refusal(409, "not_a_cli_destination", message);
    }
    if (request.headers.get("upgrade")?.toLowerCase() !== "websocket") {
      const message = "Open this URL as a WebSocket, for example with `fasthook tunnel`.";
      throw new Refusal(400, "websocket_expected", message);
    }
    const client: TunnelClient = {
      keyId: caller.id,
      expiresAt: caller.expires_at ? Date.parse(caller.expires_at) : null,
      isFastHookCli: query.local_url !== undefined || request.headers.has("x-api-key"),
    };
    const headers = { upgrade: "websocket", [TUNNEL_CLIENT_HEADER]: JSON.stringify(client) };
    const response = await destinationObject(env, id).fetch(request.url, { headers });
    if (caller.id === null) return response;
    // A key that was deleted meanwhile found no tunnel to close.
    try {
      await admit(env, request, url, "tunnel:connect");
      return response;
    } catch (error) {
      await destinationObject(env, id).closeTunnels(caller.id);
      throw error;
    }
  },
});
