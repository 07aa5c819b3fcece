import { expect, test, vi } from "vitest";
import { version } from "../../../package.json";
import { routes } from "../../../src/api/routes";
import { api, aroundFirstBatch, call, newSource, ORIGIN, uniqueName } from "./client";

const failingDb = (error) => ({
  bindings: {
    DB: {
      prepare: () => {
        throw error;
      },
    },
  },
});

test("health is open and needs no storage, with and without /v1", async () => {
  for (const base of [ORIGIN, `${ORIGIN}/v1`]) {
    const { body, headers } = await call("GET", "/health", undefined, {
      key: null,
      base,
      bindings: { DB: null },
    });
    expect(body).toEqual({ status: "ok", version });
    expect([headers.get("cache-control"), headers.get("x-content-type-options")]).toEqual([
      "no-store",
      "nosniff",
    ]);
  }
});

test("an unknown route is a JSON 404", async () => {
  expect(await api("DELETE", "/sources", undefined, 404)).toMatchObject({ error: "not_found" });
});

test("an unknown query parameter is refused, except team_id", async () => {
  expect((await api("GET", "/sources?nmae=x", undefined, 400)).message).toMatch(
    /^nmae: is not known; use .*name/,
  );
  await api("GET", "/auth/me?limit=1", undefined, 400);
  await api("GET", "/sources?__proto__=x", undefined, 400);
  await api("GET", "/sources?team_id=tm_1");
});

test("a body may have a byte-order mark and any content type", async () => {
  const name = `Zoë ${uniqueName()}`;
  const headers = { "content-type": "application/x-www-form-urlencoded" };
  expect(
    (await api("POST", "/sources", `\ufeff{"name": "${name}"}\r\n`, 200, { headers })).name,
  ).toBe(name);
});

test.each([
  ["{not json", "not valid JSON"],
  ["[]", "must be a JSON object"],
  ["null", "must be a JSON object"],
  [`{"a":${"[".repeat(300)}${"]".repeat(300)}}`, "200 levels"],
  ["", "name: is required"],
])("the body %.20s is refused", async (body, cause) => {
  expect((await api("POST", "/sources", body, 400)).message).toContain(cause);
});

test("a body past the limit is refused, declared or streamed", async () => {
  const text = JSON.stringify({ name: "x".repeat(2 ** 20) });
  await api("POST", "/sources", text, 413, { headers: { "content-length": `${text.length}` } });
  await api("POST", "/sources", new Blob([text]).stream(), 413);
});

test("a failure is logged, and its answer shows no internals", async () => {
  const log = vi.spyOn(console, "error").mockImplementation(() => {});
  const outage = await call("GET", "/sources", undefined, failingDb(new Error("D1_ERROR: detail")));
  const fault = await call("GET", "/sources", undefined, failingDb(new TypeError("detail")));
  expect([outage.status, outage.headers.get("retry-after"), fault.status]).toEqual([503, "5", 500]);
  expect(outage.text + fault.text).not.toContain("detail");
  expect(JSON.parse(log.mock.calls[0][0])).toMatchObject({
    route: "GET /v1/sources",
    error: "Error: D1_ERROR: detail",
  });
  log.mockRestore();
});

test("a write whose answer was lost is a 503, and can be repeated", async () => {
  const { id } = await newSource();
  const lost = aroundFirstBatch((write) =>
    write().then(() => Promise.reject(new Error("D1_ERROR: Network connection lost."))),
  );
  await api("PATCH", `/sources/${id}`, { description: "once" }, 503, lost);
  expect((await api("PATCH", `/sources/${id}`, { description: "once" })).description).toBe("once");
});

test("the OpenAPI document has every route once, and its references resolve", async () => {
  const { body, text } = await call("GET", "/openapi.json", undefined, { key: null });
  const ids = Object.values(body.paths).flatMap((path) =>
    Object.values(path).map((operation) => operation.operationId),
  );
  expect(new Set(ids).size).toBe(routes.flatMap((route) => route.method).length);
  const references = new Set([...text.matchAll(/"\$ref":"([^"]+)"/g)].map(([, target]) => target));
  expect(
    Object.keys(body.components.schemas).map((name) => `#/components/schemas/${name}`),
  ).toEqual(expect.arrayContaining([...references]));
  expect(body.components.schemas.Connection.properties.source).toEqual({
    $ref: "#/components/schemas/Source",
  });
  expect(
    body.paths["/sources"].post.requestBody.content["application/json"].schema.required,
  ).toEqual(["name"]);
});

const FILES = {
  "/ui/index.html": '<meta content="__NONCE__">',
  "/ui/assets/main-1A2B.js": "run()",
};
const ASSETS = {
  fetch: async ({ pathname }) =>
    new Response(FILES[pathname], { status: pathname in FILES ? 200 : 404 }),
};
const page = (path) =>
  call("GET", path, undefined, { key: null, base: ORIGIN, bindings: { ASSETS } });

test("every screen of the dashboard is its page, under a policy with a fresh nonce", async () => {
  expect((await page("/")).headers.get("location")).toBe("/ui");
  const nonces = new Set();
  for (const path of ["/ui", "/ui/", "/ui/index.html", "/ui/events/evt_1"]) {
    const { text, headers } = await page(path);
    const [, nonce] = /content="([0-9a-v]{26})"/.exec(text);
    expect(headers.get("content-security-policy")).toMatch(
      `default-src 'self'; style-src 'self' 'nonce-${nonce}';`,
    );
    expect([headers.get("cache-control"), headers.get("x-frame-options")]).toEqual([
      "no-store",
      "DENY",
    ]);
    nonces.add(nonce);
  }
  expect(nonces.size).toBe(4);
});

test("the dashboard's assets are cached for good, and a missing one is not", async () => {
  const [found, missing] = [await page("/ui/assets/main-1A2B.js"), await page("/ui/assets/old.js")];
  expect([found.text, found.headers.get("cache-control")]).toEqual([
    "run()",
    "public, max-age=31536000, immutable",
  ]);
  expect([missing.status, missing.headers.get("cache-control")]).toEqual([404, "no-store"]);
});
