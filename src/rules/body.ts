import { Buffer, isUtf8 } from "node:buffer";
import { gunzipSync } from "node:zlib";
import { type Json, parseJson } from "../model/json";
import { type Body, type HeaderMap, MAX_BODY_BYTES, type Message } from "../model/message";
import { parseQuery } from "./query";

const MAX_DEPTH = 200;
const STARTS_LIKE_JSON = /^\s*[{["\dtfn-]/;

/** `text` is what was parsed: inflated, and without a byte-order mark. */
export type ParsedBody =
  | { kind: "json" | "form" | "text"; value: Json; text: string }
  | { kind: "opaque"; value: Uint8Array };

export const isGzip = (headers: HeaderMap): boolean =>
  /^(x-)?gzip$/i.test(headers["content-encoding"] ?? "");
export const isForm = (headers: HeaderMap): boolean =>
  /^application\/x-www-form-urlencoded\b/i.test(headers["content-type"] ?? "");
const claimsJson = (headers: HeaderMap): boolean =>
  /^[^;]*[/+]json\s*(;|$)/i.test(headers["content-type"] ?? "");

/** The body as rules see it. Never throws. */
export function parseBody({ headers, body }: Message): ParsedBody {
  const text = readText(body, headers);
  if (text === null || nestsTooDeep(text)) return opaque(body);
  const json = readJson(text);
  if (json !== undefined) return { kind: "json", value: json, text };
  if (text === "") return { kind: "text", value: text, text };
  if (isForm(headers)) return { kind: "form", value: parseQuery(text), text };
  return claimsJson(headers) ? opaque(body) : { kind: "text", value: text, text };
}

/** Bytes that are UTF-8 become text, as `Body` asks. */
export function bodyOfBytes(bytes: Uint8Array): Body {
  return isUtf8(bytes) ? bufferOf(bytes).toString() : bytes;
}

export function bodyOfBase64(base64: string): Body {
  return bodyOfBytes(Buffer.from(base64, "base64"));
}

export function base64Of(body: Body): string {
  return (typeof body === "string" ? Buffer.from(body) : bufferOf(body)).toString("base64");
}

function bufferOf(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

function opaque(body: Body): ParsedBody {
  return {
    kind: "opaque",
    value: typeof body === "string" ? new TextEncoder().encode(body) : body,
  };
}

function readText(body: Body, headers: HeaderMap): string | null {
  const plain = isGzip(headers) && body.length > 0 ? inflate(body) : body;
  const text = plain instanceof Uint8Array ? bodyOfBytes(plain) : plain;
  if (typeof text !== "string") return null;
  return text.startsWith("\ufeff") ? text.slice(1) : text;
}

function inflate(body: Body): Uint8Array | null {
  try {
    return gunzipSync(body, { maxOutputLength: MAX_BODY_BYTES });
  } catch {
    return null;
  }
}

function readJson(text: string): Json | undefined {
  if (!STARTS_LIKE_JSON.test(text)) return undefined;
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

/** Decided on the text, because parsing megabytes of "[" would exhaust the isolate's memory. */
function nestsTooDeep(text: string): boolean {
  if (countPastLimit(text, "{") + countPastLimit(text, "[") <= MAX_DEPTH || !/^\s*[{[]/.test(text))
    return false;
  // Declared here because a bundle turns a module's constants into variables, which slows the loop.
  const quote = 0x22;
  const backslash = 0x5c;
  const openBrace = 0x7b;
  const closeBrace = 0x7d;
  const openBracket = 0x5b;
  const closeBracket = 0x5d;
  const { length } = text;
  let depth = 0;
  for (let at = 0; at < length; at++) {
    const char = text.charCodeAt(at);
    if (char === quote) {
      for (at++; at < length; at++) {
        const inString = text.charCodeAt(at);
        if (inString === quote) break;
        if (inString === backslash) at++;
      }
    } else if (char === closeBrace || char === closeBracket) depth--;
    else if ((char === openBrace || char === openBracket) && ++depth > MAX_DEPTH) return true;
  }
  return false;
}

/** Counts no further than one past the limit. Most bodies have too few brackets to need a scan. */
function countPastLimit(text: string, bracket: string): number {
  let count = 0;
  for (
    let at = text.indexOf(bracket);
    at >= 0 && count <= MAX_DEPTH;
    at = text.indexOf(bracket, at + 1)
  )
    count++;
  return count;
}
