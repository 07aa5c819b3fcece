import { Buffer } from "node:buffer";
import type { Body, HeaderMap } from "../model/message";
import {
  isJsonObject,
  type Json,
  type JsonObject,
  readJson,
  stringifyJson,
} from "../model/syntax/json";

/** For names that a user chose, which can be "constructor". */
export function header(headers: HeaderMap, name: string): string | undefined {
  return Object.hasOwn(headers, name) ? headers[name] : undefined;
}

export function bodyText(body: Body): string {
  return typeof body === "string" ? body : Buffer.from(body).toString();
}

/** Undefined if the body is not JSON. */
export function bodyJson(body: Body): Json | undefined {
  return readJson(bodyText(body));
}

/** For providers that put their proof in the body. */
export function editJson(body: Body, edit: (json: JsonObject) => void): string {
  const json = bodyJson(body);
  if (!isJsonObject(json))
    throw new Error("This provider's webhooks are JSON objects, and the body is not one");
  edit(json);
  return stringifyJson(json);
}

export function field(value: unknown, ...path: string[]): unknown {
  return path.reduce((parent, name) => (isJsonObject(parent) ? parent[name] : undefined), value);
}

/** A string, number or boolean as text; "" for anything else. */
export function textField(value: unknown, ...path: string[]): string {
  const found = field(value, ...path);
  return found === undefined || typeof found === "object" ? "" : String(found);
}

/** An array; an empty one for anything else. */
export function listField(value: unknown, name: string): unknown[] {
  const found = field(value, name);
  return Array.isArray(found) ? found : [];
}
