// What becomes of events that are waiting: edits, age, a destination's pause and the fair rule.
import { env } from "cloudflare:workers";
import { describe, expect, test } from "vitest";
import { Deadlines } from "../../../src/delivery/deadlines";
import { send as sendRequest } from "../../../src/delivery/send";
import { DEFAULT_DESTINATION_CONFIG } from "../../../src/model/schemas/destinations";
import {
  api,
  call,
  connect,
  events,
  get,
  newRoute,
  numbered,
  numbersOf,
  range,
  restart,
  sendEach,
  triggersOf,
} from "../../support/gateway";
import { until } from "../../support/waiting";

const HOUR_MS = 3_600_000;
const SLOW_RETRY = { type: "retry", count: 1, interval: HOUR_MS };
const byField = (type, name, more) => ({ type, key_fields: [`body.${name}`], ...more });
const keysOf = async (route) => (await route.status()).keys;
const setRules = ({ connection }, rules) =>
  api("PATCH", `/connections/${connection.id}`, { rules });

describe.concurrent("an edit applies to the backlog", () => {
  test.each([
    ["added", [], [byField("order", "key")]],
    ["made stricter", [byField("order", "n")], [byField("order", "key")]],
  ])("an order rule that is %s holds back the key of a waiting retry", async (_, before, after) => {
    const replies = [{ status: 503, times: 1 }];
    const route = await newRoute({ rules: [...before, SLOW_RETRY], replies });
    await route.send({ key: "a", n: 0 });
    const first = await route.event("SCHEDULED");
    await setRules(route, [...after, SLOW_RETRY]);
    await sendEach(route.source, [
      { key: "a", n: 1 },
      { key: "b", n: 2 },
    ]);
    await route.events("SUCCESSFUL", 1);
    await api("POST", `/events/${first.id}/cancel`);
    expect(numbersOf(await route.receiver.received(3))).toEqual([0, 2, 1]);
  });

  test.each([
    ["removed", []],
    ["loosened", [byField("order", "n")]],
  ])("an order rule that is %s frees what waited behind a retry", async (_, after) => {
    const replies = [{ status: 503, times: 1 }];
    const route = await newRoute({ rules: [{ type: "order" }, SLOW_RETRY], replies });
    await sendEach(route.source, numbered(5));
    await route.events("SCHEDULED", 5);
    await setRules(route, [...after, SLOW_RETRY]);
    await route.events("SUCCESSFUL", 4);
  });

  test("a fair rule that is added gives the waiting keys their turns", async () => {
    const route = await newRoute({ config: { max_concurrency: 1 } });
    await route.turn("pause");
    await sendEach(route.source, [...numbered(6, { shop: "big" }), { n: 6, shop: "small" }]);
    await route.events("HOLD", 7);
    await setRules(route, [byField("fair", "shop")]);
    await until(
      () => keysOf(route),
      (keys) => keys.length === 2,
    );
    await route.turn("unpause");
    expect(numbersOf(await route.receiver.received(7))).toEqual([0, 6, 1, 2, 3, 4, 5]);
  });

  test("a shorter cooldown holds for an open breaker, though its object was asleep", async () => {
    const config = { circuit_breaker: { failures: 1, cooldown: HOUR_MS } };
    const route = await newRoute({ config, replies: [{ status: 503, times: 1 }] });
    await route.send();
    await route.event("FAILED");
    await route.send();
    await route.event("SCHEDULED");
    await restart(route);
    await route.configure({ circuit_breaker: { failures: 1, cooldown: 100 } });
    await route.event("SUCCESSFUL");
  });
});

describe.concurrent("max_age", () => {
  test("ends what waits for a token, a retry or its key, and lets new events go", async () => {
    const config = { rate_limit: 1, rate_limit_period: "hour" };
    const rules = [byField("order", "key"), SLOW_RETRY];
    const route = await newRoute({ config, rules, replies: [{ status: 503, times: 1 }] });
    await sendEach(route.source, [{ key: 1 }, { key: 1 }, { key: 2 }]);
    await route.events("SCHEDULED", 3);
    await route.configure({ max_age: 2000 });
    const failed = await route.events("FAILED", 3);
    expect(failed.map(({ error_code }) => error_code)).toEqual(Array(3).fill("EXPIRED"));
    await route.configure({ rate_limit: null });
    await route.send({ key: 1 });
    await route.event("SUCCESSFUL");
  });

  test("counts while paused, and leaves an attempt in flight to finish", async () => {
    const route = await newRoute({ replies: [{ hold: true }] });
    await route.send();
    await route.receiver.received();
    await route.turn("pause");
    await route.configure({ max_age: 200 });
    await route.send();
    expect((await route.event("FAILED")).error_code).toBe("EXPIRED");
    await route.receiver.release();
    await route.event("SUCCESSFUL");
  });
});

describe.concurrent("pausing a destination", () => {
  test("holds every connection, and leaves their own pauses alone", async () => {
    const route = await newRoute();
    const path = `/destinations/${route.destination.id}`;
    const other = await connect(route.source, route.destination);
    await api("PUT", `/connections/${other.id}/pause`);
    expect((await api("PUT", `${path}/pause`)).paused_at).not.toBeNull();
    await route.send();
    await events({ destination_id: route.destination.id, status: "HOLD" }, 2);
    expect((await api("PUT", `${path}/unpause`)).paused_at).toBeNull();
    await route.event("SUCCESSFUL");
    await events({ connection_id: other.id, status: "HOLD" });
    expect(triggersOf(await route.receiver.calls())).toEqual(["UNPAUSE"]);
  });

  test("ends by itself at `until`, which must be in the future", async () => {
    const route = await newRoute();
    const path = `/destinations/${route.destination.id}`;
    expect((await call("PUT", `${path}/pause`, { until: "2020-01-01T00:00:00Z" })).status).toBe(
      400,
    );
    const end = Date.now() + 2500;
    await api("PUT", `${path}/pause`, { until: new Date(end).toISOString() });
    await route.send();
    expect((await route.receiver.received())[0].at).toBeGreaterThanOrEqual(end);
    expect(await get(path)).toMatchObject({ paused_at: null, paused_until: null });
  });
});

describe.concurrent("the fair rule", () => {
  test("limits each key's rate, across a restart, and shows the longest keys", async () => {
    const limit = { rate_limit: 2, rate_limit_period: "hour" };
    const route = await newRoute({ rules: [byField("fair", "shop", limit)] });
    await sendEach(route.source, numbered(5, { shop: "big" }));
    await route.events("SUCCESSFUL", 2);
    await restart(route);
    await route.send({ n: 5, shop: "small" });
    await route.events("SUCCESSFUL", 3);
    expect(await keysOf(route)).toEqual([
      { connection_id: route.connection.id, key: '["big"]', backlog: 3 },
    ]);
  });

  test("limits each key's concurrency", async () => {
    const rules = [byField("fair", "shop", { max_concurrency: 1 })];
    const route = await newRoute({ rules, replies: [{ hold: true }] });
    await sendEach(
      route.source,
      range(6).map((n) => ({ n, shop: n < 5 })),
    );
    expect(numbersOf(await route.receiver.received(2)).sort()).toEqual([0, 5]);
    await route.receiver.recover();
    await route.events("SUCCESSFUL", 6);
  });
});

test("a body that cannot be unsealed ends its event and names the cause", async () => {
  const config = { ...DEFAULT_DESTINATION_CONFIG };
  const target = {
    type: "MOCK_API",
    config,
    credentials: { headers: {}, secrets: [] },
    signing: null,
  };
  const head = JSON.stringify({ method: "POST", path: "/", query: "", headers: {}, secret: true });
  const payload = { request_id: "req_1", head, body: "0badc0de.AAAA", size: 3, object_key: null };
  const job = { connectionId: "web_a", seq: 2, attempts: [] };
  const [{ outcome }] = await sendRequest({ env, target }, [{ job, payload }], new Deadlines());
  expect(outcome).toEqual({ kind: "gone", message: expect.stringContaining("key 0badc0de") });
});
