import { z } from "zod";
import {
  identitySchema,
  loginInput,
  rotateSigningSecretInput,
  type SigningSecret,
  signingSecretInput,
  signingSecretSchema,
} from "../../model/schemas/keys";
import type { SigningSecrets } from "../../model/settings";
import { rotateSigningSecret, setSigningSecret } from "../../store/settings/project-secret";
import { signingSecrets } from "../../store/settings/signing-secrets";
import { publishSettings } from "../../upkeep/publish";
import { json, type Route, route } from "../route";
import { shownOverlapEnd } from "../settings/secrets";
import { actorOf, identifyKey } from "./identify";
import { ADMIN, endedSessionCookie, requireSameOrigin, sessionCookie } from "./session";

const shown = (secrets: SigningSecrets): SigningSecret => ({
  signing_secret: secrets.secret,
  previous_secret_expires_at: shownOverlapEnd(secrets),
});

export const authRoutes: Route[] = [
  route({
    method: "GET",
    path: "/auth/me",
    summary: "Describe the caller",
    scope: "key",
    response: identitySchema,
    handler: ({ caller }) => caller,
  }),
  route({
    method: "POST",
    path: "/auth/login",
    summary: "Exchange a key for the dashboard's cookie",
    scope: "open",
    audited: false,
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
    audited: false,
    response: z.object({ ok: z.literal(true) }),
    handler: ({ url }) => json({ ok: true }, 200, { "set-cookie": endedSessionCookie(url) }),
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
    audited: true,
    body: signingSecretInput,
    response: signingSecretSchema,
    async handler({ env, caller, body }) {
      const secrets = await setSigningSecret(env, actorOf(caller), body.signing_secret);
      await publishSettings(env);
      return shown(secrets);
    },
  }),
  route({
    method: "POST",
    path: "/project-secrets/rotate",
    summary: "Replace the signing secret, and sign with both for a while",
    scope: "admin",
    audited: true,
    body: rotateSigningSecretInput,
    response: signingSecretSchema,
    async handler({ env, caller, body }) {
      const secrets = await rotateSigningSecret(env, actorOf(caller), body.overlap);
      await publishSettings(env);
      return shown(secrets);
    },
  }),
];
