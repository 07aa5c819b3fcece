import * as fc from "fast-check";
import { expect, test } from "vitest";
import { filterSchema } from "../../../src/model/schemas/rules";
import { stringifyJson } from "../../../src/model/syntax/json";
import { compileFilter } from "../../../src/rules/filter";
import { envelope, FORM, json, jsonObject, longInteger, SEEDED } from "./support";

const matches = (filter, body, head) =>
  compileFilter(filterSchema.parse(filter))(envelope(body, head));
const fieldMatches = (pattern, value) =>
  matches({ body: { v: pattern } }, stringifyJson({ v: value }));

// A pattern, values that it matches, and values that it does not. Undefined is a missing field.
const CASES = [
  [1, [1, [2, 1]], ["1", 2, [], null, undefined]],
  [null, [null], [0, undefined]],
  [{ a: 1 }, [{ a: 1, b: 2 }, [{ a: 2 }, { a: 1 }]], [{ b: 1 }, 1, undefined]],
  [{ a: 1, b: 2 }, [[{ a: 1, b: 2 }]], [[{ a: 1 }, { b: 2 }]]],
  [{ "a.b": 1 }, [{ a: { b: 1 } }, { "a.b": 1 }, { a: [{ b: 1 }] }], [{ a: 1 }, {}]],
  [{ "a.1": "y" }, [{ a: ["x", "y"] }], [{ a: ["y", "x"] }]],
  [[1, { a: 2 }], [[{ a: 2, b: 3 }, 0, 1]], [[1], 1, undefined]],
  [{}, [{}, { a: 1 }], [1, "", null, undefined]],
  [{ $eq: 3 }, [3], [[1, 2, 3], "3", undefined]],
  [
    { $eq: { a: [1], b: 2 } },
    [{ b: 2, a: [1] }],
    [
      { a: [1], b: 2, c: 3 },
      { a: [1, 1], b: 2 },
    ],
  ],
  [{ $neq: 3 }, [4, [3], undefined], [3]],
  [{ $gt: 1, $lte: 3 }, [2, 3], [1, 4, "2", [2], true, undefined]],
  [{ $gte: 0, $lt: 2 }, [0, 1.5], [2, -1, null]],
  [{ $gt: "2026-01-01" }, ["2026-05-01"], ["2025-05-01", 3000]],
  [{ $in: ["a", 1] }, ["a", 1], ["b", ["a"], undefined]],
  [{ $nin: ["a", 1] }, ["b", undefined], ["a"]],
  [{ $contains: "b" }, ["abc", ["a", "b"]], ["ac", ["abc"], undefined]],
  [{ $in: "b" }, ["abc", ["b"]], ["ac", undefined]],
  [{ $nin: "b" }, ["ac", undefined], ["abc", ["b"]]],
  [{ $starts_with: ["a", "1"] }, ["ax", "1x"], ["xa", 12, undefined]],
  [{ $ends_with: "a" }, ["xa"], ["ax", undefined]],
  [{ $startsWith: "a", $endsWith: ["z"], $exist: true }, ["a-z"], ["a", "z"]],
  [{ $regex: "(?i)b\\d+$" }, ["aB12"], ["b1x", 1, undefined]],
  [{ $regex: "^(a+)+$" }, ["aaa"], [`${"a".repeat(200)}b`]],
  [{ $exists: true }, [null, 0, ""], [undefined]],
  [{ $exists: false }, [undefined], [null]],
  [{ a: { $exists: false } }, [{}, undefined], [{ a: null }]],
  [{ constructor: { $exists: true } }, [{ constructor: 1 }], [{}, "text"]],
  [{ $or: [1, { $exists: false }] }, [1, undefined], [2]],
  [{ $and: [{ a: 1 }, { b: 2 }] }, [{ a: 1, b: 2 }], [{ a: 1 }]],
  [{ $not: 1 }, [2], [1, undefined]],
  [{ $not: { a: 1 }, b: 2 }, [{ b: 2 }], [{ a: 1, b: 2 }, {}]],
  [820982911946154508n, [820982911946154508n], [820982911946154509n]],
];

test.each(CASES.map((row) => [stringifyJson(row[0]), ...row]))(
  "%s",
  (_name, pattern, hits, misses) => {
    expect([...hits, ...misses].filter((value) => fieldMatches(pattern, value))).toEqual(hits);
  },
);

test("every target must match", () => {
  const filter = {
    method: "POST",
    path: { $starts_with: "/a" },
    headers: { "X-K": "v" },
    query: { t: "b" },
    body: 1,
  };
  const head = { path: "/a/b", headers: { "x-k": "v" }, query: "t=a&t=b" };
  expect(matches(filter, "1", head)).toBe(true);
  expect(matches(filter, "2", head)).toBe(false);
  for (const miss of [
    { method: "PUT" },
    { path: "/b" },
    { headers: { "x-k": "V" } },
    { query: "t=a" },
  ]) {
    expect(matches(filter, "1", { ...head, ...miss })).toBe(false);
  }
});

test("header, query and form values compare as numbers with a number", () => {
  expect(matches({ headers: { n: { $gt: 9 } } }, "", { headers: { n: "10" } })).toBe(true);
  expect(matches({ headers: { n: { $gt: "9" } } }, "", { headers: { n: "10" } })).toBe(false);
  expect(matches({ query: { n: 1.5 } }, "", { query: "n=1.50" })).toBe(true);
  expect(matches({ query: { n: 0 } }, "", { query: "n=" })).toBe(false);
  expect(matches({ body: { n: { $in: [7] } } }, "n=7", { headers: FORM })).toBe(true);
});

test("a text body can be searched, and a binary one matches nothing", () => {
  expect(matches({ body: { $contains: "ell" } }, "hello")).toBe(true);
  expect(matches({ body: { $neq: 1 } }, new Uint8Array([255]))).toBe(false);
});

test("an object matches any subset of itself", async () => {
  const property = fc.property(jsonObject, fc.nat(4), (object, size) =>
    fieldMatches(Object.fromEntries(Object.entries(object).slice(0, size)), object),
  );
  await fc.assert(property, SEEDED);
});

test("$eq is equality, and $neq, $not and $nin are its opposite", async () => {
  const property = fc.property(json, json, fc.boolean(), (value, other, same) => {
    const operand = same ? value : other;
    const equal = fieldMatches({ $eq: operand }, value);
    if (same) expect(equal).toBe(true);
    else if (equal) expect(value).toEqual(operand);
    for (const opposite of [{ $neq: operand }, { $not: { $eq: operand } }, { $nin: [operand] }]) {
      expect(fieldMatches(opposite, value)).toBe(!equal);
    }
  });
  await fc.assert(property, SEEDED);
});

test("neighbouring long integers are told apart, in a body and in a query", async () => {
  const property = fc.property(longInteger, (id) => {
    const only = { $gt: id - 1n, $lt: id + 1n };
    expect(
      fieldMatches(only, id) && matches({ query: { id: only } }, "", { query: `id=${id}` }),
    ).toBe(true);
  });
  await fc.assert(property, SEEDED);
});
