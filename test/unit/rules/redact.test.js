import { gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parseFieldPath } from "../../../src/model/syntax/field-path";
import { describeMessage } from "../../../src/rules/envelope";
import { redactMessage } from "../../../src/rules/redact";
import { containsText } from "../../../src/rules/values";

const R = "[redacted]";
const FORM = { "content-type": "application/x-www-form-urlencoded" };
const redact = (paths, fields) =>
  redactMessage(
    { method: "POST", path: "/", query: "", headers: {}, body: "", ...fields },
    paths.map(parseFieldPath),
  );
const multipart = ["email", "city"]
  .map(
    (name, n) =>
      `--b\r\nContent-Disposition: form-data; name="${name}"\r\n\r\n${["anna", "Lyon"][n]}\r\n`,
  )
  .join("");

test.each([
  [
    "a field",
    "body.email",
    '{"email":"anna","id":12345678901234567890}',
    {},
    { email: R, id: 12345678901234567890n },
  ],
  ["an object", "body.user", '{"user":{"name":"anna"}}', {}, { user: R }],
  ["another letter case", "body.email", '{"EMAIL":"anna"}', {}, { EMAIL: R }],
  ["every item", "body.to[*].a", '{"to":[{"a":"anna"},{"b":1}]}', {}, { to: [{ a: R }, { b: 1 }] }],
  ["one item", "body.to[1]", '{"to":["bob","anna"]}', {}, { to: ["bob", R] }],
  ["an unexpected list", "body.email", '[{"email":"anna"}]', {}, [{ email: R }]],
  ["a repeated key", "body.u.e", '{"u":{"e":"anna"},"u":{}}', {}, { u: {} }],
  ["JSON in text", "body.m.e", '{"m":"{\\"e\\":\\"anna\\"}"}', {}, { m: `{"e":"${R}"}` }],
  ["a form", "body.email", "email=anna&email=anna&city=Lyon", FORM, { email: R, city: "Lyon" }],
  ["JSON in a form", "body.p.e", 'p={"e":"anna"}', FORM, { p: `{"e":"${R}"}` }],
  ["a whole form", "body", "email=anna", FORM, R],
  [
    "gzip",
    "body.email",
    gzipSync('{"email":"anna"}'),
    { "content-encoding": "gzip" },
    { email: R },
  ],
  [
    "another charset",
    "body.email",
    "email=anna&city=K%F6ln",
    { "content-type": `${FORM["content-type"]}; charset=latin1` },
    { email: R, city: "Köln" },
  ],
  [
    "multipart",
    "body.email",
    `${multipart}--b--`,
    { "content-type": "multipart/form-data; boundary=b" },
    { email: R, city: "Lyon" },
  ],
  ["XML", "body.email", "<email>anna</email>", {}, R],
  ["broken JSON", "body.email", '{"email":"anna', { "content-type": "application/json" }, R],
  ["broken JSON sent as a form", "body.email", '{"email":"anna', FORM, R],
])("%s is hidden", (_, path, body, headers, expected) => {
  const message = redact([path], { body, headers });
  expect(describeMessage(message).body).toEqual(expected);
  expect(containsText(message, "anna")).toBe(false);
});

test("headers, parameters, the path and a body's digest are hidden, and the rest stays", () => {
  const headers = { "x-user": "anna", "content-md5": "hash", accept: "*/*" };
  const given = { path: "/anna", query: "to=anna&page=2", headers, body: ' {"a": 1}' };
  expect(
    describeMessage(redact(["headers.X-User", "query.to", "path", "body.b"], given)),
  ).toMatchObject({
    path: `/${R}`,
    parsed_query: { to: R, page: "2" },
    headers: { "x-user": R, "content-md5": R, accept: "*/*" },
  });
  expect(redact(["headers.other"], given)).toEqual({ method: "POST", ...given });
});

test("what is shown does not depend on the hidden value", async () => {
  const shown = (hidden, rest) =>
    redact(["body.items[*].secret"], {
      body: JSON.stringify({ rest, items: [{ secret: hidden }] }),
    });
  const property = fc.property(fc.jsonValue(), fc.jsonValue(), fc.jsonValue(), (a, b, rest) => {
    expect(shown(a, rest)).toEqual(shown(b, rest));
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});
