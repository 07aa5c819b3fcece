import { z } from "zod";
import { notFound } from "../../model/refusal";
import { apiKeyInput, apiKeySchema, createdApiKeySchema } from "../../model/schemas/keys";
import { deletedSchema } from "../../model/schemas/resource";
import { createApiKey, deleteApiKey, listApiKeys } from "../../store/settings/api-keys";
import { DESTINATIONS } from "../../store/settings/kinds";
import { type Route, route } from "../route";
import { requireIds } from "../settings/references";
import { closeTunnels } from "../tunnel";
import { actorOf } from "./identify";

export const keyRoutes: Route[] = [
  route({
    method: "GET",
    path: "/project-api-keys",
    summary: "List API keys",
    scope: "admin",
    response: z.object({ data: z.array(apiKeySchema) }),
    handler: async ({ env }) => ({ data: await listApiKeys(env.DB) }),
  }),
  route({
    method: "POST",
    path: "/project-api-keys",
    summary: "Create an API key, which is shown only once",
    scope: "admin",
    audited: true,
    body: apiKeyInput,
    response: z.object({ data: createdApiKeySchema }),
    status: 201,
    async handler({ env, caller, body: { name, scopes, expires_at = null, destination_ids } }) {
      const ids = destination_ids
        ? await requireIds(env.DB, DESTINATIONS, "destination_ids", destination_ids)
        : null;
      const fields = { name, scopes, expires_at, destination_ids: ids };
      return { data: await createApiKey(env.DB, actorOf(caller), fields) };
    },
  }),
  route({
    method: "DELETE",
    path: "/project-api-keys/:id",
    summary: "Delete an API key, and close its tunnels",
    scope: "admin",
    audited: true,
    response: z.object({ data: deletedSchema }),
    async handler({ env, caller, params: { id } }) {
      const existed = await deleteApiKey(env.DB, actorOf(caller), id);
      // Also if it was gone: this may repeat a call that failed here.
      await closeTunnels(env, id);
      if (!existed) throw notFound("API key", id);
      return { data: { id, deleted: true as const } };
    },
  }),
];
