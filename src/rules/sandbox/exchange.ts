import { Buffer } from "node:buffer";
import { type Body, type HeaderMap, MAX_BODY_BYTES, type Message } from "../../model/message";
import { declareUtf8 } from "../../model/syntax/content-type";
import { stringifyJson } from "../../model/syntax/json";
import { bodyOfBytes, type ParsedBody } from "../body";
import { parseQuery } from "../query";
import { readHead } from "./result-head";
import type { Packed } from "./sandbox";

export interface Transformed {
  message: Message;
  bodyChanged: boolean;
  /** Whether any part changed. */
  changed: boolean;
}

export function pack(message: Message, parsed: ParsedBody, context: object): Packed {
  const { method, path, headers } = message;
  const head = JSON.stringify({
    request: { method, path, query: parseQuery(message.query), headers },
    context,
  });
  if (parsed.kind === "json") return { head, body: parsed.text };
  // As in the API, a body that cannot be parsed is text if it is UTF-8.
  const body = parsed.kind === "opaque" ? message.body : parsed.value;
  return { head, body: body instanceof Uint8Array ? body : stringifyJson(body) };
}

/** Throws if the script's result cannot be sent. */
export function unpack(
  output: Packed,
  input: Packed,
  original: Message,
  parsed: ParsedBody,
): Transformed {
  const head = readHead(output.head, original);
  const bodyChanged = !isSameBody(output.body, input.body, parsed);
  const body = bodyChanged ? readBody(output.body) : original.body;
  if (bodyChanged)
    describeNewBody(head.headers, original.headers, parsed.kind !== "json" && isJson(output.body));
  else keepEncoding(head.headers, original.headers);
  // Text leaves as UTF-8. A script that returns bytes has chosen their charset itself.
  if (bodyChanged && typeof output.body === "string") declareUtf8(head.headers);
  const sameTarget =
    head.method === original.method && head.path === original.path && head.query === original.query;
  const changed = bodyChanged || !sameTarget || !isSameHeaders(head.headers, original.headers);
  return { message: { ...head, body }, bodyChanged, changed };
}

function isSameBody(output: Packed["body"], input: Packed["body"], parsed: ParsedBody): boolean {
  if (typeof output !== "string")
    return typeof input !== "string" && Buffer.compare(output, input) === 0;
  return output === input || (parsed.kind === "json" && output === stringifyJson(parsed.value));
}

/** A string is sent as it is, and null as no body. */
function isJson(output: Packed["body"]): boolean {
  return typeof output === "string" && output !== "null" && !output.startsWith('"');
}

function readBody(output: Packed["body"]): Body {
  const body = typeof output === "string" ? readText(output) : bodyOfBytes(output);
  if (Buffer.byteLength(body) > MAX_BODY_BYTES) throw new Error("The returned body is over 10 MiB");
  return body;
}

function readText(json: string): string {
  return isJson(json) ? json : String(JSON.parse(json) ?? "").toWellFormed();
}

function describeNewBody(headers: HeaderMap, original: HeaderMap, becameJson: boolean): void {
  delete headers["content-encoding"];
  delete headers["content-length"];
  if (becameJson && headers["content-type"] === original["content-type"])
    headers["content-type"] = "application/json";
}

/**
 * The original bytes go out, so they need their encoding even if the script replaced the headers.
 */
function keepEncoding(headers: HeaderMap, original: HeaderMap): void {
  const encoding = original["content-encoding"];
  if (encoding !== undefined) headers["content-encoding"] = encoding;
}

function isSameHeaders(left: HeaderMap, right: HeaderMap): boolean {
  const names = Object.keys(left);
  return (
    names.length === Object.keys(right).length && names.every((name) => left[name] === right[name])
  );
}
