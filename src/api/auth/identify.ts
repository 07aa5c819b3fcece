// A caller is named by the first of these that the request has: a bearer key, the dashboard's
// cookie, or a Cloudflare Access token. A browser sends the last two by itself, so they count only
// for requests from the dashboard's own page.
import type { Env } from "../../env";
import { logError } from "../../log";
import { Refusal } from "../../model/refusal";
import type { Actor } from "../../model/schemas/audit";
import { isoTime } from "../../model/schemas/common";
import { type ApiKey, grantedBy, type Identity, type Permission } from "../../model/schemas/keys";
import { safeEqual } from "../../providers/hmac";
import { apiKeyWithId, apiKeyWithText, noteKeyUse } from "../../store/settings/api-keys";
import { findMember } from "../../store/settings/members";
import type { Access } from "../route";
import { type AccessSession, accessSession } from "./access";
import { ADMIN, requireDashboardRequest, sessionKeyId } from "./session";

const ANONYMOUS: Identity = {
  type: "key",
  id: null,
  name: "anonymous",
  admin: false,
  scopes: [],
  expires_at: null,
  destination_ids: null,
};
const OWNER: Identity = {
  ...ANONYMOUS,
  type: "admin",
  name: "admin",
  admin: true,
  scopes: grantedBy(["admin"]),
};

export const actorOf = ({ type, id, name }: Identity): Actor => ({ type, id, name });

const unauthorized = (message: string): Refusal => new Refusal(401, "unauthorized", message);

function adminKey(env: Env): string {
  const key = env.FASTHOOK_API_KEY?.trim();
  if (key) return key;
  throw unauthorized(
    "The API is closed because this instance has no admin key. Set its FASTHOOK_API_KEY secret.",
  );
}

const hasExpired = ({ expires_at }: ApiKey): boolean =>
  expires_at !== null && Date.parse(expires_at) <= Date.now();

async function holderOf(env: Env, key: ApiKey): Promise<Identity> {
  // Reading must go on while D1 refuses writes.
  await noteKeyUse(env.DB, key).catch((error) => logError("key.use_not_noted", error));
  const { id, name, expires_at, destination_ids } = key;
  return { ...ANONYMOUS, id, name, scopes: grantedBy(key.scopes), expires_at, destination_ids };
}

/** The admin key is checked without storage, so it works while D1 is down. */
export async function identifyKey(env: Env, text: string): Promise<Identity> {
  if (safeEqual(text, adminKey(env))) return OWNER;
  const key = await apiKeyWithText(env.DB, text);
  if (!key) throw unauthorized("The API key is not valid for this instance, or was deleted.");
  if (hasExpired(key)) throw unauthorized(`The API key expired at ${key.expires_at}.`);
  return holderOf(env, key);
}

async function identifyMember(env: Env, { email, expiresAt }: AccessSession): Promise<Identity> {
  const member = email === null ? null : await findMember(env.DB, email);
  if (!member) {
    const message = email
      ? `${email} is not a member of this instance. Ask its administrator to add you.`
      : "A service token only gets a call past Cloudflare Access. Send an API key with it.";
    throw new Refusal(403, "not_a_member", message);
  }
  return {
    ...ANONYMOUS,
    type: "member",
    id: member.email,
    name: member.email,
    scopes: grantedBy(member.scopes),
    expires_at: isoTime(expiresAt),
  };
}

async function identifyBrowser(env: Env, request: Request, url: URL): Promise<Identity> {
  const keyId = await sessionKeyId(env, request, url);
  if (keyId === ADMIN) return OWNER;
  const key = keyId && (await apiKeyWithId(env.DB, keyId));
  if (key && !hasExpired(key)) return holderOf(env, key);
  const session = await accessSession(env, request);
  if (session) return identifyMember(env, session);
  throw unauthorized(
    keyId
      ? "The key that signed this browser in has expired, or was deleted."
      : "Send an API key as Authorization: Bearer <key>.",
  );
}

async function identify(env: Env, request: Request, url: URL): Promise<Identity> {
  adminKey(env);
  const bearer = /^Bearer +(.+)$/i.exec(request.headers.get("authorization") ?? "")?.[1];
  if (bearer) return identifyKey(env, bearer);
  const caller = await identifyBrowser(env, request, url);
  requireDashboardRequest(request, url);
  return caller;
}

export function requireScope(caller: Identity, scope: Permission, what = "This call"): void {
  if (caller.scopes.includes(scope)) return;
  const needed = scope === "admin" ? "the admin key" : `the scope ${scope}`;
  const message = `${what} needs ${needed}; ${caller.name} has ${caller.scopes.join(", ")}.`;
  throw new Refusal(403, "insufficient_scope", message);
}

/** For the calls that hand a destination's events to the caller. */
export function requireDestination(caller: Identity, destinationId: string): void {
  if (caller.destination_ids?.includes(destinationId) ?? true) return;
  const message = `This key is limited to the destinations ${caller.destination_ids?.join(", ")}.`;
  throw new Refusal(403, "destination_not_allowed", message);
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
