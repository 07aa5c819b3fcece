import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { closeTunnels } from "../../src/api/tunnel";
import {
  api,
  call,
  connect,
  events,
  get,
  list,
  newDestination,
  newSource,
  numbered,
  ORIGIN,
  request,
  send,
  sendEach,
} from "../support/gateway";
import { until } from "../support/waiting";

const upgrade = (id, key = env.FASTHOOK_API_KEY) =>
  request(`${ORIGIN}/connect?destination_id=${id}`, {
    headers: { upgrade: "websocket", authorization: `Bearer ${key}` },
  });

async function newTunnel(config, rules) {
  const [source, destination] = [await newSource(), await newDestination({ type: "CLI", config })];
  const connection = await connect(source, destination, rules);
  async function attach(query = "", key = undefined) {
    const { webSocket: socket } = await upgrade(destination.id + query, key);
    const frames = [];
    socket.accept();
    socket.addEventListener("message", ({ data }) => void frames.push(JSON.parse(data)));
    return {
      socket,
      frames,
      frame: (position) => until(() => frames.filter(({ type }) => type === "delivery")[position]),
      answer: ({ jobId }, status, rest) =>
        socket.send(JSON.stringify({ type: "delivery_result", jobId, status, ...rest })),
    };
  }
  const eventsWith = (status, total) => events({ connection_id: connection.id, status }, total);
  return { source, destination, connection, attach, events: eventsWith };
}

test("events wait without retries for a client, whose answer is the attempt", async () => {
  const tunnel = await newTunnel({ path: "/local" });
  const requestId = await send(tunnel.source, "héllo", {
    path: "/a?b=c",
    method: "PUT",
    headers: { "x-topic": "paid" },
  });
  const [event] = await tunnel.events("SCHEDULED");
  const connected = async () =>
    (await get(`/destinations/${tunnel.destination.id}/status`)).tunnel_connected;
  expect([event.attempts, await connected()]).toEqual([0, false]);
  const client = await tunnel.attach();
  const frame = await client.frame(0);
  expect(frame.request).toMatchObject({
    method: "PUT",
    path: "/local/a",
    query: "b=c",
    headers: { "x-topic": "paid" },
    body: "héllo",
    eventId: event.id,
    requestId,
    connectionId: tunnel.connection.id,
    destinationId: tunnel.destination.id,
  });
  expect(await connected()).toBe(true);
  client.answer(frame, 201, { statusText: "Created", headers: {}, body: "done" });
  await tunnel.events("SUCCESSFUL");
  expect(await list("/attempts", { event_id: event.id })).toMatchObject([
    { response_status: 201, body: "done" },
  ]);
  client.socket.close(1000);
  await until(connected, (state) => state === false);
});

test("bytes that are not UTF-8 travel as base64, also from R2", async () => {
  const tunnel = await newTunnel();
  const client = await tunnel.attach();
  for (const [position, bytes] of [Buffer.from([255, 0]), Buffer.alloc(200_000, 255)].entries()) {
    await send(tunnel.source, bytes);
    const frame = await client.frame(position);
    expect(frame.request.bodyBase64).toBe(bytes.toString("base64"));
    client.answer(frame, 200);
  }
  await tunnel.events("SUCCESSFUL", 2);
});

test("limits, the timeout and the retry rule apply, and stray frames do no harm", async () => {
  const tunnel = await newTunnel({ max_concurrency: 1, timeout: 2000 }, [
    { type: "retry", count: 1, interval: 10 },
  ]);
  const client = await tunnel.attach();
  for (const stray of [
    "not json",
    "null",
    '{"type":"delivery_result","jobId":"none"}',
    '{"type":"ping"}',
  ])
    client.socket.send(stray);
  await sendEach(tunnel.source, numbered(2));
  await client.frame(0);
  for (const position of [1, 2, 3]) client.answer(await client.frame(position), 500);
  const [event] = await tunnel.events("FAILED", 2);
  const attempts = await list("/attempts", { connection_id: event.connection_id });
  expect(attempts.map(({ error_code }) => error_code)).toEqual([
    "TIMEOUT",
    "BAD_RESPONSE",
    "BAD_RESPONSE",
    "BAD_RESPONSE",
  ]);
  expect(
    Date.parse(attempts[1].created_at) - Date.parse(attempts[0].created_at),
  ).toBeGreaterThanOrEqual(1998);
});

test("what a client leaves unanswered goes to the next one", async () => {
  const tunnel = await newTunnel();
  const first = await tunnel.attach();
  await send(tunnel.source, "payload");
  await first.frame(0);
  first.socket.close(1000);
  await tunnel.events("SCHEDULED");
  const second = await tunnel.attach();
  second.answer(await second.frame(0), 200);
  expect(await tunnel.events("SUCCESSFUL")).toMatchObject([{ attempts: 1 }]);
});

test("attaching needs a key, an upgrade and a CLI destination", async () => {
  const [cli, mock] = [
    await newDestination({ type: "CLI" }),
    await newDestination({ type: "MOCK_API" }),
  ];
  expect((await upgrade(cli.id, "wrong")).status).toBe(401);
  expect((await upgrade("des_none")).status).toBe(404);
  expect((await upgrade(mock.id)).status).toBe(409);
  expect((await call("GET", `/connect?destination_id=${cli.id}`)).status).toBe(400);
});

test("a client that is displaced is told so, and again when it has the events back", async () => {
  const tunnel = await newTunnel();
  const [first, second] = [await tunnel.attach(), await tunnel.attach()];
  expect((await until(() => first.frames[0])).message).toMatch(/^Another tunnel has attached/);
  second.socket.close(1000);
  expect((await until(() => first.frames[1])).message).toMatch(/gets the events again/);
  await send(tunnel.source, "payload");
  expect((await first.frame(0)).request.body).toBe("payload");
});

test("the tunnels of a revoked key are closed, and others stay", async () => {
  const tunnel = await newTunnel();
  const fields = { name: "laptop", scopes: ["tunnel:connect"] };
  const { data: key } = await api("POST", "/project-api-keys", fields, 201);
  const [kept, revoked] = [await tunnel.attach(), await tunnel.attach("", key.api_key)];
  const closed = new Promise((done) => revoked.socket.addEventListener("close", done));
  await closeTunnels(env, key.id);
  expect((await closed).code).toBe(4401);
  await send(tunnel.source, "payload");
  await kept.frame(0);
  expect(revoked.frames.filter(({ type }) => type === "delivery")).toEqual([]);
});

test("FastHook's CLI gets the query in the path, and a binary body fails visibly", async () => {
  const tunnel = await newTunnel({ path: "/orders" });
  const client = await tunnel.attach("&local_url=http://localhost:3000");
  await send(tunnel.source, "text", { path: "?page=2" });
  expect((await client.frame(0)).request.path).toBe("/orders?page=2");
  await send(tunnel.source, Buffer.from([255, 0]));
  expect((await tunnel.events("FAILED"))[0].failure_message).toMatch(/cannot carry a binary body/);
});
