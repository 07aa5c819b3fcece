import { RE2JS } from "re2js";
import type { Filter } from "../model/schemas/rules";
import { ENVELOPE_PARTS, type EnvelopePart } from "../model/syntax/field-path";
import { type Operator, operatorNamed } from "../model/syntax/filter";
import { isJsonObject, type JsonObject } from "../model/syntax/json";
import { compare, equals } from "./compare";
import type { Envelope } from "./envelope";
import { childOf, isIndex } from "./fields";
import type { Reading } from "./reading";

/** A missing field is undefined. */
type Test = (value: unknown, reading: Reading) => boolean;

/** Turns a filter that passed `filterSchema` into a test. */
export function compileFilter(filter: Filter): (envelope: Envelope) => boolean {
  // The body comes last, so that a miss elsewhere saves parsing it.
  const tests = ENVELOPE_PARTS.toReversed()
    .filter((part) => filter[part] !== undefined)
    .map((part) => compileTarget(part, filter[part]));
  return (envelope) => tests.every((test) => test(envelope));
}

function compileTarget(part: EnvelopePart, pattern: unknown): (envelope: Envelope) => boolean {
  const test = compilePattern(pattern, part === "headers");
  return (envelope) => {
    const { value, reading } = envelope.place(part);
    const isOpaque = value instanceof Uint8Array && !reading.open;
    return !isOpaque && test(value, reading);
  };
}

function compilePattern(pattern: unknown, anyCase: boolean): Test {
  if (isJsonObject(pattern)) return compileObject(pattern, anyCase);
  if (!Array.isArray(pattern))
    return selfOrElement((value, reading) => equals(value, pattern, reading.fromText));
  const entries = pattern.map((entry) => someElement(compilePattern(entry, anyCase)));
  return inside(allOf([(value) => Array.isArray(value), ...entries]));
}

function compileObject(pattern: JsonObject, anyCase: boolean): Test {
  const tests: Test[] = [];
  const fields: [string, Test][] = [];
  for (const [key, operand] of Object.entries(pattern)) {
    const operator = operatorNamed(key);
    if (operator) tests.push(compileOperator(operator, operand, anyCase));
    else fields.push([anyCase ? key.toLowerCase() : key, compilePattern(operand, anyCase)]);
  }
  if (fields.length > 0) tests.push(compileFields(fields));
  return tests.length > 0 ? allOf(tests) : selfOrElement(isJsonObject);
}

/** Against an array, one element must have all the fields, unless they are indexes. */
function compileFields(fields: [string, Test][]): Test {
  const hasAll = allOf(fields.map(([key, test]) => compileField(key, test)));
  const byIndex = fields.every(([key]) => isIndex(key.split(".", 1)[0] as string));
  if (byIndex) return inside(hasAll);
  // The outer search is for a repeated form field, the inner one for an array in its JSON.
  return selfOrElement(inside(selfOrElement(hasAll)));
}

/** A dotted key names a nested field, unless the object has that very key. */
function compileField(key: string, test: Test): Test {
  const dot = key.indexOf(".");
  if (dot < 0) return (value, reading) => test(childOf(value, key), reading);
  const parent = key.slice(0, dot);
  const nested = compileFields([[key.slice(dot + 1), test]]);
  return (value, reading) => {
    const literal = childOf(value, key);
    return literal === undefined ? nested(childOf(value, parent), reading) : test(literal, reading);
  };
}

function compileOperator(operator: Operator, operand: unknown, anyCase: boolean): Test {
  const conditions = (): Test[] =>
    (operand as unknown[]).map((entry) => compilePattern(entry, anyCase));
  switch (operator) {
    case "$eq":
      return (value, reading) => equals(value, operand, reading.fromText);
    case "$neq":
      return not(compileOperator("$eq", operand, anyCase));
    case "$gt":
      return (value, reading) => compare(value, operand, reading.fromText) > 0;
    case "$gte":
      return (value, reading) => compare(value, operand, reading.fromText) >= 0;
    case "$lt":
      return (value, reading) => compare(value, operand, reading.fromText) < 0;
    case "$lte":
      return (value, reading) => compare(value, operand, reading.fromText) <= 0;
    case "$in":
      if (!Array.isArray(operand)) return compileOperator("$contains", operand, anyCase);
      return (value, reading) => operand.some((entry) => equals(value, entry, reading.fromText));
    case "$nin":
      return not(compileOperator("$in", operand, anyCase));
    case "$contains":
      return anyOf([
        onText((text) => typeof operand === "string" && text.includes(operand)),
        someElement(compileOperator("$eq", operand, anyCase)),
      ]);
    case "$starts_with":
      return anyOf(
        [operand].flat().map((prefix) => onText((text) => text.startsWith(prefix as string))),
      );
    case "$ends_with":
      return anyOf(
        [operand].flat().map((suffix) => onText((text) => text.endsWith(suffix as string))),
      );
    case "$regex": {
      const regex = RE2JS.compile(operand as string);
      return onText((text) => regex.test(text));
    }
    case "$exists":
      return (value) => (value !== undefined) === operand;
    case "$and":
      return allOf(conditions());
    case "$or":
      return anyOf(conditions());
    case "$not":
      return allOf([(value) => value !== undefined, not(compilePattern(operand, anyCase))]);
  }
}

/**
 * Tests the fields inside a form's JSON field or a multipart body, and other values as they are.
 */
function inside(test: Test): Test {
  return (value, reading) => {
    const inner = reading.open?.(value);
    return inner ? test(inner.value, inner.reading) : test(value, reading);
  };
}

function allOf(tests: Test[]): Test {
  return (value, reading) => tests.every((test) => test(value, reading));
}

function anyOf(tests: Test[]): Test {
  return (value, reading) => tests.some((test) => test(value, reading));
}

function not(test: Test): Test {
  return (value, reading) => !test(value, reading);
}

function onText(test: (text: string) => boolean): Test {
  return (value) => typeof value === "string" && test(value);
}

function someElement(test: Test): Test {
  return (value, reading) =>
    Array.isArray(value) && value.some((element) => test(element, reading));
}

function selfOrElement(test: Test): Test {
  const search: Test = (value, reading) =>
    Array.isArray(value) ? value.some((element) => search(element, reading)) : test(value, reading);
  return search;
}
