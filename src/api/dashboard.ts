import type { Env } from "../env";
import { notFound, Refusal } from "../model/refusal";
import { randomText } from "../model/syntax/ids";

const contentSecurityPolicy = (nonce: string): string =>
  [
    "default-src 'self'",
    `style-src 'self' 'nonce-${nonce}'`,
    "img-src 'self' data:",
    "object-src 'none'",
    "base-uri 'none'",
    "form-action 'self'",
    "frame-ancestors 'none'",
  ].join("; ");

/** An asset's name holds a hash of its contents. */
export async function dashboardAsset(env: Env, url: URL): Promise<Response> {
  const found = await env.ASSETS.fetch(new URL(url.pathname, url));
  if (!found.ok) throw notFound("file", url.pathname);
  const response = new Response(found.body, found);
  response.headers.set("cache-control", "public, max-age=31536000, immutable");
  return response;
}

/** Every screen is the same page, which reads its path. */
export async function dashboardPage(env: Env, url: URL): Promise<Response> {
  const found = await env.ASSETS.fetch(new URL("/ui/index.html", url));
  if (!found.ok)
    throw new Refusal(
      404,
      "not_found",
      "The dashboard is not built. Run npm run build, then start or deploy again.",
    );
  const nonce = randomText(26);
  return new Response((await found.text()).replaceAll("__NONCE__", nonce), {
    headers: {
      "content-type": "text/html; charset=utf-8",
      "content-security-policy": contentSecurityPolicy(nonce),
      "x-frame-options": "DENY",
      "cross-origin-opener-policy": "same-origin",
      "referrer-policy": "same-origin",
    },
  });
}
