import type { HeaderMap, MessageHead } from "../../model/message";
import {
  isJsonObject,
  type Json,
  type JsonObject,
  parseJson,
  stringifyJson,
} from "../../model/syntax/json";
import { formatQuery, parseQuery } from "../query";

const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
const MAX_HEAD_LENGTH = 128 * 1024;
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_VALUE = /^[\t -~\u0080-\uffff]*$/;
const NEEDS_ESCAPING = /[^!-~]+|#/g;

/**
 * The head that a script returned, checked; a part that it left out stays as it was. Throws if it
 * cannot be sent.
 */
export function readHead(json: string, original: MessageHead): MessageHead {
  if (json.length > MAX_HEAD_LENGTH)
    throw new Error("The returned path, query and headers are over 128 KiB");
  const { method, path, query, headers } = parseJson(json) as JsonObject;
  return {
    method:
      method === undefined || method === original.method ? original.method : readMethod(method),
    path: path === undefined || path === original.path ? original.path : readPath(path),
    query: query === undefined ? original.query : readQuery(query, original.query),
    headers:
      headers === undefined ? { ...original.headers } : readHeaders(headers, original.headers),
  };
}

function readMethod(method: Json): string {
  if (typeof method === "string" && METHODS.includes(method.toUpperCase()))
    return method.toUpperCase();
  throw new Error(`The returned method must be one of ${METHODS.join(", ")}`);
}

function readPath(path: Json): string {
  if (typeof path === "string" && /^(\/[^?#]*)?$/.test(path)) return escapeForUrl(path) || "/";
  throw new Error('The returned path must start with "/" and hold no "?" or "#"');
}

function readQuery(query: Json, original: string): string {
  if (typeof query === "string") return escapeForUrl(query.replace(/^\?/, ""));
  if (query === null) return "";
  if (!isJsonObject(query)) throw new Error("The returned query must be an object or a string");
  return stringifyJson(query) === stringifyJson(parseQuery(original))
    ? original
    : formatQuery(query);
}

function escapeForUrl(text: string): string {
  return text.toWellFormed().replace(NEEDS_ESCAPING, encodeURIComponent);
}

function readHeaders(headers: Json, original: HeaderMap): HeaderMap {
  if (!isJsonObject(headers)) throw new Error("The returned headers must be an object");
  const entries = Object.entries(headers).filter(([, value]) => value !== null);
  return Object.fromEntries(
    entries.map(([name, value]) =>
      value === original[name] ? [name, value] : readHeader(name, value),
    ),
  );
}

function readHeader(name: string, value: Json): [string, string] {
  const shown = JSON.stringify(name.slice(0, 100));
  if (!HEADER_NAME.test(name)) throw new Error(`The returned header name ${shown} is not valid`);
  const values: unknown[] = Array.isArray(value) ? value : [value];
  if (values.some((item) => typeof item === "object") || !HEADER_VALUE.test(values.join())) {
    throw new Error(
      `The returned header ${shown} must be text without line breaks or control characters`,
    );
  }
  return [name.toLowerCase(), values.join(", ").toWellFormed()];
}
