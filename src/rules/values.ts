// What a search sees of a webhook: the same decoded values as rules, in lower case.
//
// Invariant for an index: if a message matches a filter, then `indexTermsOf(message)` holds every
// one of `requiredTermsOf(filter)`. It also holds each short value of `valuesOf(message)`.

import type { Message } from "../model/message";
import { ENVELOPE_PARTS, type EnvelopePart } from "../model/syntax/field-path";
import { operatorNamed } from "../model/syntax/filter";
import { isJsonObject } from "../model/syntax/json";
import { bytesOf, inflate } from "./body";
import { isNumeric, numberIn } from "./compare";
import { type Envelope, envelopeOf } from "./envelope";
import { unescapeUrl } from "./query";
import type { Reading } from "./reading";

/** Longer values are not worth indexing. */
export const MAX_TERM_LENGTH = 256;

type Visit = (value: unknown, fromText: boolean) => void;

/** Whether an index made of `indexTermsOf` can find this value, which is in lower case. */
export const isIndexed = (value: string): boolean =>
  value !== "" && value.length <= MAX_TERM_LENGTH;

/** The whole value of every header, query parameter, path segment and body field. */
export function valuesOf(message: Message): Set<string> {
  const values = new Set<string>();
  visitMessage(envelopeOf(message), (value) => values.add(termOf(value)));
  return values;
}

/** The short values, and "7" for a form's or header's "007", which a filter for 7 matches. */
export function indexTermsOf(message: Message, terms = new Set<string>()): Set<string> {
  const add = (value: unknown): void => {
    if (typeof value === "string" && value.length > MAX_TERM_LENGTH) return;
    const term = termOf(value);
    if (isIndexed(term)) terms.add(term);
  };
  visitMessage(envelopeOf(message), (value, fromText) => {
    add(value);
    if (fromText && typeof value === "string") add(numberIn(value) ?? "");
  });
  return terms;
}

/** Terms that every match of a valid filter holds. Empty if none is certain: then scan. */
export function requiredTermsOf(filter: { [Part in EnvelopePart]?: unknown }): string[] {
  const values = ENVELOPE_PARTS.flatMap((part) => {
    if (part === "method" || filter[part] === undefined) return [];
    const required = requiredBy(filter[part]);
    return part === "path" ? required.flatMap((path) => segmentsOf(String(path))) : required;
  });
  return [...new Set(values.map(termOf))].filter(isIndexed);
}

/**
 * Whether `text`, which is in lower case, occurs in the message as it was sent or as it is shown.
 */
export function containsText(message: Message, text: string): boolean {
  const has = (part: string): boolean => part.toLowerCase().includes(text);
  const { path, query, headers } = message;
  if (has(query ? `${path}?${query}` : path) || has(unescapeUrl(path))) return true;
  if (Object.entries(headers).some(([name, value]) => has(`${name}: ${value}`))) return true;
  const envelope = envelopeOf(message);
  const { parsedBody } = envelope;
  const sent =
    parsedBody.kind === "opaque"
      ? bytesOf(inflate(message) ?? message.body).toString()
      : parsedBody.text;
  if (has(sent)) return true;
  let found = false;
  const check = (value: unknown): void => {
    found ||= typeof value === "string" && has(value);
  };
  for (const part of ["query", "body"] as const) {
    const { value, reading } = envelope.place(part);
    visitValues(value, reading, check, check);
  }
  return found;
}

function visitMessage(envelope: Envelope, visit: Visit): void {
  for (const segment of segmentsOf(envelope.path)) visit(segment, false);
  for (const part of ["headers", "query", "body"] as const) {
    const { value, reading } = envelope.place(part);
    visitValues(value, reading, visit);
  }
}

function visitValues(value: unknown, reading: Reading, visit: Visit, visitName?: Visit): void {
  if (Array.isArray(value)) {
    for (const item of value) visitValues(item, reading, visit, visitName);
  } else if (isJsonObject(value)) {
    for (const name of Object.keys(value)) {
      visitName?.(name, false);
      visitValues(value[name], reading, visit, visitName);
    }
  } else {
    if (!(value instanceof Uint8Array)) visit(value, reading.fromText);
    const inside = reading.open?.(value);
    if (inside) visitValues(inside.value, inside.reading, visit, visitName);
  }
}

const segmentsOf = (path: string): string[] => path.split("/").filter(Boolean).map(unescapeUrl);

/** An integer has the same digits whether it was read as a float or as a bigint. */
function termOf(value: unknown): string {
  const isLongFloat = isNumeric(value) && Number.isInteger(value) && !Number.isSafeInteger(value);
  return String(isLongFloat ? BigInt(value) : value).toLowerCase();
}

function requiredBy(pattern: unknown): unknown[] {
  if (Array.isArray(pattern)) return pattern.flatMap(requiredBy);
  if (!isJsonObject(pattern)) return [pattern];
  return Object.entries(pattern).flatMap(([key, operand]) => {
    switch (operatorNamed(key)) {
      case undefined:
      case "$and":
        return requiredBy(operand);
      case "$eq":
        return leavesOf(operand);
      case "$in":
        return Array.isArray(operand) ? commonTo(operand.map(leavesOf)) : [];
      case "$or":
        return commonTo((operand as unknown[]).map(requiredBy));
      default:
        return [];
    }
  });
}

function leavesOf(value: unknown): unknown[] {
  return typeof value === "object" && value ? Object.values(value).flatMap(leavesOf) : [value];
}

function commonTo([first = [], ...others]: unknown[][]): unknown[] {
  return others.reduce((common, values) => {
    const held = new Set(values);
    return common.filter((value) => held.has(value));
  }, first);
}
