import { expect, test } from "vitest";
import { alertSchema } from "../../../src/model/schemas/alerts";
import {
  api,
  count,
  get,
  list,
  newRoute,
  newSource,
  numbered,
  post,
  send,
  sendEach,
  transformRule,
} from "../../support/gateway";
import { startReceiver } from "../../support/receiver";
import { keyedSource } from "../../support/signatures";
import { tick, tickUntil } from "../../support/upkeep";
import { until } from "../../support/waiting";

const OFF = {
  window: 600_000,
  failed_events: null,
  failed_transformations: null,
  rejected_requests: null,
  backlog_events: null,
  backlog_age: null,
  silent_sources: {},
  heartbeat_url: null,
};
const watch = (settings) => api("PUT", "/alerts/settings", { ...OFF, ...settings });

/** The alerts of a type about a source, connection or destination. */
const alertsOf = async (type, { id }) =>
  (await list("/alerts", { type })).filter((alert) => Object.values(alert).includes(id));
const becomes = async (status, type, subject) =>
  (
    await tickUntil(
      () => alertsOf(type, subject),
      (alerts) => alerts.at(-1)?.status === status,
    )
  ).at(-1);
const alertsRoute = async (settings) =>
  newRoute({ source: await get("/sources/src_alerts"), ...settings });

test("an incident is one alert, which is routed as it opens and as it resolves", async () => {
  await watch({ failed_events: 3 });
  const pager = await alertsRoute();
  const route = await newRoute({ replies: [{ status: 500 }] });
  await sendEach(route.source, numbered(2));
  await route.events("FAILED", 2);
  await tick();
  expect(await alertsOf("delivery_failed", route.destination)).toEqual([]);
  await route.send();
  const alert = alertSchema.parse(await becomes("open", "delivery_failed", route.destination));
  expect(alert).toMatchObject({
    destination_id: route.destination.id,
    count: 3,
    resolved_at: null,
  });
  await route.send();
  await route.events("FAILED", 4);
  await Promise.all([tick(), tick()]);
  expect(await list("/alerts", { status: "open" })).toMatchObject([{ id: alert.id, count: 4 }]);

  await route.receiver.recover();
  await watch({ failed_events: 3, window: 1000 });
  expect(await becomes("resolved", "delivery_failed", route.destination)).toMatchObject({
    id: alert.id,
    resolved_at: expect.any(String),
  });
  await tick();
  await pager.events("SUCCESSFUL", 2);
  expect((await pager.receiver.texts()).map((text) => JSON.parse(text))).toMatchObject(
    ["open", "resolved"].map((status) => ({ alert: { id: alert.id, status } })),
  );
  expect(await count("/requests", { source_id: "src_alerts" })).toBe(2);
  await pager.turn("disable");
});

test("a webhook that its rules cannot read fails alone, and raises an alert", async () => {
  await watch({ failed_events: 1 });
  const route = await newRoute({ rules: [{ type: "filter", body: { a: "1" } }] });
  const headers = { "content-type": "application/x-www-form-urlencoded" };
  await route.send("a=1&".repeat(100_001), { headers });
  await route.send("a=1", { headers });
  expect(await route.event("FAILED")).toMatchObject({ error_code: "ROUTING_FAILED" });
  await route.event("SUCCESSFUL");
  expect(await becomes("open", "delivery_failed", route.destination)).toMatchObject({ count: 1 });
});

test("an alert route that fails does not feed on itself", async () => {
  await watch({ failed_events: 1, backlog_events: 1 });
  const pager = await alertsRoute({ replies: [{ status: 500 }] });
  const route = await newRoute({ replies: [{ status: 500 }] });
  await route.send();
  await becomes("open", "delivery_failed", route.destination);
  await until(() => count("/events", { connection_id: pager.connection.id, status: "FAILED" }));
  const announced = await count("/requests", { source_id: "src_alerts" });
  await tick();
  await tick();
  expect(await count("/requests", { source_id: "src_alerts", q: pager.destination.id })).toBe(0);
  expect(await count("/requests", { source_id: "src_alerts" })).toBe(announced);
  await pager.turn("disable");
});

test.each([{ backlog_events: 2 }, { backlog_age: 1000 }])(
  "backlog follows %j",
  async (settings) => {
    await watch(settings);
    const route = await newRoute({ config: { rate_limit: 1, rate_limit_period: "hour" } });
    await sendEach(route.source, numbered(3));
    await becomes("open", "backlog", route.destination);
    await route.configure({ rate_limit: null });
    await becomes("resolved", "backlog", route.destination);
    expect(await alertsOf("backlog", route.destination)).toHaveLength(1);
  },
);

test("breaker_open follows the breaker", async () => {
  await watch();
  const route = await newRoute({
    config: { circuit_breaker: { failures: 1, cooldown: 500 } },
    rules: [{ type: "retry", count: 1, interval: 10 }],
    replies: [{ status: 500 }],
  });
  await route.send();
  await becomes("open", "breaker_open", route.destination);
  await route.receiver.recover();
  await becomes("resolved", "breaker_open", route.destination);
  expect(await alertsOf("breaker_open", route.destination)).toHaveLength(1);
});

test("transformation_failed names the connection", async () => {
  await watch({ failed_transformations: 1 });
  const route = await newRoute({ rules: [await transformRule("throw 1")] });
  await route.send();
  expect(await becomes("open", "transformation_failed", route.connection)).toMatchObject({
    count: 1,
  });
});

test("requests_rejected names the source", async () => {
  await watch({ rejected_requests: 2 });
  const source = await newSource(keyedSource("key-of-sender"));
  for (const body of numbered(2)) await post(source, body);
  expect(await becomes("open", "requests_rejected", source)).toMatchObject({ count: 2 });
});

test("rejections past a source's budget are only counted, and an alert says so", async () => {
  await watch({ rejected_requests: 1000 });
  const [source, other] = [
    await newSource(keyedSource("key-of-sender")),
    await newSource(keyedSource("key-of-sender")),
  ];
  const bindings = { REJECTED_BYTES_PER_DAY: "35000" };
  for (const target of [...Array(8).fill(source), other])
    expect((await post(target, "x".repeat(10_000), { bindings })).status).toBe(401);
  await send(source, "x".repeat(10_000), { bindings, headers: { "x-key": "key-of-sender" } });
  expect((await list("/requests", { source_id: source.id })).map(({ status }) => status)).toEqual([
    "rejected",
    "rejected",
    "rejected",
    "accepted",
  ]);
  expect(await count("/requests", { source_id: other.id })).toBe(1);
  expect((await becomes("open", "requests_rejected", source)).message).toMatch(/\b5\b/);
});

test("source_silent resolves when the source is heard from", async () => {
  const source = await newSource();
  await watch({ silent_sources: { [source.id]: 2500 } });
  await becomes("open", "source_silent", source);
  await tickUntil(
    () => send(source).then(() => alertsOf("source_silent", source)),
    ([{ status }]) => status === "resolved",
  );
  expect(
    Date.parse((await alertsOf("source_silent", source))[0].opened_at) -
      Date.parse(source.created_at),
  ).toBeGreaterThanOrEqual(2500);
});

test("a tick fetches the heartbeat URL, and survives its failure", async () => {
  const monitor = await startReceiver({ drop: true });
  await watch({ heartbeat_url: `${monitor.url}/beat` });
  await tick();
  expect((await monitor.received())[0]).toMatchObject({ url: "/beat" });
  await watch();
});
