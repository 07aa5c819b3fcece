import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parseJson, stringifyJson } from "../../../src/model/syntax/json";
import { json, SEEDED } from "./support";

test.each([
  ["9007199254740991", 9007199254740991],
  ["9007199254740993", 9007199254740993n],
  ["[-820982911946154508]", [-820982911946154508n]],
  ['["id: 820982911946154508"]', ["id: 820982911946154508"]],
  ['["\\\\",820982911946154508]', ["\\", 820982911946154508n]],
  [
    "[0.12345678901234567890, 1000000000000000000.5, 1000000000000000000e1]",
    [0.12345678901234568, 1e18, 1e19],
  ],
  ['{"a":820982911946154508,"a":"1"}', { a: "1" }],
  ['{"a":1,"a":820982911946154508}', { a: 820982911946154508n }],
])("parses %s", (text, value) => expect(parseJson(text)).toEqual(value));

test.each(["", "{820982911946154508: 1}", "[0820982911946154508]"])("refuses %j", (text) => {
  expect(() => parseJson(text)).toThrow(SyntaxError);
});

test("__proto__ is an ordinary key", () => {
  const text = '{"__proto__":{"id":820982911946154508}}';
  expect(Object.getPrototypeOf(parseJson(text))).toBe(Object.prototype);
  expect(stringifyJson(parseJson(text))).toBe(text);
});

test("writes like JSON.stringify beside a bigint", () => {
  expect(stringifyJson({ a: 1n, b: undefined, c: [undefined] }, 1)).toBe(
    '{\n "a": 1,\n "c": [\n  null\n ]\n}',
  );
  const loop = { id: 1n };
  loop.self = loop;
  expect(() => stringifyJson(loop)).toThrow(TypeError);
});

test("any value survives a round trip", async () => {
  const property = fc.property(json, fc.constantFrom(undefined, 2), (value, indent) => {
    expect(parseJson(stringifyJson(value, indent))).toEqual(value);
  });
  await fc.assert(property, SEEDED);
});
