import { expect, test } from "vitest";
import { createRoute, guardedInstance } from "./support/fixture.js";
import { until } from "./support/loopback.js";

const HANGS = () => ({ afterMs: 600_000 });
const config = { max_concurrency: 24, timeout: 90_000 };

test.each([
  ["is down", (instance) => instance.faults({ down: ["Queues"] })],
  ["loses its tickets", (instance) => (instance.carry = () => [])],
])("when the Queue %s, stand-ins use all of the concurrency", async (_, breakQueue) => {
  const instance = await guardedInstance();
  const route = await createRoute(instance, { config, behave: HANGS });
  await breakQueue(instance);
  await route.postMany(30, 15);
  await until("every slot is in use", () => route.receiver.calls.length >= 24);
  const status = await instance.api("GET", `/destinations/${route.destination.id}/status`);
  expect([status.in_flight, route.receiver.calls.length]).toEqual([24, 24]);
});

test("a receiver that hangs takes no further consumers of the Queue", async () => {
  const instance = await guardedInstance();
  let tickets = 0;
  instance.carry = () => {
    tickets++;
    return [0];
  };
  const route = await createRoute(instance, { config, behave: HANGS });
  await route.postMany(4, 4);
  await until("they hang", () => route.receiver.calls[0]?.at < Date.now() - 2000);
  await route.postMany(20, 10);
  await until("every slot is in use", () => route.receiver.calls.length === 24);
  const own = route.receiver.calls.filter(({ headers }) => headers["x-sent-by"] === "destination");
  expect([tickets, own.length]).toEqual([0, 4]);
});
