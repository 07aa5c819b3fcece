import { Buffer } from "node:buffer";
import { createHmac } from "node:crypto";
import type { Body, HeaderMap, Message } from "../model/message";
import type { HmacScheme } from "../model/provider-table";
import { standard } from "../model/providers/rows";
import { oldSecrets } from "../model/rotation";
import type { SourceAuth } from "../model/source-auth";
import { signAdyen } from "./adyen";
import { providerUrls, schemeOf, secretOf, usernameOf } from "./auth";
import { content, signatureList, signHeaderHmac } from "./header-hmac";
import { legacySignature } from "./legacy";
import { signMailgun } from "./mailgun";
import { editJson } from "./read";
import { formatTime } from "./timestamps";
import { basicCredentials, withClientState } from "./tokens";
import { signTwilio, twilioHeaders } from "./twilio";
import type { Signing } from "./types";
import { asFetched, asRequested, queryOf, withQuery } from "./urls";

/**
 * Headers to overwrite so that the receiver's own check passes, or null if those that came with the
 * request will do. Only for a request that was verified. `message` and `url` are what is about to
 * be sent.
 */
export function refreshSignature(
  auth: SourceAuth,
  message: Message,
  options: { now: number; url: string; bodyChanged: boolean },
): HeaderMap | null {
  const [scheme, secret] = [schemeOf(auth), secretOf(auth)];
  const stale =
    scheme.kind === "twilio" ||
    (scheme.kind === "hmac" && (options.bodyChanged || goesStale(scheme)));
  if (!stale || !secret) return null;
  const signing = {
    secret,
    previous: oldSecrets(auth, options.now),
    now: options.now,
    url: asFetched(asRequested(options.url)),
  };
  if (scheme.kind !== "hmac") return twilioHeaders(scheme, message, signing);
  return {
    ...signHeaderHmac(scheme, message, signing),
    ...legacySignature(scheme, message, signing),
  };
}

/**
 * A signed time gets old, and a signed URL is the gateway's, while the receiver checks against its
 * own.
 */
function goesStale(scheme: HmacScheme): boolean {
  return /\{(?:ts|url|decodedUrl)\}/.test(scheme.content);
}

/**
 * The message as the source's sender would post it to `url`. Its headers, body and query may all
 * have changed.
 */
export function signAsProvider(
  auth: SourceAuth,
  message: Message,
  options: { now: number; url: string },
): Message {
  const [scheme, secret] = [schemeOf(auth), secretOf(auth)];
  const hasPrivateKey = scheme.kind === "jwt" && scheme.issuer !== "monday";
  if (scheme.kind === "public-key" || scheme.kind === "certificate" || hasPrivateKey) {
    throw new Error(
      "This provider signs with a private key that only it has, so its webhooks cannot be imitated",
    );
  }
  if (!secret) throw new Error("There is no secret to sign with");
  const url = withQuery(asRequested(options.url), message.query);
  const [signedUrl] = providerUrls(auth, url, { path: message.path, query: queryOf(url) });
  const signing = { secret, now: options.now, url: signedUrl };
  switch (scheme.kind) {
    case "hmac":
      return signWithHmac(scheme, message, signing);
    case "twilio":
      return signTwilio(scheme, message, signing);
    case "adyen":
      return signAdyen(scheme, message, signing);
    case "mailgun":
      return signMailgun(scheme, message, signing);
    case "jwt":
      return withHeaders(message, { [scheme.header]: sharedKeyJwt(signing) });
    case "header-token":
      return withHeaders(message, { [scheme.header]: secret });
    case "basic":
      return withHeaders(message, { authorization: basicCredentials(usernameOf(auth), secret) });
    case "client-state":
      return withClientState(message, secret);
  }
}

function signWithHmac(scheme: HmacScheme, message: Message, signing: Signing): Message {
  const at = scheme.timestamp?.at;
  const body =
    at && "field" in at
      ? editJson(message.body, (json) => Object.assign(json, { [at.field]: signing.now }))
      : message.body;
  const dated = { ...message, body };
  return withHeaders(dated, {
    ...signHeaderHmac(scheme, dated, signing),
    ...legacySignature(scheme, dated, signing),
  });
}

/** Written here because `jose` cannot sign without waiting. */
function sharedKeyJwt({ secret, now, url }: Signing): string {
  const iat = Math.floor(now / 1000);
  const signed = [
    { alg: "HS256", typ: "JWT" },
    { aud: url, iat, exp: iat + 300 },
  ]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return `${signed}.${createHmac("sha256", secret).update(signed).digest("base64url")}`;
}

function withHeaders(message: Message, headers: HeaderMap): Message {
  return { ...message, headers: { ...message.headers, ...headers } };
}

const STANDARD = standard();

/** The gateway's own signature on a delivery: one for each secret (`whsec_<base64>`). */
export function standardWebhookHeaders(
  secrets: string[],
  id: string,
  now: number,
  body: Body,
): HeaderMap {
  const ts = formatTime(now, "s");
  const signature = signatureList(
    STANDARD,
    secrets,
    content(STANDARD, { method: "", body }, ts, id, ""),
    ts,
  );
  return { "webhook-id": id, "webhook-timestamp": ts, "webhook-signature": signature };
}
