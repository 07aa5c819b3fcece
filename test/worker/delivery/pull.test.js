import { describe, expect, test } from "vitest";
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
  restart,
  send,
  sendEach,
} from "../../support/gateway";
import { QUIET_MS, sleep, until } from "../../support/waiting";

const RETRY = { type: "retry", count: 2, interval: 10 };
const numbersOf = (items) => items.map(({ body }) => body.n);

async function newPuller(rules, config) {
  const [source, destination] = [await newSource(), await newDestination({ type: "PULL", config })];
  const connection = await connect(source, destination, rules);
  const post = (verb, body) => api("POST", `/destinations/${destination.id}/${verb}`, body);
  const answer = (verb) => async (items) =>
    (await post(verb, { receipts: items.map(({ receipt }) => receipt) })).count;
  const eventsWith = (status, total) => events({ connection_id: connection.id, status }, total);
  return {
    source,
    destination,
    connection,
    pull: async (body) => (await post("pull", body)).models,
    ack: answer("ack"),
    nack: answer("nack"),
    events: eventsWith,
    async fill(bodies) {
      await sendEach(source, bodies);
      await eventsWith("QUEUED,SCHEDULED", bodies.length);
    },
  };
}

describe.concurrent("pulling", () => {
  test("waits for an event, and an ack succeeds it once, also after a restart", async () => {
    const route = await newPuller();
    expect(await route.pull()).toEqual([]);
    const waiting = route.pull({ wait: 20_000 });
    await sleep(QUIET_MS);
    await send(route.source, { n: 1 });
    const items = await waiting;
    expect([numbersOf(items), await route.pull()]).toEqual([[1], []]);
    await restart(route);
    expect([await route.ack(items), await route.ack(items)]).toEqual([1, 0]);
    expect(await route.events("SUCCESSFUL")).toMatchObject([
      { id: items[0].event_id, attempts: 1 },
    ]);
  });

  test("a nack and an expired lease are failed attempts, and old receipts do nothing", async () => {
    const [route, other] = [await newPuller([RETRY]), await newPuller()];
    await send(route.source, { n: 1 });
    const expired = await route.pull({ wait: 20_000, lease: 100 });
    const refused = await route.pull({ wait: 20_000 });
    expect([await route.ack(expired), await other.ack(refused)]).toEqual([0, 0]);
    await route.nack(refused);
    const last = await route.pull({ wait: 20_000 });
    expect([expired, refused, last].map(([item]) => item.attempt)).toEqual([1, 2, 3]);
    await route.nack(last);
    const [event] = await route.events("FAILED");
    const codes = (await list("/attempts", { event_id: event.id })).map((one) => one.error_code);
    expect(codes).toEqual(["TIMEOUT", "BAD_RESPONSE", "BAD_RESPONSE"]);
  });

  test("each event takes a token, and each pull a slot", async () => {
    const route = await newPuller([], {
      rate_limit: 5,
      rate_limit_period: "hour",
      max_concurrency: 1,
    });
    await route.fill(numbered(8));
    await restart(route);
    const first = await route.pull({ limit: 3 });
    expect([numbersOf(first), await route.pull()]).toEqual([[0, 1, 2], []]);
    await route.ack(first);
    expect(numbersOf(await route.pull())).toEqual([3, 4]);
  });

  test("an order key has one event out at a time", async () => {
    const route = await newPuller([{ type: "order", key_fields: ["body.key"] }]);
    await route.fill(["a", "a", "b"].map((key, n) => ({ key, n })));
    const first = await route.pull();
    await route.ack(first);
    expect([numbersOf(first), numbersOf(await route.pull())]).toEqual([[0, 2], [1]]);
  });

  test("what does not fit in one answer comes in the next, and uses no attempt", async () => {
    const route = await newPuller();
    await route.fill(numbered(2, { pad: "x".repeat(3_000_000) }));
    const answers = [await route.pull(), await route.pull()];
    expect(answers.map(numbersOf)).toEqual([[0], [1]]);
    expect(answers[1][0].attempt).toBe(1);
  });

  test("a key that is revoked while it waits gets nothing, and uses no attempt", async () => {
    const route = await newPuller();
    const fields = { name: "poller", scopes: ["pull:consume"] };
    const { data: key } = await api("POST", "/project-api-keys", fields, 201);
    const waiting = request(`${ORIGIN}/v1/destinations/${route.destination.id}/pull`, {
      method: "POST",
      headers: { authorization: `Bearer ${key.api_key}` },
      body: JSON.stringify({ wait: 20_000 }),
    });
    await until(
      () => get("/project-api-keys"),
      ({ data }) => data[0].last_used_at,
    );
    await api("DELETE", `/project-api-keys/${key.id}`);
    await send(route.source, { n: 1 });
    expect((await waiting).status).toBe(401);
    expect(await route.pull()).toMatchObject([{ attempt: 1 }]);
  });

  test("needs a PULL destination, real receipts, and no settings for sending", async () => {
    const [{ destination }, mock] = [await newPuller(), await newDestination({ type: "MOCK_API" })];
    const path = `/destinations/${destination.id}`;
    expect((await call("POST", `/destinations/${mock.id}/pull`)).status).toBe(409);
    expect((await call("POST", `${path}/ack`, { receipts: ["evt_1"] })).status).toBe(400);
    for (const config of [{ url: "https://a.example.com" }, { auth_type: "FASTHOOK_SIGNATURE" }])
      expect((await call("PATCH", path, { config })).body.message).toMatch(/type PULL/);
  });
});
