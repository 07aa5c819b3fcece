// Deployed, many couriers run at once. The local Queue runs one at a time, so these tests start
// further ones themselves.
import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { runCourier } from "../../src/delivery/couriers/courier";
import {
  newRoute,
  numbered,
  numbersOf,
  range,
  restart,
  sendAtOnce,
  sendEach,
} from "../support/gateway";
import { QUIET_MS, sleep, until } from "../support/waiting";

const OWN_LANES = 4;
const COURIER_LANES = 5;

/** Fills a route while it is paused, and lets it go with so many couriers. */
async function withCouriers(total, settings, bodies, fill = sendAtOnce) {
  const route = await newRoute({ replies: [{ hold: true }], ...settings });
  await route.turn("pause");
  await fill(route.source, bodies);
  await route.events("HOLD", bodies.length);
  await route.turn("unpause");
  await route.receiver.received(OWN_LANES);
  const couriers = Promise.all(range(total).map(() => runCourier(env, route.destination.id)));
  return { ...route, couriers };
}

const sortedNumbers = async ({ receiver }) =>
  numbersOf(await receiver.calls()).sort((a, b) => a - b);

test("a destination that needs more than its own lanes calls a courier", async () => {
  const route = await newRoute({ replies: [{ hold: true }] });
  await sendAtOnce(route.source, numbered(30));
  await route.receiver.received(OWN_LANES + COURIER_LANES);
  await route.receiver.recover();
  await route.events("SUCCESSFUL", 30);
  expect(await sortedNumbers(route)).toEqual(range(30));
});

test("overlapping couriers keep to the concurrency limit, and send nothing twice", async () => {
  const route = await withCouriers(6, { config: { max_concurrency: 22 } }, numbered(120));
  await route.receiver.received(22);
  await sleep(QUIET_MS);
  await route.receiver.script({ delay: 10 });
  await route.receiver.release();
  await route.couriers;
  await route.events("SUCCESSFUL", 120);
  expect((await route.receiver.load()).peak).toBe(22);
  expect(await sortedNumbers(route)).toEqual(range(120));
});

test("overlapping couriers share one token bucket", async () => {
  const route = await withCouriers(
    6,
    { config: { rate_limit: 20, rate_limit_period: "hour" } },
    numbered(40),
  );
  await route.receiver.received(20);
  await route.receiver.recover();
  await route.couriers;
  await route.events("SUCCESSFUL", 20);
  await route.events("SCHEDULED", 20);
  expect((await route.receiver.load()).count).toBe(20);
});

test("order per key holds across overlapping couriers and retries", async () => {
  const rules = [
    { type: "order", key_fields: ["body.key"] },
    { type: "retry", count: 30, interval: 10 },
  ];
  const route = await withCouriers(
    4,
    { rules },
    range(100).map((n) => ({ n, key: n % 20 })),
    sendEach,
  );
  await route.receiver.received(20);
  await route.receiver.script(
    { status: 500, times: 25, delay: 5 },
    { when: '"key":1', delay: 40 },
    { delay: 10 },
  );
  await route.receiver.release();
  await route.couriers;
  await route.events("SUCCESSFUL", 100);
  const calls = await route.receiver.calls();
  expect(calls).toHaveLength(125);
  for (const own of Map.groupBy(calls, ({ text }) => JSON.parse(text).key).values()) {
    expect(numbersOf(own)).toEqual(numbersOf(own).sort((a, b) => a - b));
    for (const n of range(own.length - 1))
      expect(own[n + 1].at).toBeGreaterThanOrEqual(own[n].endedAt);
  }
});

test("a pause stops couriers after the attempts that they have in flight", async () => {
  const route = await withCouriers(3, { config: { max_concurrency: 16 } }, numbered(40));
  await route.receiver.received(16);
  await route.turn("pause");
  await route.receiver.recover();
  await route.couriers;
  await route.events("SUCCESSFUL", 16);
  await route.events("HOLD", 24);
  expect((await route.receiver.load()).count).toBe(16);
});

test("what couriers have in flight is not sent again when the destination restarts", async () => {
  const route = await withCouriers(3, {}, numbered(16));
  await route.receiver.received(16);
  await restart(route);
  await until(route.status, ({ in_flight }) => in_flight === 16);
  await route.receiver.recover();
  await route.couriers;
  await route.events("SUCCESSFUL", 16);
  expect((await route.receiver.load()).count).toBeLessThanOrEqual(16 + OWN_LANES);
});
