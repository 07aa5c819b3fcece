import { env } from "cloudflare:workers";
import { afterEach, expect, test, vi } from "vitest";
import { routes } from "../../../src/api/routes";
import { api, call, newConnection, newKey, ORIGIN, storedRow, uniqueName } from "./client";

afterEach(() => vi.useRealTimers());

const calls = routes.flatMap(({ method, path, scope }) =>
  [method].flat().map((one) => ({ method: one, path: path.replace(/:\w+/g, "x"), scope })),
);

test("only three routes are open", async () => {
  const open = [];
  for (const { method, path } of calls)
    if ((await call(method, path, undefined, { key: null })).status !== 401) open.push(path);
  expect(open).toEqual(["/health", "/openapi.json", "/auth/login"]);
});

test("a wrong key is refused", async () => {
  for (const key of ["fhp_wrong", `fhp_${"0".repeat(64)}`, `${env.FASTHOOK_API_KEY}x`])
    await api("GET", "/sources", undefined, 401, { key });
});

test("without an admin key the API is closed, also to scoped keys", async () => {
  const { api_key } = await newKey("control:read");
  for (const [key, FASTHOOK_API_KEY] of [
    [api_key, undefined],
    ["undefined", undefined],
    [null, ""],
  ]) {
    const { message } = await api("GET", "/sources", undefined, 401, {
      key,
      bindings: { FASTHOOK_API_KEY },
    });
    expect(message).toContain("FASTHOOK_API_KEY");
  }
});

test("a key that can only read is refused every change", async () => {
  const { api_key: key } = await newKey("control:read");
  const allowed = [];
  for (const { method, path } of calls.filter((one) => one.method !== "GET")) {
    if ((await call(method, path, undefined, { key })).status !== 403) allowed.push(path);
  }
  expect(new Set(allowed)).toEqual(
    new Set([
      "/filters/test",
      "/keys/test",
      "/transformations/run",
      "/auth/login",
      "/auth/logout",
      // Any key may end its own listener.
      "/listeners/x",
    ]),
  );
});

test.each([
  ["tunnel:connect", [403, 403, 403, 403, 403]],
  ["control:read", [200, 403, 403, 403, 403]],
  ["control:execute", [200, 200, 403, 403, 403]],
  ["control:write", [200, 200, 200, 403, 403]],
])("%s reads, pauses, disables, sees secrets and lists keys: %j", async (scope, expected) => {
  const [{ api_key: key }, { id }] = [await newKey(scope), await newConnection()];
  const statuses = [];
  for (const line of [
    "GET /sources",
    `PUT /connections/${id}/pause`,
    `PUT /connections/${id}/disable`,
    "GET /project-secrets",
    "GET /project-api-keys",
  ]) {
    statuses.push((await call(...line.split(" "), undefined, { key })).status);
  }
  expect(statuses).toEqual(expected);
});

test("a key is shown once, stored hashed, and dead once deleted", async () => {
  const { id, name, api_key: key } = await newKey("control:execute");
  expect(key).toMatch(/^fhp_[0-9a-f]{64}$/);
  expect(await api("GET", "/auth/me", undefined, 200, { key })).toEqual({
    type: "key",
    id,
    name,
    admin: false,
    scopes: ["control:execute", "control:read", "control:observe"],
    expires_at: null,
    destination_ids: null,
  });
  const list = await api("GET", "/project-api-keys");
  expect(list.data[0].id).toBe(id);
  expect(JSON.stringify([list, await storedRow("api_keys", id)])).not.toContain(key.slice(12));
  await api("DELETE", `/project-api-keys/${id}`);
  await api("GET", "/auth/me", undefined, 401, { key });
  await api("DELETE", `/project-api-keys/${id}`, undefined, 404);
});

async function signIn(api_key = env.FASTHOOK_API_KEY, base = undefined) {
  const setCookie = (
    await call("POST", "/auth/login", { api_key }, { key: null, base })
  ).headers.get("set-cookie");
  const as = (headers, more) => ({
    key: null,
    headers: { cookie: setCookie.split(";")[0], ...headers },
    ...more,
  });
  return { setCookie, as };
}

test("the cookie is locked down, and does not hold the key", async () => {
  const { setCookie, as } = await signIn();
  expect(setCookie.split("; ").slice(1).sort()).toEqual([
    "HttpOnly",
    "Max-Age=604800",
    "Path=/v1",
    "SameSite=Strict",
    "Secure",
  ]);
  expect(setCookie).not.toContain(env.FASTHOOK_API_KEY);
  expect((await api("GET", "/auth/me", undefined, 200, as())).admin).toBe(true);
  expect((await signIn(undefined, "http://127.0.0.1:8787/v1")).setCookie).not.toContain("Secure");
  const out = await call("POST", "/auth/logout", undefined, as({ "x-fasthook-ui": "1" }));
  expect(out.headers.get("set-cookie")).toContain(
    `${setCookie.split("=")[0]}=; Max-Age=0; Path=/v1`,
  );
  await api("POST", "/auth/login", { api_key: "wrong" }, 401, { key: null });
});

test("the cookie works only from the dashboard's own origin", async () => {
  const { as } = await signIn();
  const ui = { "x-fasthook-ui": "1" };
  await api(
    "POST",
    "/sources",
    { name: uniqueName() },
    200,
    as({ ...ui, origin: ORIGIN, "sec-fetch-site": "same-origin" }),
  );
  await api("POST", "/sources", { name: uniqueName() }, 403, as({ origin: ORIGIN }));
  for (const foreign of [
    { origin: "https://other.test" },
    { origin: "null" },
    { origin: "http://gateway.test" },
    { "sec-fetch-site": "same-site" },
  ]) {
    await api("POST", "/sources", { name: uniqueName() }, 403, as({ ...ui, ...foreign }));
    await api("GET", "/sources", undefined, 403, as({ ...foreign, upgrade: "websocket" }));
    await api("POST", "/auth/login", { api_key: env.FASTHOOK_API_KEY }, 403, {
      key: null,
      headers: foreign,
    });
  }
});

test("a session has its key's scopes, and ends with the key", async () => {
  const { id, api_key } = await newKey("control:read");
  const { setCookie, as } = await signIn(api_key);
  await api("GET", "/project-secrets", undefined, 403, as());
  await api(
    "GET",
    "/project-secrets",
    undefined,
    401,
    as({ cookie: setCookie.split(";")[0].replace(id, "admin") }),
  );
  await api("DELETE", `/project-api-keys/${id}`);
  await api("GET", "/sources", undefined, 401, as());
});

test("a session ends with a new admin key, and after seven days", async () => {
  const { as } = await signIn();
  await api(
    "GET",
    "/auth/me",
    undefined,
    401,
    as({}, { bindings: { FASTHOOK_API_KEY: "another" } }),
  );
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 7 * 86_400_000 + 1000 });
  await api("GET", "/auth/me", undefined, 401, as());
});
