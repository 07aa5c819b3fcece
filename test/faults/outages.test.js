import { expect, test } from "vitest";
import { createRoute, guardedInstance, untilSeen } from "./support/fixture.js";
import { until } from "./support/loopback.js";

test("with D1 down, even a cold isolate spools webhooks, and they arrive in order", async () => {
  const instance = await guardedInstance();
  const route = await createRoute(instance, { rules: [{ type: "order" }] });
  const ids = await route.postMany(3, 1);
  await route.events("SUCCESSFUL", 3);

  await instance.faults({ down: ["D1"] });
  ids.push(...(await route.postMany(10, 1)), await route.post({ large: "x".repeat(200_000) }));
  await instance.restart({ DOWN_AT_START: "D1" });
  ids.push(...(await route.postMany(10, 1)));
  expect(await instance.control("objects", "spool/")).toHaveLength(21);

  await instance.faults({});
  ids.push(...(await route.postMany(5, 1)));
  await route.events("SUCCESSFUL", ids.length);
  expect(route.received()).toEqual(ids);
  expect(await instance.control("objects", "spool/")).toEqual([]);
});

test("a connection cannot be disabled or deleted past a spooled webhook", async () => {
  const instance = await guardedInstance({ tickMs: 0 });
  const route = await createRoute(instance);
  const path = `/connections/${route.connection.id}`;
  await instance.faults({ down: ["D1"] });
  const id = await route.post({});

  await instance.faults({ down: ["R2"] });
  for (const call of [
    ["POST", `${path}/disable`],
    ["PATCH", path, { disabled_at: new Date() }],
    ["DELETE", path],
  ]) {
    const { status, text } = await instance.attempt(...call);
    expect([status, JSON.parse(text).error]).toEqual([503, "spool_not_empty"]);
  }
  await instance.api("POST", `${path}/pause`);

  await instance.faults({});
  await instance.api("POST", `${path}/disable`);
  expect(await route.events("FAILED", 1)).toMatchObject([
    { request_id: id, error_code: "CONNECTION_DISABLED" },
  ]);
});

test("with D1 and R2 both down, the sender gets a 503, and never a 404", async () => {
  const instance = await guardedInstance({ isolates: 2 });
  const route = await createRoute(instance);
  await route.post({});
  await instance.faults({ down: ["D1", "R2"] });
  for (const isolate of [0, 1]) {
    const answer = await instance.post(route.source, "{}", { isolate });
    expect(answer).toMatchObject({ status: 503, headers: { "retry-after": "5" } });
  }
});

test("results are kept while D1 is down, through a restart, and nothing is repeated", async () => {
  const instance = await guardedInstance();
  const route = await createRoute(instance, { behave: () => ({ afterMs: 1500 }) });
  const ids = await route.postMany(4, 1);
  await until("all are in flight", () => route.receiver.calls.length === 4);
  await instance.faults({ down: ["D1"] });
  await until("all are answered", () => route.received().length === 4);
  const { tally } = await instance.collect();
  await untilSeen(instance, "delivery.record_failed", (tally["delivery.record_failed"] ?? 0) + 2);
  expect(
    await instance.sql("SELECT * FROM chunks WHERE summary -> 'attempts' IS NOT NULL"),
  ).toEqual([]);

  await instance.restart();
  const events = await route.events("SUCCESSFUL", 4);
  expect(events.map(({ attempts }) => attempts)).toEqual([1, 1, 1, 1]);
  expect(route.received().sort()).toEqual(ids.sort());
});

test("with Queues down, deliveries and bulk operations go on", async () => {
  const instance = await guardedInstance();
  const route = await createRoute(instance, { behave: () => ({ afterMs: 50 }) });
  await instance.faults({ down: ["Queues"] });
  const ids = await route.postMany(60, 20);
  await route.events("SUCCESSFUL", 60);
  expect(route.received().sort()).toEqual(ids.sort());
  await untilSeen(instance, "delivery.ticket_failed");

  await instance.api("POST", "/events/bulk_operations", { status: "SUCCESSFUL" });
  await route.events("SUCCESSFUL", 120);
  expect(route.received()).toHaveLength(120);
});

test("a Queue that hangs neither stops deliveries nor takes their connections", async () => {
  const instance = await guardedInstance();
  const route = await createRoute(instance, { behave: () => ({ afterMs: 300 }) });
  await instance.faults({ hung: ["Queues"] });
  await route.postMany(50, 20);
  await route.events("SUCCESSFUL", 50);
  expect((await instance.collect()).tally["fault.hung"]).toBe(1);
});

test("an event whose alarm is lost goes out all the same", async () => {
  const instance = await guardedInstance();
  const route = await createRoute(instance, { rules: [{ type: "delay", delay: 7000 }] });
  await instance.faults({ dropAlarm: 1 });
  const id = await route.post({});
  await route.events("SCHEDULED", 1);
  await instance.control("reset", route.destination.id);
  await until("it arrives", () => route.received().length > 0);
  expect(route.received()).toEqual([id]);
});

test("with R2 down, a large webhook waits and uses no retry", async () => {
  const instance = await guardedInstance();
  const route = await createRoute(instance);
  await instance.api("POST", `/connections/${route.connection.id}/pause`);
  await route.post({ large: "x".repeat(200_000) });
  await instance.faults({ down: ["R2"] });
  await instance.api("POST", `/connections/${route.connection.id}/unpause`);
  await untilSeen(instance, "delivery.not_prepared", 2);
  await instance.faults({});
  expect(await route.events("SUCCESSFUL", 1)).toMatchObject([{ attempts: 1 }]);
});

/** Copies D1's tables aside, and returns the function that puts them back, as Time Travel would. */
async function bookmark(instance) {
  const rows = await instance.sql(
    "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '_cf_*'",
  );
  const tables = rows.map(({ name }) => name);
  await instance.batch(tables.map((name) => [`CREATE TABLE was_${name} AS SELECT * FROM ${name}`]));
  return () =>
    instance.batch(
      tables.flatMap((name) => [
        [`DELETE FROM ${name}`],
        [`INSERT INTO ${name} SELECT * FROM was_${name}`],
      ]),
    );
}

test("after D1 is rewound, new webhooks still flow", async () => {
  const instance = await guardedInstance();
  const route = await createRoute(instance, { rules: [{ type: "order" }] });
  const before = await route.postMany(5, 1);
  await route.events("SUCCESSFUL", 5);
  const rewind = await bookmark(instance);
  const forgotten = await route.postMany(20, 1);
  await route.events("SUCCESSFUL", 25);

  await rewind();
  const after = await route.postMany(5, 1);
  const events = await route.events("SUCCESSFUL", 10);
  expect(events.map(({ request_id }) => request_id)).toEqual([...before, ...after]);
  expect(route.received()).toEqual([...before, ...forgotten, ...after]);
});

test("a rebuild after a rewind takes up the events that D1 shows as waiting", async () => {
  const instance = await guardedInstance();
  const route = await createRoute(instance);
  const turn = (action) => instance.api("POST", `/connections/${route.connection.id}/${action}`);
  await turn("pause");
  const held = await route.postMany(5, 1);
  await route.events("HOLD", 5);
  const rewind = await bookmark(instance);
  await turn("unpause");
  await route.events("SUCCESSFUL", 5);

  await rewind();
  await instance.api("POST", "/rebuild");
  const fresh = await route.post({});
  await route.events("HOLD", 6);
  await turn("unpause");
  await route.events("SUCCESSFUL", 6);
  expect(route.received().sort()).toEqual([...held, ...held, fresh].sort());
});

test("a request that keeps crashing its connection fails alone, and can be retried", async () => {
  const instance = await guardedInstance();
  const route = await createRoute(instance, {
    rules: [{ type: "filter", body: { wanted: true } }],
  });
  // Only the large body is fetched from R2.
  await instance.faults({ fatal: ["connection", "R2"] });
  const first = await route.post({ wanted: true });
  const poison = await route.post({ wanted: true, large: "x".repeat(200_000) });
  const last = await route.post({ wanted: true });

  const [failed] = await route.events("FAILED", 1);
  expect(failed).toMatchObject({ request_id: poison, error_code: "ROUTING_FAILED", attempts: 0 });
  await route.events("SUCCESSFUL", 2);
  expect(route.received()).toEqual([first, last]);

  await instance.faults({});
  await instance.api("POST", `/events/${failed.id}/retry`);
  await route.events("SUCCESSFUL", 3);
  expect(route.received()).toEqual([first, last, poison]);
});

test("a batch that crashes its connection does not cost a crash for each request", async () => {
  const instance = await guardedInstance();
  // Not a script: a slow one ends its batch early, which would change the count below.
  const route = await createRoute(instance, {
    rules: [{ type: "filter", body: { $not: { skip: true } } }],
  });
  await instance.faults({ down: ["objects"] });
  const healthy = await route.postMany(31, 1);
  // Only a large body is fetched from R2.
  const poison = await route.post({ large: "x".repeat(200_000) });
  await instance.faults({ fatal: ["connection", "R2"] });

  const [failed] = await route.events("FAILED", 1);
  expect(failed).toMatchObject({ request_id: poison, error_code: "ROUTING_FAILED" });
  await route.events("SUCCESSFUL", healthy.length);
  expect(route.received().sort()).toEqual(healthy.sort());
  // One for the whole batch; batches of 1, 2, 4, 8 and 16 then pass; and four before the last
  // request is given up.
  expect((await instance.collect()).tally["fault.fatal"]).toBe(5);
});

test.each(["events", "requests"])(
  "a bulk retry of %s goes on after a restart, and repeats no item",
  async (subject) => {
    const total = 1500;
    const instance = await guardedInstance();
    const route = await createRoute(instance);
    const ids = await route.postMany(total, 50);
    const originals =
      subject === "events" ? (await route.events("SUCCESSFUL", total)).map(({ id }) => id) : ids;

    await instance.faults({ slow: 1 });
    const { id } = await instance.api("POST", `/${subject}/bulk_operations`, {
      source_id: route.source.id,
    });
    const progress = async () =>
      (await instance.sql("SELECT done_count FROM bulk_operations"))[0].done_count;
    await until("some items are done", progress, { every: 10 });
    await instance.faults({ down: ["D1"] });
    expect(await progress()).toBeLessThan(total);
    await instance.restart();

    await route.events("SUCCESSFUL", 2 * total);
    const operation = await instance.api("GET", `/${subject}/bulk_operations/${id}`);
    expect(operation).toMatchObject({
      status: "COMPLETED",
      total_count: total,
      done_count: total,
      failed_count: 0,
    });
    const replays = await instance.list(`/${subject}`, { batch_operation_id: id });
    const parents = replays.map(
      (replay) => replay.retry_parent_event_id ?? replay.retry_parent_request_id,
    );
    expect(parents.sort()).toEqual(originals.sort());
  },
  120_000,
);
