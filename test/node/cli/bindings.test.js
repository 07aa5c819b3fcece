// Destinations on real bindings: `serve --bind`, with its queue consumer, and a second Worker in a
// process of its own.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Gateway, until } from "../support/gateway.js";

const gateway = new Gateway();
const env = { WRANGLER_REGISTRY_PATH: join(gateway.folder, "registry") };
const BINDINGS = ["queue:ORDERS=orders", "r2:ARCHIVE=archive", "service:BILLING=billing"];
const LONG = '{"id":820982911946154508}';
const QUEUE_FILE = ".fasthook/queues/orders.jsonl";
const BILLING = `export default {
  async fetch(request) {
    const { url, method, headers } = request;
    const bytes = (await request.arrayBuffer()).byteLength;
    const status = headers.get("x-fasthook-attempt") === "1" ? 503 : 200;
    return Response.json({ url, method, bytes, token: headers.has("authorization") }, { status });
  },
};`;
let billing;

const routeTo = (type, config, rules) => gateway.route({ destination: { type, config }, rules });
const attemptsOf = async ({ id }) =>
  (await gateway.api("GET", `/attempts?event_id=${id}&dir=asc`)).models;

beforeAll(async () => {
  billing = new Miniflare(
    convertV4MiniflareOptions({
      name: "billing",
      modules: true,
      script: BILLING,
      compatibilityDate: "2026-12-08",
      cf: false,
      unsafeDevRegistryPath: env.WRANGLER_REGISTRY_PATH,
    }),
  );
  await billing.ready;
  await gateway.start({ args: BINDINGS.flatMap((binding) => ["--bind", binding]), env });
});
afterAll(async () => {
  await billing?.dispose();
  await gateway.dispose();
});

test.each([
  ["QUEUE", { binding: "NONE" }, /no binding named NONE.*--bind queue:NONE=/],
  ["QUEUE", { binding: "ARCHIVE" }, /not a binding of type queue.*--bind queue:/],
  ["R2", { binding: "BUCKET" }, /gateway's own/],
  ["SERVICE", { binding: "constructor" }, /no binding named/],
  ["SERVICE", {}, /config\.binding.*required/],
  ["QUEUE", { binding: "ORDERS", prefix: "a" }, /config\.prefix.*does not apply/],
  ["QUEUE", { binding: "ORDERS", auth_type: "FASTHOOK_SIGNATURE" }, /auth_type.*does not apply/],
  ["R2", { binding: "ARCHIVE", prefix: "a//b" }, /config\.prefix/],
])("%s with %j is refused", async (type, config, message) => {
  await expect(gateway.api("POST", "/destinations", { name: "bad", type, config })).rejects.toThrow(
    message,
  );
});

test("a queue's consumer gets each event's item, without a body that is too large", async () => {
  const route = await routeTo("QUEUE", { binding: "ORDERS" });
  const large = JSON.stringify({ text: "é".repeat(70_000) });
  await route.post(gzipSync(LONG), { headers: { "content-encoding": "gzip" }, suffix: "/a?b=1" });
  await route.post(large);
  await route.post(gzipSync(large), { headers: { "content-encoding": "gzip" } });
  await route.events("SUCCESSFUL", 3);
  const lines = await until(() => {
    const text = existsSync(join(gateway.folder, QUEUE_FILE)) ? gateway.read(QUEUE_FILE) : "";
    const found = text.split("\n").filter(Boolean);
    return found.length === 3 && found;
  });
  const whole = lines.find((line) => line.includes(`"body":${LONG}`));
  expect(JSON.parse(whole)).toMatchObject({ attempt: 1, path: "/a", query: "b=1" });
  expect(JSON.parse(whole).headers).not.toHaveProperty("content-encoding");
  const omitted = lines.map((line) => JSON.parse(line)).filter((item) => item.body_omitted);
  expect(omitted).toMatchObject([{ body: null }, { body: null }]);
  const { body_url } = omitted.find(({ headers }) => !headers["content-encoding"]);
  const headers = { authorization: `Bearer ${gateway.key}` };
  expect(await (await fetch(gateway.url + body_url, { headers })).text()).toBe(large);
});

test("a second Worker gets the request, and its refusal is retried", async () => {
  const config = {
    binding: "BILLING",
    path: "/hooks",
    auth_type: "BEARER_TOKEN",
    auth: { token: "t" },
  };
  const route = await routeTo("SERVICE", config, [{ type: "retry", count: 5, interval: 200 }]);
  await route.post(new Uint8Array(300_000).fill(255), { suffix: "/a?b=1" });
  const [event] = await route.events("SUCCESSFUL", 1);
  const attempts = await attemptsOf(event);
  expect(attempts.map(({ response_status }) => response_status)).toEqual([503, 200]);
  expect(JSON.parse(attempts[1].body)).toEqual({
    url: "https://service.internal/hooks/a?b=1",
    method: "POST",
    bytes: 300_000,
    token: true,
  });
});

test("a bucket gets gzipped lines, and once the binding is gone an attempt says so", async () => {
  const batch = { max_events: 3, max_wait: 600_000 };
  const route = await routeTo("R2", { binding: "ARCHIVE", prefix: "/hooks/shop/", batch });
  for (const body of [LONG, "two\nlines", new Uint8Array([255])]) await route.post(body);
  const [event] = await route.events("SUCCESSFUL", 3);
  const [{ requested_url }] = await attemptsOf(event);
  await gateway.stop();

  const reader = new Miniflare(
    convertV4MiniflareOptions({
      modules: true,
      script: "",
      cf: false,
      r2Buckets: { ARCHIVE: "archive" },
      resourcePersistencePath: gateway.data,
    }),
  );
  try {
    const bucket = await reader.getR2Bucket("ARCHIVE");
    const keys = (await bucket.list()).objects.map(({ key }) => key);
    expect(keys).toEqual([
      expect.stringMatching(/^hooks\/shop\/\d{4}-\d\d-\d\d\/\d\d\/evt_[\w-]+\.jsonl\.gz$/),
    ]);
    expect(requested_url).toBe(`r2://ARCHIVE/${keys[0]}`);
    const text = gunzipSync(await (await bucket.get(keys[0])).arrayBuffer()).toString();
    expect(text).toContain(`"body":${LONG}`);
    const items = text
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(items.slice(1)).toMatchObject([{ body: "two\nlines" }, { body: "/w==" }]);
  } finally {
    await reader.dispose();
  }

  await gateway.start();
  const config = { batch: { max_events: 1, max_wait: 0 } };
  await gateway.api("PATCH", `/destinations/${route.destination.id}`, { config });
  await route.post({});
  const [failed] = await route.events("FAILED", 1);
  expect(failed.failure_message).toMatch(/no binding named ARCHIVE.*--bind r2:ARCHIVE=/);
});
