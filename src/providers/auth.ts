import type { MessageHead } from "../model/message";
import { PROVIDERS, type Scheme } from "../model/provider-table";
import { hmac } from "../model/providers/rows";
import { EXTRA_AUTH_KEYS } from "../model/providers/types";
import type { SourceAuth } from "../model/source-auth";
import { topicsOf } from "./certificates";
import { keysOf } from "./hmac";
import { publicKey } from "./public-key";
import { asRequested, withPath, withQuery } from "./urls";

/** Basic, API key and generic HMAC are schemes like any provider's. */
export function schemeOf(auth: SourceAuth): Scheme {
  switch (auth.type) {
    case "PROVIDER_SIGNATURE":
      return PROVIDERS[auth.provider].scheme;
    case "BASIC_AUTH":
      return { kind: "basic" };
    case "API_KEY":
      return { kind: "header-token", header: auth.header_name.toLowerCase() };
    case "HMAC":
      return hmac(auth.signature_header.toLowerCase(), {
        hash: auth.algorithm,
        encoding: auth.encoding,
        prefix: auth.prefix ?? "",
      });
  }
}

/** Settings that a provider needs and lacks, or has and cannot use. */
export function misfitSettings(auth: SourceAuth): { key: string; problem: string }[] {
  if (auth.type !== "PROVIDER_SIGNATURE") return [];
  const { label, needs, optional } = PROVIDERS[auth.provider];
  return EXTRA_AUTH_KEYS.flatMap((key) => {
    const [given, needed] = [auth[key] !== undefined, needs.includes(key)];
    if (needed && !given && auth.secret !== undefined)
      return { key, problem: `${label} needs it besides the secret` };
    if (given && !needed && !optional.includes(key))
      return { key, problem: `${label} has no use for it; leave it out` };
    return [];
  });
}

/** "" if there is none yet. */
export function secretOf(auth: SourceAuth): string {
  if (auth.type === "BASIC_AUTH") return auth.password;
  return (auth.type === "API_KEY" ? auth.api_key : auth.secret) ?? "";
}

export function usernameOf(auth: SourceAuth): string {
  return ("username" in auth && auth.username) || "";
}

/**
 * What the provider may have signed as the URL, the likelier first. `auth.url` stands for the
 * source's URL, which a path may follow, or for a whole URL that a proxy maps to one with a path.
 */
export function providerUrls(
  auth: SourceAuth,
  seen: string,
  { path, query }: Pick<MessageHead, "path" | "query">,
): [string, ...string[]] {
  if (auth.type !== "PROVIDER_SIGNATURE" || !auth.url) return [seen];
  const whole = withQuery(asRequested(auth.url), query);
  if (path === "/") return [whole];
  const extended = withPath(whole, path);
  return whole.split("?", 1)[0]?.endsWith(path) ? [whole, extended] : [extended, whole];
}

/** Headers that carry the secret itself. They are never forwarded, or stored in the clear. */
export function credentialHeaders(auth: SourceAuth): string[] {
  const scheme = schemeOf(auth);
  if (scheme.kind === "basic") return ["authorization"];
  if (scheme.kind === "header-token") return [scheme.header];
  // Google's token is good for any body, for an hour.
  if (scheme.kind === "jwt" && scheme.issuer === "google") return [scheme.header];
  return auth.type === "PROVIDER_SIGNATURE" && PROVIDERS[auth.provider].handshake === "asana"
    ? ["x-hook-secret"]
    : [];
}

export function credentialInBody(auth: SourceAuth): boolean {
  return schemeOf(auth).kind === "client-state";
}

/** Why the secret cannot be right, or null. A provider's source may be without one. */
export function checkSecret(auth: SourceAuth): string | null {
  if (auth.type === "PROVIDER_SIGNATURE" && auth.secret === undefined) return null;
  const [scheme, secret] = [schemeOf(auth), secretOf(auth)];
  if (!secret) return "The secret is empty";
  if (scheme.kind === "basic")
    return usernameOf(auth).includes(":") ? "A Basic username cannot contain a colon" : null;
  if (scheme.kind === "header-token" && /^\s|\s$|\p{Cc}/u.test(secret)) {
    return "A secret sent in a header cannot have control characters, or spaces at either end";
  }
  if (scheme.kind === "public-key" && !publicKey(scheme, secret)) {
    return scheme.algorithm === "ed25519"
      ? "The secret must be the application's public key: 64 hexadecimal digits"
      : "The secret must be the verification key: an ECDSA public key in base64";
  }
  if (scheme.kind === "certificate" && scheme.issuer === "sns") {
    const isArn = (text: string): boolean => /^arn:aws[\w-]*:sns:[\w-]+:\d{12}:[\w.-]+$/.test(text);
    if (!topicsOf(secret).every(isArn))
      return "The secret must be the topic's ARN, or several with commas between";
  }
  if ("keys" in scheme && keysOf(scheme, [secret]).length === 0) {
    return scheme.keys[0] === "hex"
      ? "The secret must be the HMAC key: an even number of hexadecimal digits"
      : "The secret must be the signing secret: whsec_ followed by base64";
  }
  return null;
}
