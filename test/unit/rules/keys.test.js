import * as fc from "fast-check";
import { expect, test } from "vitest";
import { stringifyJson } from "../../../src/model/syntax/json";
import { compileDedupKey, compileOrderKey } from "../../../src/rules/keys";
import { envelope, json, jsonObject, SEEDED } from "./support";

const keyOf = (rule, body, head) =>
  compileDedupKey({ type: "deduplicate", ...rule })(envelope(body, head));
const include = (...paths) => ({ include_fields: paths });
const exclude = (...paths) => ({ exclude_fields: paths });

// A rule, a body, its duplicate, and a body that is no duplicate.
test.each([
  ["key order and white space", {}, '{"a":1,"b":2}', '{ "b": 2, "a": 1.0 }', '{"a":"1","b":2}'],
  [
    "long ids",
    include("body.id"),
    '{"id":9007199254740993}',
    '{"id":9007199254740993,"x":1}',
    '{"id":9007199254740992}',
  ],
  ["an index", include("body[0].id"), '[{"id":1}]', '[{"id":1},{"id":2}]', '[{"id":2},{"id":1}]'],
  [
    "a wildcard",
    include("body[*].id"),
    '[{"id":1},{"id":2}]',
    '[{"id":1,"q":1},{"id":2}]',
    '[{"id":2},{"id":1}]',
  ],
  ["a quoted key", include('body["a.b"]'), '{"a.b":1}', '{"a.b":1,"c":1}', '{"a.b":2}'],
  ["one path missing", include("body.a", "body.b"), '{"a":1}', '{"a":1,"c":1}', '{"b":1}'],
  [
    "null beside a missing path",
    include("body.a", "body.b"),
    '{"a":1}',
    '{"a":1,"c":1}',
    '{"a":1,"b":null}',
  ],
  [
    "every path missing",
    include("body.id", "body.l[*].id"),
    '{"l":[],"a":1}',
    '{"a":1,"l":[]}',
    '{"l":[],"a":2}',
  ],
  [
    "an excluded field",
    exclude("body.m.at"),
    '{"m":{"at":1,"a":1}}',
    '{"m":{"a":1}}',
    '{"m":{"at":1,"a":2}}',
  ],
  [
    "an excluded wildcard",
    exclude("body[*].at"),
    '[{"a":1,"at":1},2]',
    '[{"a":1,"at":2},2]',
    '[2,{"a":1,"at":1}]',
  ],
  [
    "bytes",
    include("body.id"),
    new Uint8Array([255, 1]),
    new Uint8Array([255, 1]),
    new Uint8Array([255, 2]),
  ],
])("deduplication with %s", (_name, rule, body, duplicate, other) => {
  expect(keyOf(rule, duplicate)).toBe(keyOf(rule, body));
  expect(keyOf(rule, other)).not.toBe(keyOf(rule, body));
});

test("the head counts only where a path names it", () => {
  expect(keyOf({}, "{}", { path: "/a", headers: { "x-id": "1" } })).toBe(keyOf({}, "{}"));
  const rule = include("headers.X-Id", "query.hub.id", "path", "method");
  const heads = [
    {},
    { headers: { "x-id": "1" } },
    { query: "hub.id=1" },
    { path: "/a" },
    { method: "PUT" },
  ];
  expect(new Set(heads.map((head) => keyOf(rule, "{}", head))).size).toBe(heads.length);
});

test.each([{}, include("body.id"), include("body")])(
  "an empty body is keyed on method, path and query (%j)",
  (rule) => {
    const heads = [{}, { query: "a=1" }, { path: "/a" }, { method: "PUT" }];
    expect(new Set([...heads, ...heads].map((head) => keyOf(rule, "", head))).size).toBe(
      heads.length,
    );
  },
);

test("keys from other paths never collide, and the order of paths does not matter", () => {
  const body = '{"a":7,"b":7}';
  expect(keyOf(include("body.a"), body)).not.toBe(keyOf(include("body.b"), body));
  expect(keyOf(include("body.a"), "[7]")).not.toBe(keyOf(include("body.a"), body));
  expect(keyOf(include("body.a", "path"), body)).toBe(keyOf(include("path", "body.a"), body));
});

test("excluding a field leaves the envelope as it was", () => {
  const shared = envelope('{"l":[{"at":1}]}');
  compileDedupKey(exclude("body.l[0].at"))(shared);
  expect(shared.body).toEqual({ l: [{ at: 1 }] });
});

test("an order key is its fields, or the whole connection", () => {
  const bodies = ['{"k":1,"n":1}', '{"k":1,"n":2}', '{"k":2}', '{"n":1}', '{"n":2}'];
  const groups = (rule) => {
    const keys = bodies.map((body) => compileOrderKey(rule)(envelope(body)));
    return keys.map((key) => keys.indexOf(key));
  };
  expect(groups({ key_fields: ["body.k"] })).toEqual([0, 0, 2, 3, 3]);
  expect(groups({})).toEqual([0, 0, 0, 0, 0]);
});

test("keys are short, storable, and equal only for equal values", async () => {
  const property = fc.property(json, json, (left, right) => {
    const [key, other] = [left, right].map((id) =>
      keyOf(include("body.id"), stringifyJson({ id })),
    );
    expect(key.length <= 64 && key.isWellFormed() && !key.includes("\0")).toBe(true);
    if (key === other) expect(left).toEqual(right);
  });
  await fc.assert(property, SEEDED);
});

test("key order, white space and excluded fields never change a key", async () => {
  const property = fc.property(jsonObject, json, (object, noise) => {
    const reordered = Object.fromEntries([["at", noise], ...Object.entries(object).reverse()]);
    const rule = exclude("body.at");
    expect(keyOf(rule, stringifyJson(reordered, 2))).toBe(keyOf(rule, stringifyJson(object)));
  });
  await fc.assert(property, SEEDED);
});

// Connections store their keys, so a changed key would let duplicates through after an upgrade.
test.each([
  [
    'Pu9Dzo3x=[820982911946154508,"v"]',
    { include_fields: ["body.id", "headers.h"] },
    '{"id":820982911946154508}',
    { h: "v" },
  ],
  ['0nh8Jt_J={"a":null,"b":[1,"é"]}', {}, '{"b":[1,"é"],"a":null}', {}],
  [
    'KQx3VYTc={"a":["ö","2"]}',
    { exclude_fields: ["body.t"] },
    "t=1&a=%C3%B6&a=2",
    { "content-type": "application/x-www-form-urlencoded" },
  ],
  [
    'CwHL0kGa=["{ \\"a\\":1}"]',
    { include_fields: ["body.payload"] },
    "payload=%7B+%22a%22%3A1%7D",
    { "content-type": "application/x-www-form-urlencoded" },
  ],
  [
    'mAcj57Ra={"payload":"{ \\"a\\":1}"}',
    { exclude_fields: ["body.payload.x"] },
    "payload=%7B+%22a%22%3A1%7D",
    { "content-type": "application/x-www-form-urlencoded" },
  ],
  [
    "0nh8Jt_J#prtaLMRFhnFhHgBxp_6onDfeO9aHvTezyaOJTSUIRFk",
    {},
    '--b\r\nContent-Disposition: form-data; name="a"\r\n\r\n1\r\n--b--\r\n',
    { "content-type": "multipart/form-data; boundary=b" },
  ],
  [
    "7jXTIZdV#prtaLMRFhnFhHgBxp_6onDfeO9aHvTezyaOJTSUIRFk",
    { exclude_fields: ["body.x"] },
    '--b\r\nContent-Disposition: form-data; name="a"\r\n\r\n1\r\n--b--\r\n',
    { "content-type": "multipart/form-data; boundary=b" },
  ],
  ['5Lgw5zMt=["POST","/",{}]', {}, "", {}],
  [
    "0nh8Jt_J=<_7OLIu4-DKkDJevOlTqYRpkPKS-vRMUEmHcWAuMcth8>",
    {},
    '{"a":',
    { "content-type": "application/json" },
  ],
])("the key %s is the one that version 0.1.0 made", (key, rule, body, headers) => {
  expect(compileDedupKey(rule)(envelope(body, { headers }))).toBe(key);
});
