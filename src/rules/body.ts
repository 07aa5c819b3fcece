// The one place where a body is decoded for rules, search and the API. Decoding has three steps:
// undo the content encoding, turn the bytes into text by the declared charset, and parse the text.
// It never changes the message, so a receiver gets the sender's bytes.
import { Buffer, isUtf8 } from "node:buffer";
import { brotliDecompressSync, gunzipSync, inflateSync } from "node:zlib";
import { type Body, type HeaderMap, MAX_BODY_BYTES, type Message } from "../model/message";
import {
  claimsJson,
  foreignCharsetOf,
  hasTooManyFields,
  isForm,
} from "../model/syntax/content-type";
import { excessOf, type Json, type JsonObject, readJson } from "../model/syntax/json";
import { multipartFields } from "./multipart";
import { parseFormIn, parseQuery } from "./query";

const TOO_MANY = "The body has over 1,000,000 objects and arrays, or over 100,000 form fields";

const INFLATERS = new Map([
  ["gzip", gunzipSync],
  ["x-gzip", gunzipSync],
  ["deflate", inflateSync],
  ["br", brotliDecompressSync],
]);

/** `text` is what was parsed: inflated, decoded, and without a byte-order mark. */
type Content =
  | { kind: "json" | "form" | "text"; value: Json; text: string }
  | { kind: "opaque"; value: Uint8Array };

export type ParsedBody = Content & {
  /** Bytes once inflated, or characters if the body was text already. */
  size: number;
  /** A multipart form's fields, which paths descend into. `value` stays the whole body. */
  fields?: JsonObject;
  /** Why a sound body was left opaque. A rule that needs it must fail, not treat it as binary. */
  problem?: string;
};

const inflaterOf = (headers: HeaderMap): typeof gunzipSync | undefined =>
  INFLATERS.get(headers["content-encoding"]?.toLowerCase() ?? "");

export const isCompressed = (headers: HeaderMap): boolean => inflaterOf(headers) !== undefined;

/** The body as rules see it. Never throws. */
export function parseBody(message: Message): ParsedBody {
  const { headers, body } = message;
  const plain = inflate(message);
  if (plain === null) return { ...opaque(body), size: body.length };
  const size = plain.length;
  const content = parseContent(plain, headers);
  if (content === "too many") return { ...opaque(body), size, problem: TOO_MANY };
  return { ...(content ?? opaque(body)), size, fields: multipartFields(plain, headers) };
}

/** `parseBody(message).size` without the parsing, to bound a batch or a page beforehand. */
export function inflatedSize(message: Pick<Message, "headers" | "body">): number {
  return (inflate(message) ?? message.body).length;
}

/** Whether `inflatedSize` would pass `bytes`. It inflates no further than that. */
export function inflatesBeyond(message: Pick<Message, "headers" | "body">, bytes: number): boolean {
  const { headers, body } = message;
  try {
    return (inflaterOf(headers)?.(body, { maxOutputLength: bytes + 1 }) ?? body).length > bytes;
  } catch (error) {
    return error instanceof RangeError || body.length > bytes;
  }
}

/** The body without its content encoding; null if that is broken or inflates past the limit. */
export function inflate({ headers, body }: Pick<Message, "headers" | "body">): Body | null {
  const inflater = inflaterOf(headers);
  if (!inflater || body.length === 0) return body;
  try {
    return inflater(body, { maxOutputLength: MAX_BODY_BYTES });
  } catch {
    return null;
  }
}

function parseContent(plain: Body, headers: HeaderMap): Content | "too many" | null {
  const charset = foreignCharsetOf(headers);
  const text = readText(plain, charset);
  if (text === null) return null;
  const json = readJson(text);
  if (json !== undefined) return { kind: "json", value: json, text };
  const excess = excessOf(text);
  if (excess) return excess === "count" ? "too many" : null;
  if (text === "") return { kind: "text", value: text, text };
  if (!isForm(headers)) return claimsJson(headers) ? null : { kind: "text", value: text, text };
  if (hasTooManyFields(text)) return "too many";
  const form = charset ? parseFormIn(charset, bytesOf(plain)) : parseQuery(text);
  return form && { kind: "form", value: form, text };
}

/** Null if the bytes are not text in that charset: a lossy reading could make two bodies equal. */
function readText(plain: Body, charset: string | undefined): string | null {
  if (typeof plain === "string" && !charset)
    return plain.startsWith("\ufeff") ? plain.slice(1) : plain;
  try {
    return new TextDecoder(charset, { fatal: true, ignoreBOM: false }).decode(bytesOf(plain));
  } catch {
    return null;
  }
}

function opaque(body: Body): Content {
  return {
    kind: "opaque",
    value: typeof body === "string" ? new TextEncoder().encode(body) : body,
  };
}

/** Bytes that are UTF-8 become text, as `Body` asks. */
export function bodyOfBytes(bytes: Uint8Array): Body {
  return isUtf8(bytes) ? bytesOf(bytes).toString() : bytes;
}

export function bodyOfBase64(base64: string): Body {
  return bodyOfBytes(Buffer.from(base64, "base64"));
}

export function base64Of(body: Body): string {
  return bytesOf(body).toString("base64");
}

export function bytesOf(body: Body): Buffer {
  return typeof body === "string"
    ? Buffer.from(body)
    : Buffer.from(body.buffer, body.byteOffset, body.byteLength);
}
