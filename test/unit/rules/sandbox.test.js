import { gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { stringifyJson } from "../../../src/model/syntax/json";
import { checkScript, runScript } from "../../../src/rules/sandbox";
import { FORM, JSON_TYPE, json, message, SEEDED } from "./support";

const handler = (statements) =>
  `addHandler("transform", (request, context) => { ${statements}; return request; });`;
const run = (statements, input = message("{}"), env = {}) =>
  runScript({ code: handler(statements), env }, input);
const bodyAfter = async (...args) => {
  const result = await run(...args);
  return result.ok ? result.message.body : result;
};
const GZIPPED = message(gzipSync('{"a":1}'), { headers: { "content-encoding": "gzip" } });

afterEach(() => vi.restoreAllMocks());

test("callers that arrive together each get their own result", async () => {
  const bodies = await Promise.all(
    [1, 2, 3].map((n) => bodyAfter("request.body *= 2", message(`${n}`))),
  );
  expect(bodies).toEqual(["2", "4", "6"]);
});

test("a script sees the envelope and its env", async () => {
  const input = message('{"a":"é"}', { path: "/p", query: "q=1&q=2", headers: { "x-k": "v" } });
  const script =
    'request.body = [{ ...request }, request.headers["X-K"], context.env.A, process.env.A]';
  const seen = { ...input, query: { q: ["1", "2"] }, body: { a: "é" } };
  expect(JSON.parse(await bodyAfter(script, input, { A: "b" }))).toEqual([seen, "v", "b", "b"]);
});

test.each([
  [
    "JSON",
    message('\ufeff{ "b": 1.0, "u": "a\\/b", "2": 1e20, "n": 820982911946154508 }\n', {
      query: "a=%7e&b",
    }),
  ],
  ["gzip", GZIPPED],
  ["a form", message("a=x%20y&a=2", { headers: FORM })],
  ["text", message("a\0é")],
  ["broken JSON", message("{", { headers: JSON_TYPE })],
  ["binary", message(new Uint8Array([0, 255]))],
  ["an empty body", message("")],
])("%s that is left alone keeps its bytes", async (_name, input) => {
  expect(await run("", input)).toEqual({
    ok: true,
    message: input,
    bodyChanged: false,
    changed: false,
    logs: [],
    steps: expect.any(Number),
  });
});

test.each([
  ["request.body = { z: 1, a: [2] }", '{"z":1,"a":[2]}'],
  ['request.body = "a\\0b"', "a\0b"],
  ["request.body = null", ""],
  ["request.body = new Uint8Array([1, 255, 0]).subarray(1)", new Uint8Array([255, 0])],
  [
    "request.body = [typeof request.body.id, request.body.id + 1n]",
    '["bigint",820982911946154509]',
  ],
  [
    "request.body = { text: JSON.stringify(request.body) }",
    '{"text":"{\\"id\\":820982911946154508}"}',
  ],
  ["return (async () => ({ body: [await 1] }))()", "[1]"],
])("%s", async (script, body) =>
  expect(await bodyAfter(script, message('{"id":820982911946154508}'))).toEqual(body),
);

test("any JSON crosses the sandbox intact", async () => {
  const property = fc.property(json, async (value) => {
    const text = stringifyJson(value);
    expect(await bodyAfter("request.body = [request.body]", message(text))).toBe(`[${text}]`);
  });
  await fc.assert(property, SEEDED);
});

test("a script changes the head", async () => {
  const script = `request.method = "put"; request.path = "/a b/é"; request.query.n = [1, 2];
    request.headers["X-N"] = 5; delete request.headers.Authorization`;
  const result = await run(
    script,
    message("{ }", { query: "a=1", headers: { authorization: "x" } }),
  );
  expect(result).toMatchObject({ bodyChanged: false, changed: true });
  expect(result.message).toEqual(
    message("{ }", {
      method: "PUT",
      path: "/a%20b/%C3%A9",
      query: "a=1&n=1&n=2",
      headers: { "x-n": "5" },
    }),
  );
});

test("the headers go on describing the body", async () => {
  expect((await run("request.body.a++", GZIPPED)).message).toEqual(message('{"a":2}'));
  expect((await run("request.headers = {}", GZIPPED)).message).toEqual(GZIPPED);
  const form = await run("request.body.b = 2", message("a=1", { headers: FORM }));
  expect(form.message).toEqual(message('{"a":"1","b":2}', { headers: JSON_TYPE }));
});

test("nothing outlives an event", async () => {
  const code = `let count = 0; const draw = Math.random();
    ${handler(`request.body = [++count, globalThis.a, {}.b, draw];
      globalThis.a = Object.prototype.b = 1; Math.random = null`)}`;
  const once = async () =>
    JSON.parse((await runScript({ code, env: {} }, message("{}"))).message.body);
  const [first, second] = [await once(), await once()];
  expect(second.slice(0, 3)).toEqual([1, null, null]);
  expect(second[3]).not.toBe(first[3]);
});

test("the host is out of reach", async () => {
  const script =
    "request.body = [typeof fetch, typeof require, typeof setTimeout, Object.keys(process)]";
  expect(await bodyAfter(script)).toBe('["undefined","undefined","undefined",["env"]]');
  expect((await run('return import("node:fs")')).ok).toBe(false);
});

test.each([
  ['\nthrow new Error("no")', "Error: no (line 2)"],
  ['return Promise.reject("no")', "no"],
  ["return new Promise(() => {})", "never settled"],
  ["return", "must return the request"],
  ["return request.body", "must return the request"],
  ["request.body.self = request.body", "circular"],
  ['request.method = "SEND"', "method"],
  ['request.path = "a"', "path"],
  ["request.query = 1", "query"],
  ['request.headers["a b"] = "c"', "header name"],
  ['request.headers.a = "b\\r\\nc: d"', "line breaks"],
  ['request.headers.a = "x".repeat(2e5)', "128 KiB"],
  ['request.body = "é".repeat(5.3e6)', "10 MiB"],
  ["for (;;) try { for (;;); } catch {}", "too long"],
  ["return (async () => { for (;;) await 0; })()", "too long"],
  ['/(a+)+$/.test("a".repeat(50) + "b")', "too long"],
  ['const all = []; for (;;) all.push("x".repeat(1e5) + all.length)', "out of memory"],
  ["const all = []; for (;;) try { all.push({}); } catch {}", "out of memory"],
  ["const f = () => f() + 1; f()", "stack"],
  ['JSON.parse("[".repeat(1e6))', "stack"],
])("with the clock frozen, %j fails only its own run", async (script, cause) => {
  vi.spyOn(Date, "now").mockReturnValue(0);
  expect(await run(script)).toMatchObject({ ok: false, error: expect.stringContaining(cause) });
  expect(await bodyAfter("request.body = [1]")).toBe("[1]");
});

test("where the clock moves, it ends a loop of few but heavy steps", async () => {
  let now = 0;
  vi.spyOn(Date, "now").mockImplementation(() => (now += 400));
  expect((await run('for (;;) "x".repeat(1e6)')).error).toContain("too long");
});

test("a body near the size limit can be changed, and small ones after it", async () => {
  const text = "x".repeat(10_000_000);
  vi.spyOn(Date, "now").mockReturnValue(0);
  const body = await bodyAfter("request.body.push(1)", message(`["${text}"]`));
  expect(body === `["${text}",1]`).toBe(true);
  expect(await bodyAfter("request.body = [1]")).toBe("[1]");
});

test("a script still runs after many others pushed it out of the cache", async () => {
  for (let n = 0; n <= 100; n++)
    expect(await bodyAfter(`request.body = [${n % 100}]`)).toBe(`[${n % 100}]`);
});

test("logs are kept when a script fails, and are bounded", async () => {
  const { logs } = await run('console.warn("a", { id: 1n }, undefined); throw 1');
  expect(logs).toEqual([{ type: "warn", message: 'a {"id":1} undefined' }]);
  expect((await run("for (let n = 0; n < 1e4; n++) console.log(n)")).logs).toHaveLength(101);
  const long = await run('for (let n = 0; n < 50; n++) console.log("x".repeat(1e4))');
  expect(long.logs.map((line) => line.message.length).slice(0, -1)).toEqual(Array(8).fill(2000));
  expect(long.logs.at(-1).message).toContain("dropped");
});

test("code is checked without being run", async () => {
  expect(await checkScript("for (;;); // never ends")).toBeNull();
  expect(await checkScript("\nconst = 1")).toMatch(/^SyntaxError.*\(line 2\)$/);
  expect(await checkScript("}); (function () {")).toContain("SyntaxError");
  expect((await runScript({ code: "", env: {} }, message(""))).error).toContain("addHandler");
});
