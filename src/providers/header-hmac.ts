import { randomUUID } from "node:crypto";
import type { Body, HeaderMap, Message } from "../model/message";
import type { HeaderNames, HmacScheme } from "../model/provider-table";
import { anyMatches, signatures } from "./hmac";
import { bodyJson, header, textField } from "./read";
import { checkTime, formatTime } from "./timestamps";
import {
  type Expected,
  type Inbound,
  MISMATCH,
  missingHeader,
  refused,
  type Signing,
  VERIFIED,
  type Verdict,
} from "./types";
import { hubspotDecoded } from "./urls";

export function verifyHeaderHmac(
  scheme: HmacScheme,
  inbound: Inbound,
  expected: Expected,
): Verdict {
  const { headers } = inbound;
  const names = signatureHeaders(scheme, headers);
  if (!names[0]) return missingHeader(usualHeader(scheme));
  const items = names.flatMap((name) => splitList(scheme, headers[name] ?? ""));
  const given = withPrefix(items, scheme.prefix);
  if (given.length === 0)
    return refused(`The ${names[0]} header has no signature that starts with "${scheme.prefix}"`);

  const at = scheme.timestamp?.at;
  let ts = "";
  if (at && "item" in at) ts = withPrefix(items, at.item)[0] ?? "";
  if (at && "headers" in at) ts = firstValue(headers, at.headers);
  if (at && !("field" in at) && !ts) return refused("The signature's timestamp is missing");
  const id = scheme.idHeaders ? firstValue(headers, scheme.idHeaders) : "";
  if (scheme.idHeaders && !id) return missingHeader(scheme.idHeaders[0]);

  if (!anyMatches(scheme, expected.secrets, content(scheme, inbound, ts, id, expected.url), given))
    return MISMATCH;
  // Only now, so that a stranger's body is never parsed.
  if (at && "field" in at) ts = textField(bodyJson(inbound.body), at.field);
  return scheme.timestamp ? checkTime(scheme.timestamp, ts, inbound.receivedAt) : VERIFIED;
}

/**
 * The headers that sign `message`, under every name it has for them, so that no stale one is left.
 */
export function signHeaderHmac(scheme: HmacScheme, message: Message, signing: Signing): HeaderMap {
  const { timestamp, idHeaders } = scheme;
  const ts = timestamp ? formatTime(signing.now, timestamp.unit) : "";
  const id = idHeaders ? firstValue(message.headers, idHeaders) || `msg_${randomUUID()}` : "";
  // The current secret goes last, because Paddle's SDK reads only the last signature.
  const secrets =
    scheme.repeats && signing.previous ? [...signing.previous, signing.secret] : [signing.secret];
  const value = signatureList(scheme, secrets, content(scheme, message, ts, id, signing.url), ts);

  const present = signatureHeaders(scheme, message.headers);
  const entries: [string, string][] = [];
  for (const name of present.length > 0 ? present : [usualHeader(scheme)]) {
    const family = scheme.headers.indexOf(name);
    entries.push([name, value]);
    if (idHeaders) entries.push([idHeaders[family] ?? idHeaders[0], id]);
    if (timestamp && "headers" in timestamp.at)
      entries.push([timestamp.at.headers[family] ?? timestamp.at.headers[0], ts]);
  }
  return Object.fromEntries(entries);
}

/** The value of the signature header. */
export function signatureList(
  scheme: HmacScheme,
  secrets: string[],
  signed: Body[],
  ts: string,
): string {
  const items = signatures(scheme, secrets, signed).map((signature) => scheme.prefix + signature);
  const at = scheme.timestamp?.at;
  if (at && "item" in at) items.unshift(at.item + ts);
  return items.join(scheme.separator);
}

/**
 * Fills in the scheme's template. The body stays a part of its own, so it is never copied or
 * decoded.
 */
export function content(
  scheme: HmacScheme,
  message: Pick<Message, "method" | "body">,
  ts: string,
  id: string,
  url: string,
): Body[] {
  if (scheme.content === "{body}") return [message.body];
  const fill = (text: string): string =>
    text.replace(/\{(\w+)\}/g, (_, name: string) => {
      if (name === "ts") return ts;
      if (name === "id") return id;
      if (name === "method") return message.method;
      return name === "url" ? url : hubspotDecoded(url);
    });
  const [before = "", after] = scheme.content.split("{body}");
  return after ? [fill(before), message.body, fill(after)] : [fill(before), message.body];
}

function usualHeader(scheme: HmacScheme): string {
  return scheme.numbered ? `${scheme.headers[0]}-1` : scheme.headers[0];
}

function signatureHeaders(scheme: HmacScheme, headers: HeaderMap): string[] {
  if (!scheme.numbered) return scheme.headers.filter((name) => header(headers, name));
  const stem = `${scheme.headers[0]}-`;
  return Object.keys(headers).filter(
    (name) => name.startsWith(stem) && /^\d+$/.test(name.slice(stem.length)),
  );
}

function firstValue(headers: HeaderMap, names: HeaderNames): string {
  return names.map((name) => headers[name]).find(Boolean) ?? "";
}

/** Spaces around an item and a comma after it do not count. */
function splitList(scheme: HmacScheme, value: string): string[] {
  if (!scheme.separator) return [value];
  return value.split(scheme.separator.charAt(0)).map((item) => item.trim().replace(/,$/, ""));
}

function withPrefix(items: string[], prefix: string): string[] {
  return items.filter((item) => item.startsWith(prefix)).map((item) => item.slice(prefix.length));
}
