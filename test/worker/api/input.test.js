// Input is obeyed or refused.
import { expect, test } from "vitest";
import { routes } from "../../../src/api/routes";
import { checkVariables, numericVariable } from "../../../src/model/variables";
import { api, newConnection, newDestination, newSource, storedAuth, uniqueName } from "./client";

const issuesOf = async (...call) => (await api(...call, 400)).issues;

test("every endpoint refuses an unknown parameter, and an unknown key in a body", async () => {
  for (const route of routes) {
    const [method] = [route.method].flat();
    const path = route.path.replace(/:\w+/g, "x");
    const unknown = expect.objectContaining({ path: ["surplus"] });
    expect(await issuesOf(method, `${path}?surplus=1`, undefined)).toContainEqual(unknown);
    if (method !== "GET" && !route.streamsBody && !route.query?.safeParse({}).error)
      expect(await issuesOf(method, path, { surplus: 1 })).toContainEqual(unknown);
  }
});

test("no object within a body drops the keys that it does not know", async () => {
  const lenient = (node, at) =>
    Object.entries(node ?? {}).flatMap(([key, child]) => [
      ...(key === "properties" && node.additionalProperties === undefined ? [at] : []),
      ...(typeof child === "object" ? lenient(child, `${at}.${key}`) : []),
    ]);
  const { paths } = await api("GET", "/openapi.json");
  const found = Object.values(paths)
    .flatMap(Object.values)
    .flatMap(({ requestBody, operationId }) => lenient(requestBody, operationId));
  expect(found).toEqual([]);
});

test.each([
  ["sources", { auth_type: "HMAC" }, "auth_type: is not known here; use config.auth_type."],
  ["sources", { verification: {} }, "verification: is not known here; use config.auth_type."],
  ["sources", { config: { secret: "s" } }, "use config.auth.secret."],
  ["sources", { config: { type: "STRIPE" } }, "config.type: is not known here; use type."],
  ["sources", { colour: 1 }, "colour: is not known; use name, description, type, config,"],
  ["destinations", { url: "https://a.test" }, "use config.url."],
  ["destinations", { rateLimit: 5 }, "use config.rate_limit."],
  ["connections", { destination: { id: "x", config: {} } }, "PATCH /destinations/:id"],
  ["connections", { paused_at: "2999-01-01" }, "cannot be in the future"],
  ["sources", { config: { custom_response: { content_type: "json", body: "ok" } } }, "valid JSON"],
  ["transformations", { code: "function transform(request) {}" }, "code: must call addHandler"],
])("%s with %j is refused", async (kind, fields, advice) => {
  const { message } = await api("POST", `/${kind}`, { name: uniqueName(), ...fields }, 400);
  expect(message).toContain(advice);
});

test("what FastHook's clients send is taken", async () => {
  const body = { name: uniqueName(), type: "CLI", path: "orders", team_id: "tm_1" };
  expect((await api("POST", "/destinations", body)).config.path).toBe("/orders");
  await api("GET", "/sources?order_by=created_at");
  await api("GET", "/sources?order_by=name", undefined, 400);
  await api("GET", "/sources?name=a&name=b", undefined, 400);
});

test("an error lists its fields, with the limit that each passed", async () => {
  const { id, destination_id } = await newConnection();
  const config = { timeout: 1, max_concurrency: 5000 };
  expect(await issuesOf("PATCH", `/destinations/${destination_id}`, { config })).toEqual([
    { path: ["config", "timeout"], message: "must be at least 100", minimum: 100 },
    { path: ["config", "max_concurrency"], message: "must be at most 1000", maximum: 1000 },
  ]);
  const rules = [{ type: "deduplicate", window: 7_200_000 }];
  expect(await issuesOf("PATCH", `/connections/${id}`, { rules })).toMatchObject([
    { path: ["rules", 0, "window"], maximum: 3_600_000 },
  ]);
});

test("replacing a source keeps its verification, unless auth_type is null", async () => {
  const { id, name } = await newSource({ type: "STRIPE", config: { auth: { secret: "kept" } } });
  for (const fields of [{}, { type: "STRIPE" }, { config: null }, { type: "WEBHOOK" }]) {
    await api("PUT", "/sources", { name, ...fields });
    expect(await storedAuth("sources", id)).toMatchObject({ provider: "STRIPE", secret: "kept" });
  }
  await api("PUT", "/sources", { name }, 503, { bindings: { FASTHOOK_ENCRYPTION_KEY: "other" } });
  await api("PUT", "/sources", { name, config: { auth_type: null } });
  expect(await storedAuth("sources", id)).toBeNull();
});

test("a pasted secret is trimmed, and a password with a stray space is refused", async () => {
  const { id } = await newSource({ type: "GITHUB", config: { auth: { secret: " one\r\n" } } });
  expect((await storedAuth("sources", id)).secret).toBe("one");
  await api("POST", `/sources/${id}/rotate_secret`, { secret: "two\n" });
  expect((await storedAuth("sources", id)).secret).toBe("two");
  await api("POST", `/sources/${id}/rotate_secret`, { secret: "three\u200b" }, 400);
  const bearer = await newDestination({ auth_type: "BEARER_TOKEN", auth: { token: "t\n" } });
  expect((await storedAuth("destinations", bearer.id)).token).toBe("t");
  const config = { auth_type: "BASIC_AUTH", auth: { username: "u", password: "p " } };
  await api("PATCH", `/sources/${id}`, { config }, 400);
});

test("a deployed instance refuses to save a URL that it cannot reach", async () => {
  const deployed = { bindings: { ALLOW_PRIVATE_DESTINATIONS: undefined } };
  const [path, url] = [`/destinations/${(await newDestination()).id}`, "http://127.0.0.1:3000"];
  const auth = { auth_server: url, client_id: "c", client_secret: "s" };
  for (const [to, body] of [
    [path, { config: { url } }],
    [path, { config: { auth_type: "OAUTH2_CLIENT_CREDENTIALS", auth } }],
    ["/alerts/settings", { heartbeat_url: url }],
  ])
    expect((await api("PATCH", to, body, 400, deployed)).message).toContain("public host name");
  await api("PATCH", path, { config: { url: "https://other.test" } }, 200, deployed);
  await api("PATCH", path, { config: { url } });
});

test("a variable is obeyed or refused, and the health check says which is wrong", async () => {
  expect(numericVariable({ RETENTION_DAYS: " 0.5\r" }, "RETENTION_DAYS")).toBe(0.5);
  for (const [name, value] of [
    ["RETENTION_DAYS", "Infinity"],
    ["RETENTION_DAYS", "30d"],
    ["COURIER_LANES", "2.5"],
    ["MAX_DEDUP_WINDOW_MS", "700000000"],
    ["ALLOW_PRIVATE_DESTINATIONS", "true"],
  ])
    expect(() => checkVariables({ [name]: value })).toThrow(`${name} must be`);
  const bindings = { RETENTION_DAYS: "0" };
  expect((await api("GET", "/health", undefined, 503, { bindings })).error).toBe(
    "invalid_variable",
  );
});
