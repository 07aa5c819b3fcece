import type { Env } from "../../env";
import { type ApiKey, grantedBy, type Identity, type Permission } from "../../model/keys";
import { Refusal } from "../../model/refusal";
import { safeEqual } from "../../providers/hmac";
import { apiKeyWithId, apiKeyWithText } from "../../store/settings/api-keys";
import type { Access } from "../route";
import { ADMIN, requireDashboardRequest, sessionKeyId } from "./session";

const ANONYMOUS: Identity = { id: null, name: "anonymous", admin: false, scopes: [] };
const OWNER: Identity = { id: null, name: "admin", admin: true, scopes: grantedBy(["admin"]) };

const unauthorized = (message: string): Refusal => new Refusal(401, "unauthorized", message);

function adminKey(env: Env): string {
  const key = env.FASTHOOK_API_KEY?.trim();
  if (!key)
    throw unauthorized(
      "The API is closed because this instance has no admin key. Set its FASTHOOK_API_KEY secret.",
    );
  return key;
}

function holderOf(key: ApiKey | undefined): Identity {
  if (!key) throw unauthorized("The API key is not valid for this instance, or was deleted.");
  return { id: key.id, name: key.name, admin: false, scopes: grantedBy(key.scopes) };
}

/** The admin key is checked without storage, so it works while D1 is down. */
export async function identifyKey(env: Env, key: string): Promise<Identity> {
  return safeEqual(key, adminKey(env)) ? OWNER : holderOf(await apiKeyWithText(env.DB, key));
}

async function identify(env: Env, request: Request, url: URL): Promise<Identity> {
  adminKey(env);
  const bearer = /^Bearer +(.+)$/i.exec(request.headers.get("authorization") ?? "")?.[1];
  if (bearer) return identifyKey(env, bearer);
  const keyId = await sessionKeyId(env, request, url);
  if (!keyId) throw unauthorized("Send an API key as Authorization: Bearer <key>.");
  requireDashboardRequest(request, url);
  return keyId === ADMIN ? OWNER : holderOf(await apiKeyWithId(env.DB, keyId));
}

export function requireScope(caller: Identity, scope: Permission, what = "This call"): void {
  if (caller.scopes.includes(scope)) return;
  const needed = scope === "admin" ? "the admin key" : `a key with the scope ${scope}`;
  throw new Refusal(
    403,
    "insufficient_scope",
    `${what} needs ${needed}; this key has ${caller.scopes.join(", ")}.`,
  );
}

/** Who is calling. Throws unless they have the access that a route asks for. */
export async function admit(
  env: Env,
  request: Request,
  url: URL,
  access: Access,
): Promise<Identity> {
  if (access === "open") return ANONYMOUS;
  const caller = await identify(env, request, url);
  if (access !== "key") requireScope(caller, access);
  return caller;
}
