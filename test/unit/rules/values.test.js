import { gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { patternIssues } from "../../../src/model/syntax/filter";
import { stringifyJson } from "../../../src/model/syntax/json";
import { envelopeOf } from "../../../src/rules/envelope";
import { compileFilter } from "../../../src/rules/filter";
import { formatQuery, textOf } from "../../../src/rules/query";
import { containsText, indexTermsOf, requiredTermsOf, valuesOf } from "../../../src/rules/values";
import { FORM, message, multipart, SEEDED } from "./support";

test("values are whole, decoded and in lower case", () => {
  const body = gzipSync('{"id":820982911946154508,"a":[{"n":"J\\u00fcrgen"},1.5,true],"e":1e21}');
  const head = { path: "/A%20b/7", query: "to=a%40b.c", headers: { "content-encoding": "gzip" } };
  expect([...valuesOf(message(body, head))]).toEqual([
    ...["a b", "7", "gzip", "a@b.c", "820982911946154508", "jürgen", "1.5", "true"],
    `1${"0".repeat(21)}`,
  ]);
  expect(valuesOf(message(...multipart({ payload: '{"a":"Deep"}' }, "\xff")))).toContain("deep");
});

test("an index holds short values, and the number that text stands for", () => {
  const sent = message(`n=007&long=${"x".repeat(257)}`, { headers: FORM });
  expect([...indexTermsOf(sent)]).toEqual([FORM["content-type"], "007", "7"]);
  expect(valuesOf(sent)).not.toContain("7");
});

test.each([
  [{ body: { a: "X", b: { c: [7, { $eq: { d: 1n } }] } } }, ["x", "7", "1"]],
  [{ path: "/A/b%20c", headers: { h: { $in: ["v"] } }, method: "POST" }, ["v", "a", "b c"]],
  [{ body: { $or: [{ a: 1, b: 2 }, { a: 1 }], $and: [{ c: 3 }] } }, ["1", "3"]],
  [{ body: { a: { $in: [1, 2], $neq: 3, $gt: 0, $contains: "x" }, $not: { b: 4 }, c: "" } }, []],
])("what a filter requires (%#)", (filter, terms) => {
  expect(requiredTermsOf(filter)).toEqual(terms);
});

test.each([
  ["anna@example", message("to=anna%40example.com", { headers: FORM })],
  ["anna%40example", message("to=anna%40example.com", { headers: FORM })],
  ["anna@example", message("", { query: "to=anna%40example.com" })],
  ["a b", message("", { path: "/a%20b" })],
  ["jürgen", message('{"a":"J\\u00fcrgen"}')],
  ["jürgen", message('{"J\\u00fcrgen":1}')],
  ["jürgen", message("payload=%7B%22a%22%3A%22J%5Cu00fcrgen%22%7D", { headers: FORM })],
  ['"a":1', message(gzipSync('{"a":1}'), { headers: { "content-encoding": "gzip" } })],
])("a substring search finds %s (%#)", (text, sent) => {
  expect(containsText(sent, text)).toBe(true);
  expect(containsText(sent, `${text}?`)).toBe(false);
});

test("a message that matches a filter holds every term that the filter requires", async () => {
  const name = fc.constantFrom("a", "b");
  const scalar = fc.constantFrom("X", "07", "7.0", 7, 1e21, 10n ** 21n, null, true, "İ");
  const { value, pattern } = fc.letrec((tie) => {
    const some = (item) => fc.array(item, { minLength: 1, maxLength: 2 });
    const fields = (item) => fc.dictionary(name, item, { minKeys: 1 });
    const operator = (names, operand) =>
      fc.tuple(fc.constantFrom(...names), operand).map(([key, item]) => ({ [key]: item }));
    return {
      value: fc.oneof({ maxDepth: 2 }, scalar, some(tie("value")), fields(tie("value"))),
      pattern: fc.oneof(
        { maxDepth: 2, depthSize: "large" },
        scalar,
        fields(tie("pattern")),
        some(tie("pattern")),
        operator(["$eq", "$neq", "$contains", "$in"], tie("value")),
        operator(["$and", "$or"], some(tie("pattern"))),
        operator(["$not", "a.b"], tie("pattern")),
      ),
    };
  });
  const texts = (fields) =>
    Object.fromEntries(Object.entries(fields).map(([key, item]) => [key, textOf(item)]));
  const carriers = [
    ["body", (fields) => message(stringifyJson(fields))],
    ["body", (fields) => message(formatQuery(fields), { headers: FORM })],
    ["body", (fields) => message(...multipart(texts(fields), "\xff"))],
    ["query", (fields) => message("", { query: formatQuery(fields) })],
    ["headers", (fields) => message("", { headers: texts(fields) })],
  ];
  let telling = 0;
  const property = fc.property(
    fc.record({ a: value, b: value }),
    fc.array(fc.dictionary(name, pattern, { minKeys: 1 }), { minLength: 20, maxLength: 20 }),
    fc.constantFrom(...carriers),
    (fields, patterns, [part, carry]) => {
      const sent = carry(fields);
      const terms = indexTermsOf(sent);
      for (const candidate of [fields, ...patterns]) {
        const filter = { [part]: candidate };
        if (patternIssues(part, candidate).length > 0) continue;
        if (!compileFilter(filter)(envelopeOf(sent))) continue;
        const required = requiredTermsOf(filter);
        if (required.length > 0) telling++;
        expect(required.filter((term) => !terms.has(term))).toEqual([]);
      }
    },
  );
  await fc.assert(property, SEEDED);
  expect(telling).toBeGreaterThan(100);
});
