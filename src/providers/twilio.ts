import { createHash } from "node:crypto";
import type { Body, HeaderMap, Message } from "../model/message";
import { hasTooManyFields, isForm } from "../model/syntax/content-type";
import { type Algorithm, anyMatches, signatures } from "./hmac";
import { bodyText } from "./read";
import {
  type Expected,
  MISMATCH,
  missingHeader,
  refused,
  type Signing,
  VERIFIED,
  type Verdict,
} from "./types";
import { portSpellings, queryOf, withQuery } from "./urls";

const SIGNATURE = "x-twilio-signature";
const BODY_HASH = "bodySHA256";

/**
 * Twilio signs the URL and a form's fields. Any other body is covered by its hash, which is in the
 * URL.
 */
export function verifyTwilio(
  scheme: Algorithm,
  message: Message,
  { secrets, url }: Expected,
): Verdict {
  const given = message.headers[SIGNATURE];
  if (!given) return missingHeader(SIGNATURE);
  const hash = hashIn(url);
  if (hash === null && needsHash(message))
    return refused(`The body is not a form, and the URL has no ${BODY_HASH}`);
  if (hash !== null && hash !== sha256(message.body)) return MISMATCH;
  if (isForm(message.headers) && hasTooManyFields(bodyText(message.body))) return MISMATCH;
  const fields = signedFields(message, url);
  const matches = (spelling: string) =>
    anyMatches(algorithm(scheme, message), secrets, [spelling, fields], [given]);
  return portSpellings(url).some(matches) ? VERIFIED : MISMATCH;
}

export function twilioHeaders(
  scheme: Algorithm,
  message: Message,
  { secret, url }: Signing,
): HeaderMap {
  return {
    [SIGNATURE]: signatures(
      algorithm(scheme, message),
      [secret],
      [url, signedFields(message, url)],
    )[0],
  };
}

export function signTwilio(scheme: Algorithm, message: Message, signing: Signing): Message {
  const others = queryOf(signing.url)
    .split("&")
    .filter((pair) => pair && !pair.startsWith(`${BODY_HASH}=`));
  const query = [
    ...others,
    ...(needsHash(message) ? [`${BODY_HASH}=${sha256(message.body)}`] : []),
  ].join("&");
  const headers = twilioHeaders(scheme, message, {
    ...signing,
    url: withQuery(signing.url, query),
  });
  return { ...message, query, headers: { ...message.headers, ...headers } };
}

function algorithm(scheme: Algorithm, { headers }: Message): Algorithm {
  const sharedKey =
    headers["x-twilio-webhooks-signature-settings"]?.includes("algorithm=HMAC_SHA256");
  return sharedKey ? { ...scheme, hash: "sha256" } : scheme;
}

function needsHash(message: Message): boolean {
  return message.body.length > 0 && !isForm(message.headers);
}

function hashIn(url: string): string | null {
  return new URLSearchParams(queryOf(url)).get(BODY_HASH);
}

function sha256(body: Body): string {
  return createHash("sha256").update(body).digest("hex");
}

/**
 * Each name followed by its value, sorted by name; a repeated name once per distinct value, sorted
 * too.
 */
function signedFields(message: Message, url: string): string {
  if (!isForm(message.headers) || hashIn(url) !== null) return "";
  const values = new Map<string, Set<string>>();
  for (const [name, value] of new URLSearchParams(bodyText(message.body))) {
    values.set(name, (values.get(name) ?? new Set<string>()).add(value));
  }
  const pairs = (name: string) => [...(values.get(name) ?? [])].sort().map((value) => name + value);
  return [...values.keys()].sort().flatMap(pairs).join("");
}
