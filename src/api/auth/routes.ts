import { z } from "zod";
import {
  apiKeyInput,
  apiKeySchema,
  createdApiKeySchema,
  identitySchema,
  loginInput,
  rotateSigningSecretInput,
  type SigningSecret,
  signingSecretInput,
  signingSecretSchema,
} from "../../model/keys";
import { notFound } from "../../model/refusal";
import { deletedSchema } from "../../model/resource";
import type { SigningSecrets } from "../../model/settings";
import { createApiKey, deleteApiKey, listApiKeys } from "../../store/settings/api-keys";
import { rotateSigningSecret, setSigningSecret } from "../../store/settings/project-secret";
import { signingSecrets } from "../../store/signing-secrets";
import { publishSettings } from "../../upkeep/publish";
import { json, type Route, route } from "../route";
import { overlapEnd } from "../settings/secrets";
import { identifyKey } from "./identify";
import { ADMIN, endedSessionCookie, requireSameOrigin, sessionCookie } from "./session";

const shown = ({ secret, previous }: SigningSecrets): SigningSecret => ({
  signing_secret: secret,
  previous_secret_expires_at: overlapEnd(previous),
});

export const authRoutes: Route[] = [
  route({
    method: "GET",
    path: "/auth/me",
    summary: "Describe the key in use",
    scope: "key",
    response: identitySchema,
    handler: ({ caller }) => caller,
  }),
  route({
    method: "POST",
    path: "/auth/login",
    summary: "Exchange a key for the dashboard's cookie",
    scope: "open",
    body: loginInput,
    maxBodyBytes: 4096,
    response: identitySchema,
    async handler({ env, request, url, body }) {
      requireSameOrigin(request, url);
      const caller = await identifyKey(env, body.api_key);
      return json(caller, 200, { "set-cookie": await sessionCookie(env, url, caller.id ?? ADMIN) });
    },
  }),
  route({
    method: "POST",
    path: "/auth/logout",
    summary: "Clear the dashboard's cookie",
    scope: "key",
    response: z.object({ ok: z.literal(true) }),
    handler: ({ url }) => json({ ok: true }, 200, { "set-cookie": endedSessionCookie(url) }),
  }),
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
    body: apiKeyInput,
    response: z.object({ data: createdApiKeySchema }),
    status: 201,
    handler: async ({ env, body }) => ({
      data: await createApiKey(env.DB, body.name, body.scopes),
    }),
  }),
  route({
    method: "DELETE",
    path: "/project-api-keys/:id",
    summary: "Delete an API key",
    scope: "admin",
    response: z.object({ data: deletedSchema }),
    async handler({ env, params: { id } }) {
      if (!(await deleteApiKey(env.DB, id))) throw notFound("API key", id);
      return { data: { id, deleted: true as const } };
    },
  }),
  route({
    method: "GET",
    path: "/project-secrets",
    summary: "Read the secret that signs deliveries",
    scope: "admin",
    response: signingSecretSchema,
    handler: async ({ env }) => shown(await signingSecrets(env)),
  }),
  route({
    method: "PUT",
    path: "/project-secrets",
    summary: "Set the signing secret, with no overlap",
    scope: "admin",
    body: signingSecretInput,
    response: signingSecretSchema,
    async handler({ env, body }) {
      const secrets = await setSigningSecret(env, body.signing_secret);
      await publishSettings(env);
      return shown(secrets);
    },
  }),
  route({
    method: "POST",
    path: "/project-secrets/rotate",
    summary: "Replace the signing secret, and sign with both for a while",
    scope: "admin",
    body: rotateSigningSecretInput,
    response: signingSecretSchema,
    async handler({ env, body }) {
      const secrets = await rotateSigningSecret(env, body.overlap);
      await publishSettings(env);
      return shown(secrets);
    },
  }),
];
