// Generated from the table of routes, so a new endpoint is covered as soon as it is declared.

import { env } from "cloudflare:workers";
import { beforeAll, expect, test } from "vitest";
import { routes } from "../../../src/api/routes";
import { SCOPES } from "../../../src/model/schemas/keys";
import { events, newRoute, send } from "../../support/gateway";
import { stalledOperation } from "../../support/upkeep";
import { newMember, startAccess } from "./access-support";
import {
  api,
  call,
  newConnection,
  newDestination,
  newKey,
  newSource,
  newTransformation,
  uniqueName,
} from "./client";

const endpoints = routes.flatMap((route) =>
  [route.method].flat().map((method) => ({ ...route, method, line: `${method} ${route.path}` })),
);

/** Each of these implies those before it. */
const CONTROL = ["control:observe", "control:read", "control:execute", "control:write"];
const opens = (scope) => [scope, ...CONTROL.slice(0, Math.max(0, CONTROL.indexOf(scope)))];

/** `may` lists the values of a route's `scope` that let the caller in. */
const callers = [];

beforeAll(async () => {
  const add = (name, options, refusal, ...may) =>
    callers.push({ name, options, refusal, may: ["open", ...may] });
  const access = await startAccess();
  const signedIn = async (email) => access.as(await access.token({ email }));
  const [expired, deleted] = [await newKey("control:write"), await newKey("control:write")];
  await env.DB.prepare("UPDATE api_keys SET expires_at = 1 WHERE id = ?").bind(expired.id).run();
  await api("DELETE", `/project-api-keys/${deleted.id}`);
  add("nobody", { key: null }, 401);
  add("an expired key", { key: expired.api_key }, 401);
  add("a deleted key", { key: deleted.api_key }, 401);
  add("a stranger", await signedIn("stranger@example.com"), 403);
  add("the admin", {}, null, "key", "admin", ...SCOPES);
  for (const scope of SCOPES) {
    const [{ api_key }, { email }] = [await newKey(scope), await newMember(scope)];
    const login = await call("POST", "/auth/login", { api_key });
    const headers = { cookie: login.headers.get("set-cookie").split(";")[0], "x-fasthook-ui": "1" };
    add(`a key with ${scope}`, { key: api_key }, 403, "key", ...opens(scope));
    add(`a session with ${scope}`, { key: null, headers }, 403, "key", ...opens(scope));
    add(`a member with ${scope}`, await signedIn(email), 403, "key", ...opens(scope));
  }
});

test.each(endpoints)("$line admits exactly those who have $scope", async (endpoint) => {
  const { method, path, scope } = endpoint;
  expect(["open", "key", "admin", ...SCOPES]).toContain(scope);
  // Input is checked after access, so a caller who is admitted gets a 400 and changes nothing.
  const url = `${path.replace(/:\w+/g, "x")}?surplus=1`;
  const answers = await Promise.all(
    callers.map(async ({ name, options }) => [
      name,
      (await call(method, url, undefined, options)).status,
    ]),
  );
  expect(answers).toEqual(
    callers.map(({ name, may, refusal }) => [name, may.includes(scope) ? 400 : refusal]),
  );
});

const changing = endpoints.filter(({ method }) => method !== "GET");

/** They change nothing, or belong to a restore or a delivery, which has its own record. */
const UNAUDITED = [
  /^\/(listeners\/:id\/renew|probes\/:id\/latencies)$/,
  /^\/(filters\/test|keys\/test|transformations\/run|routes\/check)$/,
  /^\/auth\/log(in|out)$/,
  /^\/restores\/:id\/(tables|object)/,
  /^\/destinations\/:id\/(pull|ack|nack)$/,
];

test("every endpoint that changes something says how it is audited", () => {
  const silent = changing.filter(
    ({ audited, path }) =>
      !audited && !(audited === false && UNAUDITED.some((one) => one.test(path))),
  );
  expect(silent.map(({ line }) => line)).toEqual([]);
});

const newEmail = () => `${uniqueName()}@example.com`;
async function newEvent() {
  const connection = await newConnection();
  await send(connection.source);
  return (await events({ connection_id: connection.id, status: "SUCCESSFUL" }))[0];
}
const RECORDS = {
  sources: () => newSource({ type: "GITHUB", config: { auth: { secret: "first" } } }),
  destinations: () => newDestination(),
  connections: () => newConnection(),
  transformations: () => newTransformation(),
  members: () => newMember("control:read"),
  "project-api-keys": () => newKey("control:read"),
  requests: async () => ({ id: (await newEvent()).request_id }),
  events: () => newEvent(),
  async audit() {
    await api("PATCH", `/sources/${(await newSource()).id}`, { description: "edited" });
    return (await api("GET", "/audit?limit=1")).models[0];
  },
};
/** By path. Other calls rename their record, or need no body. */
const BODIES = {
  "/sources": () => ({ name: uniqueName() }),
  "/sources/:id/rotate_secret": () => ({ secret: "second" }),
  "/requests/bulk_operations": () => ({ from: "now-1s" }),
  "/events/bulk_operations": () => ({ from: "now-1s" }),
  "/connections/:id/backfill": () => ({ from: "now-1s" }),
  "/members": () => ({ email: newEmail(), scopes: ["control:read"] }),
  "/members/:id": () => ({ scopes: ["audit:read"] }),
  "/project-api-keys": () => ({ name: uniqueName(), scopes: ["control:read"] }),
  "/project-secrets": () => ({ signing_secret: `whsec_${"A".repeat(32)}` }),
  "/alerts/settings": () => ({ backlog_events: Date.now() }),
};
const listener = async (source) =>
  api("POST", "/listeners", { source_id: (source ?? (await newSource())).id }, 201);
const stalled = (type) => stalledOperation(type, { from: "now-1h" });
/** By path, where the record has to be in a certain state. */
const SUBJECTS = {
  async "/events/:id/cancel"() {
    const route = await newRoute({ rules: [{ type: "delay", delay: 60_000 }] });
    await send(route.source);
    return route.event("SCHEDULED");
  },
  async "/events/:id/dismiss"() {
    const route = await newRoute({ replies: [{ status: 500 }] });
    await send(route.source);
    return route.event("FAILED");
  },
  "/events/bulk_operations/:id/cancel": () => stalled("event_bulk_retry"),
  "/requests/bulk_operations/:id/cancel": () => stalled("request_bulk_retry"),
  "/listeners": async () => ({ body: { source_id: (await newSource()).id } }),
  "/listeners/:id": () => listener(),
  async "/listeners/:id/replay"() {
    const source = await newSource();
    const { id, connection_id } = await listener(source);
    await send(source);
    const [event] = await events({ connection_id });
    await api("POST", `/events/${event.id}/cancel`);
    return { id, body: { event_id: event.id } };
  },
  "/probes": () => ({ body: {} }),
};
const UNDONE_BY = { enable: "disable", unpause: "pause" };

// A restore needs an empty instance, so the backup tests look for its entries.
test.each(endpoints.filter(({ audited, path }) => audited && !path.startsWith("/restores")))(
  "$line commits an audit entry, and fails if it cannot",
  async ({ method, path, body: schema }) => {
    const [, kind, , verb] = path.split("/");
    const record = await (SUBJECTS[path] ?? RECORDS[kind])?.();
    const url = path.replace(":id", record?.id ?? record?.email);
    if (verb in UNDONE_BY) await api("PUT", url.replace(verb, UNDONE_BY[verb]));
    const renamed = record && schema && !verb ? { ...record, name: uniqueName() } : undefined;
    const body = schema && (BODIES[path]?.() ?? record?.body ?? renamed);

    const latest = async () => (await api("GET", "/audit?limit=2")).models.map(({ id }) => id);
    const [before] = await latest();
    await env.DB.exec("ALTER TABLE audit RENAME TO audit_away");
    const failed = await call(method, url, body);
    await env.DB.exec("ALTER TABLE audit_away RENAME TO audit");
    expect(failed.status, failed.text).toBe(503);
    // Had the failed call made its change, most of these would now find nothing to do.
    const { status, text } = await call(method, url, body);
    expect(status, text).toBeLessThan(300);
    expect(await latest()).toEqual([expect.any(String), before]);
  },
);
