import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { call as callWith, events, newRoute, send } from "../../support/gateway";
import { tick } from "../../support/upkeep";
import { newMember } from "./access-support";
import {
  api,
  aroundFirstBatch,
  call,
  newConnection,
  newDestination,
  newKey,
  newSource,
  newTransformation,
  racedBy,
  storedAuth,
  uniqueName,
} from "./client";

const entries = async (query) => (await api("GET", `/audit?${query}`)).models;
const about = ({ id }) => entries(`resource_id=${id}`);
const actions = async (record) => (await about(record)).map(({ action }) => action).reverse();
const revert = async (record, status, query = "", options = {}) =>
  api("POST", `/audit/${(await about(record))[0].id}/revert${query}`, undefined, status, options);
const bearer = (token) => ({ auth_type: "BEARER_TOKEN", auth: { token } });

test("each change has one entry, with its actor and what differs", async () => {
  const [connection, key] = [await newConnection(), await newKey("control:write")];
  const path = `/connections/${connection.id}`;
  const rules = [{ type: "retry", count: 2 }];
  for (const _ of [1, 2]) await api("PATCH", path, { rules }, 200, { key: key.api_key });
  for (const verb of ["pause", "unpause", "disable", "enable"]) await api("PUT", `${path}/${verb}`);
  await api("PATCH", path, { rules: 5 }, 400);
  await api("DELETE", `/sources/${connection.source_id}?force=true`);
  expect(await actions(connection)).toEqual(
    ["created", "updated", "paused", "unpaused", "disabled", "enabled", "deleted"].map(
      (verb) => `connection.${verb}`,
    ),
  );
  const { name } = connection;
  for (const actor of [key.id, key.name]) {
    expect(await entries(`actor=${actor}`)).toEqual([
      expect.objectContaining({
        actor: { type: "key", id: key.id, name: key.name },
        before: { name, rules: [] },
        after: { name, rules },
        confirmed: true,
      }),
    ]);
  }
  expect((await about(connection))[0]).toMatchObject({ before: { name, rules }, after: null });
});

test("the log is filtered by action, name and time", async () => {
  const source = await newSource();
  const [{ id, at }] = await entries(`resource_id=${source.name}&action=source.created`);
  expect((await api("GET", `/audit/${id}`)).resource_id).toBe(source.id);
  expect(await entries(`resource_id=${source.id}&from=${at}`)).toHaveLength(1);
  expect(await entries(`resource_id=${source.id}&to=${at}`)).toEqual([]);
  await api("GET", "/audit?resource_id=no-such-name", undefined, 400);
});

test("it says that a secret changed, and keeps neither secrets nor a source's URL", async () => {
  const source = await newSource({ type: "GITHUB", config: { auth: { secret: "hidden-1" } } });
  await api("POST", `/sources/${source.id}/rotate_secret`, { secret: "hidden-2" });
  const script = await newTransformation(undefined, { env: { A: "hidden-3", B: "hidden-4" } });
  await api("PATCH", `/transformations/${script.id}`, { env: { A: "[redacted]", B: "hidden-5" } });
  const { api_key } = await newKey("control:read");
  const { signing_secret } = await api("POST", "/project-secrets/rotate");
  expect((await about(source))[0]).toMatchObject({
    action: "source.secret_rotated",
    secrets_changed: ["config.auth.secret"],
  });
  expect((await about(script))[0].secrets_changed).toEqual(["env.B"]);
  const stored = JSON.stringify((await env.DB.prepare("SELECT * FROM audit").all()).results);
  for (const text of ["hidden-", api_key, signing_secret, source.url.split("/").at(-1)])
    expect(stored).not.toContain(text);
});

test("a fault leaves both the change and its entry, or neither", async () => {
  const source = await newSource();
  const path = `/sources/${source.id}`;
  await env.DB.exec("ALTER TABLE audit RENAME TO audit_away");
  const failed = [await call("PATCH", path, { description: "a" }), await call("DELETE", path)];
  await env.DB.exec("ALTER TABLE audit_away RENAME TO audit");
  expect(failed.map(({ status }) => status)).toEqual([503, 503]);
  expect(await api("GET", path)).toEqual(source);

  const lost = aroundFirstBatch((write) =>
    write().then(() => Promise.reject(new Error("D1_ERROR: Network connection lost."))),
  );
  await api("PATCH", path, { description: "b" }, 503, lost);
  await api("PATCH", path, { description: "b" });
  const rival = racedBy(() => api("PATCH", path, { description: "c" }));
  await api("PATCH", path, { description: "d" }, 200, rival);
  const changes = (await about(source)).map(({ before, after }) => [
    before?.description,
    after.description,
  ]);
  expect(changes.slice(0, -1).reverse()).toEqual([
    [null, "b"],
    ["b", "c"],
    ["c", "d"],
  ]);
});

test("a retry is committed with its entry, once per Idempotency-Key", async () => {
  const connection = await newConnection();
  const request_id = await send(connection.source, { email: "anna@example.com" });
  const [event] = await events({ connection_id: connection.id, status: "SUCCESSFUL" });
  const bulk = {
    type: "request_bulk_erase",
    filter: { source_id: connection.source_id, q: "bob@" },
  };
  const calls = [
    [`/events/${event.id}/retry`, {}, 202],
    [`/requests/${request_id}/retry`, {}, 202],
    ["/requests/bulk_operations", bulk, 201],
  ];
  await env.DB.exec("ALTER TABLE audit RENAME TO audit_away");
  for (const [path, body] of calls) await api("POST", path, body, 503);
  await api("DELETE", `/requests/${request_id}`, undefined, 503);
  await env.DB.exec("ALTER TABLE audit_away RENAME TO audit");
  expect((await api("GET", `/events?connection_id=${connection.id}`)).count).toBe(1);
  expect((await api("GET", `/requests?source_id=${connection.source_id}`)).count).toBe(1);
  expect((await api("GET", "/requests/bulk_operations")).count).toBe(0);

  let operation;
  for (const [path, body, status] of [...calls, ...calls])
    operation = await api("POST", path, body, status, { headers: { "idempotency-key": path } });
  await api("DELETE", `/requests/${request_id}`);
  expect(await actions(event)).toEqual(["event.retried"]);
  expect(await actions({ id: request_id })).toEqual(["request.retried", "request.erased"]);
  expect((await about(operation)).map(({ action, after }) => [action, after])).toEqual([
    ["request_bulk_erase.started", { ...bulk, filter: { source_id: connection.source_id } }],
  ]);
});

/** Makes a call that fails at its first call to a destination's object, and ages its entry. */
async function cutShort(method, path) {
  const getByName = () => {
    throw new Error("Network connection lost.");
  };
  const { status } = await callWith(method, path, undefined, { DESTINATIONS: { getByName } });
  expect(status).toBe(503);
  await env.DB.exec("UPDATE audit SET created_at = created_at - 60000 WHERE NOT confirmed");
}

async function waitingEvent(delay) {
  const route = await newRoute({ rules: [{ type: "delay", delay }] });
  await send(route.source);
  return { route, event: await route.event("SCHEDULED") };
}

test("upkeep finishes a cancellation that was cut short", async () => {
  const { route, event } = await waitingEvent(60_000);
  await cutShort("POST", `/events/${event.id}/cancel`);
  expect(await about(event)).toMatchObject([{ confirmed: false }]);
  await tick();
  await route.event("CANCELLED");
  expect(await about(event)).toMatchObject([{ action: "event.cancelled", confirmed: true }]);
});

test("a cancellation that was cut short leaves no entry if its event is sent first", async () => {
  const { route, event } = await waitingEvent(3000);
  await cutShort("POST", `/events/${event.id}/cancel`);
  await route.event("SUCCESSFUL");
  await tick();
  expect(await about(event)).toEqual([]);
});

test("upkeep finishes an erasure that was cut short", async () => {
  const { request_id: id } = (await waitingEvent(60_000)).event;
  await cutShort("DELETE", `/requests/${id}`);
  await api("GET", `/requests/${id}`);
  await tick();
  await api("GET", `/requests/${id}`, undefined, 404);
  expect(await about({ id })).toMatchObject([{ action: "request.erased", confirmed: true }]);
});

test("putting a change back leaves later changes to other fields alone", async () => {
  const destination = await newDestination({ rate_limit: 5, ...bearer("kept") });
  const path = `/destinations/${destination.id}`;
  await api("PATCH", path, { name: uniqueName(), config: { rate_limit: 9, path: "/new" } });
  const [{ id }] = await about(destination);
  await api("PATCH", path, { config: { timeout: 500, rate_limit: 7 } });
  const conflict = await api("POST", `/audit/${id}/revert`, undefined, 409);
  expect(conflict).toMatchObject({ error: "changed_since", fields: ["config.rate_limit"] });
  expect(await api("POST", `/audit/${id}/revert?force=true`)).toMatchObject({
    name: destination.name,
    config: { ...destination.config, timeout: 500 },
  });
  expect((await storedAuth("destinations", destination.id)).token).toBe("kept");
  expect(await about(destination)).toHaveLength(4);
});

test("each kind of edit can be put back", async () => {
  const rules = [{ type: "filter", body: { type: "paid" } }];
  const [connection, source] = [await newConnection({ rules }), await newSource()];
  const [script, member] = [await newTransformation(), await newMember("control:read")];
  for (const [path, patch] of [
    [`/connections/${connection.id}`, { rules: [], paused_at: "now" }],
    [`/sources/${source.id}`, { type: "GITHUB", config: { auth: { secret: "s" } } }],
    [`/sources/${source.id}`, { status: "disabled" }],
    [`/transformations/${script.id}`, { code: `${script.code};`, env: { A: "b" } }],
    [`/members/${member.email}`, { scopes: ["control:write"] }],
    ["/alerts/settings", { failed_events: null }],
  ]) {
    const { version: _, updated_at: __, ...before } = await api("GET", path);
    await api("PATCH", path, patch);
    const [{ id }] = await entries("limit=1");
    expect(await api("POST", `/audit/${id}/revert`)).toMatchObject(before);
  }
});

test("a replaced secret cannot be put back, and reading the log allows no write", async () => {
  const destination = await newDestination(bearer("first"));
  const path = `/destinations/${destination.id}`;
  expect((await revert(destination, 409)).error).toBe("not_revertible");
  await api("PATCH", path, { config: { timeout: 500, ...bearer("second") } });
  expect((await revert(destination, 409)).error).toBe("not_revertible");
  await api("PATCH", path, { config: { timeout: 600 } });
  await revert(destination, 403, "", { key: (await newKey("audit:read")).api_key });
  await revert(destination, 200, "", {
    key: (await newKey("audit:read", "control:write")).api_key,
  });
  const member = await newMember("control:write");
  await api("PATCH", `/members/${member.email}`, { scopes: ["control:read"] });
  const writer = { key: (await newKey("audit:read", "control:write")).api_key };
  await revert({ id: member.email }, 403, "", writer);
});

test("entries outlive retention, and go after AUDIT_RETENTION_DAYS", async () => {
  const source = await newSource();
  await env.DB.prepare("UPDATE audit SET created_at = ? WHERE resource_id = ?")
    .bind(Date.now() - 300 * 86_400_000, source.id)
    .run();
  await tick();
  expect(await about(source)).toHaveLength(1);
  await tick({ AUDIT_RETENTION_DAYS: "200" });
  expect(await about(source)).toEqual([]);
});
