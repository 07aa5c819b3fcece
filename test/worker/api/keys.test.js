import { env } from "cloudflare:workers";
import { afterEach, expect, test, vi } from "vitest";
import { request, send } from "../../support/gateway";
import { until } from "../../support/waiting";
import { newMember, startAccess } from "./access-support";
import {
  api,
  newConnection,
  newDestination,
  newKey,
  ORIGIN,
  storedRow,
  uniqueName,
} from "./client";

afterEach(() => vi.useRealTimers());

const create = async (fields, status = 201) =>
  (await api("POST", "/project-api-keys", { name: uniqueName(), ...fields }, status)).data;
const newLaptop = () => newDestination({ url: null }, { type: "CLI" });
const inMs = (ms) => new Date(Date.now() + ms).toISOString();

async function attach({ id }, { key, headers, bindings }) {
  const { status, webSocket } = await request(
    `${ORIGIN}/connect?destination_id=${id}`,
    {
      headers: { upgrade: "websocket", ...(key && { authorization: `Bearer ${key}` }), ...headers },
    },
    bindings,
  );
  const tunnel = { status, closed: false, deliveries: 0 };
  webSocket?.accept();
  webSocket?.addEventListener("close", () => {
    tunnel.closed = true;
  });
  webSocket?.addEventListener("message", ({ data }) => {
    if (JSON.parse(data).type === "delivery") tunnel.deliveries++;
  });
  return tunnel;
}

test("a key stops working when it expires", async () => {
  const { api_key: key } = await create({ scopes: ["control:read"], expires_at: inMs(60_000) });
  await api("GET", "/sources", undefined, 200, { key });
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 60_001 });
  expect((await api("GET", "/sources", undefined, 401, { key })).message).toContain("expired");
  await api("POST", "/auth/login", { api_key: key }, 401);
  await create({ scopes: ["control:read"], expires_at: "now-1h" }, 400);
});

test("last use is noted once a minute, and not for each call", async () => {
  const { id, api_key: key, last_used_at } = await newKey("control:read");
  const writes = [];
  const prepare = (text) => {
    if (text.startsWith("UPDATE")) writes.push(text);
    return env.DB.prepare(text);
  };
  const use = () => api("GET", "/auth/me", undefined, 200, { key, bindings: { DB: { prepare } } });
  for (let n = 0; n < 5; n++) await use();
  const noted = (await storedRow("api_keys", id)).last_used_at;
  expect([last_used_at, writes.length]).toEqual([null, 1]);
  vi.useFakeTimers({ toFake: ["Date"], now: noted + 61_000 });
  await use();
  const [listed] = (await api("GET", "/project-api-keys")).data;
  expect(Date.parse(listed.last_used_at)).toBe(noted + 61_000);
});

test("a key that is limited to destinations opens only their tunnels", async () => {
  const [own, other] = [await newLaptop(), await newLaptop()];
  const scopes = ["tunnel:connect"];
  const { api_key: key, destination_ids } = await create({ scopes, destination_ids: [own.name] });
  expect(destination_ids).toEqual([own.id]);
  expect([(await attach(own, { key })).status, (await attach(other, { key })).status]).toEqual([
    101, 403,
  ]);
  await create({ scopes, destination_ids: ["no-such-name"] }, 400);
  await create({ scopes: ["control:read"], destination_ids: [own.id] }, 400);
});

test("an open tunnel closes with its key or its member", async () => {
  const access = await startAccess();
  const asMember = async ({ email }) => access.as(await access.token({ email }));
  const [key, removed, demoted] = [
    await newKey("tunnel:connect"),
    await newMember("tunnel:connect"),
    await newMember("tunnel:connect"),
  ];
  for (const [options, ...revoking] of [
    [{ key: key.api_key }, "DELETE", `/project-api-keys/${key.id}`],
    [await asMember(removed), "DELETE", `/members/${removed.email}`],
    [await asMember(demoted), "PATCH", `/members/${demoted.email}`, { scopes: ["control:read"] }],
  ]) {
    const tunnel = await attach(await newLaptop(), options);
    expect(tunnel).toMatchObject({ status: 101, closed: false });
    await api(...revoking);
    await until(() => tunnel.closed);
  }
});

test("an open tunnel gets nothing once its key has expired", async () => {
  const laptop = await newLaptop();
  const { source } = await newConnection({ destination_id: laptop.id });
  const key = await create({ scopes: ["tunnel:connect"], expires_at: inMs(3000) });
  const tunnel = await attach(laptop, { key: key.api_key });
  await until(() => Date.now() > Date.parse(key.expires_at));
  await send(source);
  await until(() => tunnel.closed);
  expect(tunnel).toEqual({ status: 101, closed: true, deliveries: 0 });
});
