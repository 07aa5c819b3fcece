// The dashboard's cookie. It holds a key's id and an expiry under a signature, never the key.
import { parseSigned, serialize, serializeSigned } from "hono/utils/cookie";
import type { Env } from "../../env";
import { Refusal } from "../../model/refusal";

const LIFETIME_SECONDS = 7 * 86_400;

/** Stands for the admin key, which has no id. */
export const ADMIN = "admin";

/** Browsers share cookies between ports, so two local instances need two names. */
const cookieName = (url: URL): string =>
  `${url.protocol === "https:" ? "__Secure-" : ""}fasthook_session${url.port}`;

/** The path keeps the cookie off /in/, from where it would be forwarded to receivers. */
const attributes = (url: URL) =>
  ({ path: "/v1", httpOnly: true, sameSite: "Strict", secure: url.protocol === "https:" }) as const;

const signingKey = (env: Env): string =>
  `session\n${env.FASTHOOK_API_KEY}\n${env.FASTHOOK_ENCRYPTION_KEY ?? ""}`;

export function sessionCookie(env: Env, url: URL, keyId: string): Promise<string> {
  const value = `${keyId}-${Date.now() + LIFETIME_SECONDS * 1000}`;
  return serializeSigned(cookieName(url), value, signingKey(env), {
    ...attributes(url),
    maxAge: LIFETIME_SECONDS,
  });
}

export const endedSessionCookie = (url: URL): string =>
  serialize(cookieName(url), "", { ...attributes(url), maxAge: 0 });

/** The id of the key that signed in, or null without a valid, unexpired cookie. */
export async function sessionKeyId(env: Env, request: Request, url: URL): Promise<string | null> {
  const name = cookieName(url);
  const cookies = await parseSigned(request.headers.get("cookie") ?? "", signingKey(env), name);
  const [keyId, expires] = (cookies[name] || "").split("-");
  return keyId && Date.now() < Number(expires) ? keyId : null;
}

/** SameSite alone would let in sibling subdomains, and other ports of this host. */
export function requireSameOrigin({ headers }: Request, url: URL): void {
  const site = headers.get("sec-fetch-site");
  const origin = headers.get("origin");
  // Behind a proxy that ends TLS, the gateway sees another scheme than the browser.
  const ownOrigin = origin === null || origin === url.origin || origin === `https://${url.host}`;
  if (site === null ? ownOrigin : site === "same-origin" || site === "none") return;
  throw new Refusal(
    403,
    "cross_site_request",
    "The dashboard's sign-in works only from its own origin. Use Authorization: Bearer <key>.",
  );
}

/** No other origin can add a header without a CORS preflight, which the API never grants. */
export function requireDashboardRequest(request: Request, url: URL): void {
  requireSameOrigin(request, url);
  if (
    request.method === "GET" ||
    request.method === "HEAD" ||
    request.headers.get("x-fasthook-ui") === "1"
  )
    return;
  throw new Refusal(
    403,
    "cross_site_request",
    "A change made with a browser's sign-in needs the header x-fasthook-ui: 1.",
  );
}
