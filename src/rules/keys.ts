import type { DeduplicateRule, OrderRule } from "../model/schemas/rules";
import { type EnvelopePart, type FieldPath, parseFieldPath } from "../model/syntax/field-path";
import type { JsonObject } from "../model/syntax/json";
import type { Envelope } from "./envelope";
import { readField, withoutField } from "./fields";
import { sha256 } from "./hash";
import type { Place } from "./reading";

const MAX_KEY_LENGTH = 64;
const SCOPE_LENGTH = 8;

/** An order rule or a fair rule. */
type KeyFields = Pick<OrderRule, "key_fields">;

/** Equal for duplicates. At most 64 characters of well-formed text, without NUL. */
export function compileDedupKey(rule: DeduplicateRule): (envelope: Envelope) => string {
  const included = parsePaths(rule.include_fields);
  const excluded = parsePaths(rule.exclude_fields).filter(({ part }) => part === "body");
  const fieldsScope = scopeOf("include", rule.include_fields);
  const bodyScope = scopeOf("exclude", rule.exclude_fields);
  const headScope = scopeOf("head");
  return (envelope) => {
    const fields = readFields(envelope, included);
    if (fields.some((field) => field !== undefined)) return keyOf(fieldsScope, fields);
    const body = bodyWithout(envelope, excluded);
    if (body !== undefined) return keyOf(bodyScope, body);
    return keyOf(headScope, [envelope.method, envelope.path, envelope.query]);
  };
}

/** Equal for events that must be sent one at a time. Those that lack every field share one key. */
export function compileOrderKey(rule: KeyFields): (envelope: Envelope) => string {
  const paths = parsePaths(rule.key_fields);
  const scope = orderScopeOf(rule);
  return (envelope) => keyOf(scope, readFields(envelope, paths));
}

/** What every key of such a rule starts with. */
export const orderScopeOf = (rule: KeyFields): string => scopeOf("order", rule.key_fields);

/** A key for people to read: its fields' values as JSON, or a hash if they are long. */
export const keyText = (key: string): string => key.slice(SCOPE_LENGTH).replace(/^=/, "");

export const hasField = (envelope: Envelope, path: string): boolean =>
  readFields(envelope, parsePaths([path]))[0] !== undefined;

function parsePaths(paths: string[] = []): FieldPath[] {
  return paths.toSorted().flatMap((path) => parseFieldPath(path) ?? []);
}

/** An empty body counts as missing. */
function placeOf(envelope: Envelope, part: EnvelopePart): Place {
  const place = envelope.place(part);
  return part === "body" && place.value === "" ? { ...place, value: undefined } : place;
}

function bodyWithout(envelope: Envelope, excluded: FieldPath[]): unknown {
  const body = placeOf(envelope, "body");
  // A multipart body is opened once, so that each exclusion adds to those before it.
  const start = (excluded.length > 0 && body.reading.open?.(body.value)) || body;
  const { reading } = start;
  const rest = excluded.reduce(
    (value, { steps }) => withoutField({ value, reading }, steps),
    start.value,
  );
  return rest === start.value ? body.value : rest;
}

function readFields(envelope: Envelope, paths: FieldPath[]): unknown[] {
  return paths.map(({ part, steps }) => readField(placeOf(envelope, part), steps));
}

/** Leads every key, so that after a change of rule `body.order` 7 is not an earlier `body.id` 7. */
function scopeOf(kind: string, paths: string[] = []): string {
  return sha256(JSON.stringify([kind, paths.toSorted()]), "base64url").slice(0, SCOPE_LENGTH);
}

function keyOf(scope: string, value: unknown): string {
  const text = canonical(value);
  return scope.length + 1 + text.length <= MAX_KEY_LENGTH
    ? `${scope}=${text}`
    : `${scope}#${sha256(text, "base64url")}`;
}

/** Like JSON with sorted keys: two values have the same form only if they are equal. */
function canonical(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value !== "object" || value === null) return String(value);
  if (Array.isArray(value)) return `[${value.map(canonical).join()}]`;
  if (value instanceof Uint8Array) return `<${sha256(value, "base64url")}>`;
  const object = value as JsonObject;
  const keys = Object.keys(object).filter((key) => object[key] !== undefined);
  const fields = keys.sort().map((key) => `${JSON.stringify(key)}:${canonical(object[key])}`);
  return `{${fields.join()}}`;
}
