import { gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { describeMessage, messageOf, parseQuery } from "../../../src/rules/envelope";
import { envelope, FORM, JSON_TYPE, message, SEEDED } from "./support";

const GZIP = { "content-encoding": "gzip" };
const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);
const bytesOf = (body) => (typeof body === "string" ? new TextEncoder().encode(body) : body);

test.each([
  ["JSON under any content type", '{"a":1}', FORM, { a: 1 }],
  ["JSON behind a byte-order mark", '\ufeff{"a":1}', {}, { a: 1 }],
  ["gzipped JSON", gzipSync('\ufeff{"a":1}'), GZIP, { a: 1 }],
  ["a long integer", '{"id":820982911946154508}', {}, { id: 820982911946154508n }],
  ["a form", "t=x+y&t=%5Bz&n=1", FORM, { t: ["x y", "[z"], n: "1" }],
  ["text", "[note] hello", {}, "[note] hello"],
  ["nothing", "", JSON_TYPE, ""],
  ["200 levels", nested(200), {}, JSON.parse(nested(200))],
  ["brackets in a string", JSON.stringify([`"${nested(300)}`]), {}, [`"${nested(300)}`]],
])("the body may be %s", (_name, body, headers, expected) => {
  expect(envelope(body, { headers }).body).toEqual(expected);
});

test.each([
  ["binary", new Uint8Array([0, 255]), {}],
  ["broken JSON", '{"a":', JSON_TYPE],
  ["broken gzip", gzipSync("{}").subarray(0, 12), GZIP],
  ["gzip that inflates past 10 MiB", gzipSync("x".repeat(10 * 2 ** 20 + 1)), GZIP],
  ["201 levels", nested(201), {}],
])("%s is opaque", (_name, body, headers) => {
  expect(envelope(body, { headers }).body).toEqual(bytesOf(body));
});

test("only real nesting counts towards 200 levels, whatever the strings hold", async () => {
  const text = fc.string({ unit: fc.constantFrom(...'"\\{}[]x') });
  const level = fc.record({ isArray: fc.boolean(), key: text, sibling: text });
  const property = fc.property(fc.array(level, { minLength: 198, maxLength: 203 }), (levels) => {
    const value = levels.reduce(
      (inner, { isArray, key, sibling }) => (isArray ? [sibling, inner] : { [key]: inner }),
      1,
    );
    const body = JSON.stringify(value);
    expect(envelope(body).body).toEqual(levels.length > 200 ? bytesOf(body) : value);
  });
  await fc.assert(property, { ...SEEDED, numRuns: 50 });
});

test("the body and the query are parsed once", () => {
  const parsed = envelope("{}", { query: "a=1" });
  expect(parsed.body).toBe(parsed.body);
  expect(parsed.query).toBe(parsed.query);
});

test("a query keeps repeats and any name", () => {
  expect(JSON.stringify(parseQuery("?q=1&a=1&a=2&a=3&__proto__=x&constructor&b=%zz"))).toBe(
    '{"?q":"1","a":["1","2","3"],"__proto__":"x","constructor":"","b":"%zz"}',
  );
});

test("the API shows binary as base64 and a broken body as text", () => {
  expect(describeMessage(message(new Uint8Array([0, 255]), { query: "a=1" }))).toEqual({
    ...message("AP8=", { query: "a=1" }),
    parsed_query: { a: "1" },
    body_encoding: "base64",
  });
  expect(describeMessage(message("{", { headers: JSON_TYPE }))).toMatchObject({
    body: "{",
    body_encoding: null,
  });
});

test("an envelope given to the API becomes a message", () => {
  expect(messageOf({})).toEqual(message(""));
  expect(
    messageOf({ method: "put", query: { a: [1, "b c"] }, headers: { "X-N": 1 }, body: { id: 1n } }),
  ).toEqual(message('{"id":1}', { method: "PUT", query: "a=1&a=b+c", headers: { "x-n": "1" } }));
});

test.each([
  [new Uint8Array([0, 255]), {}],
  [gzipSync('{"a":1}'), GZIP],
  ["a=1&a=2", FORM],
])("what the API shows can be given back to it (%#)", (body, headers) => {
  const shown = describeMessage(message(body, { headers }));
  expect(describeMessage(messageOf(shown)).body).toEqual(shown.body);
});
