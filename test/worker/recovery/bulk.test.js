import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { BULK_KINDS } from "../../../src/recovery/bulk-kinds";
import { runOperation } from "../../../src/recovery/bulk-run";
import { nextItems, readOperation } from "../../../src/store/bulk-operations";
import {
  api,
  bulk,
  call,
  count,
  finished,
  get,
  list,
  newRoute,
  numbered,
  numbersOf,
  post,
  range,
  retryEvent,
  sendEach,
  sendMany,
  startBulk,
  triggersOf,
} from "../../support/gateway";
import { githubHeaders, providerSource } from "../../support/signatures";
import { stalledBulkRetry, tickUntil } from "../../support/upkeep";
import { until } from "../../support/waiting";

const counted = (query, total) =>
  until(
    () => count("/events", query),
    (found) => found === total,
  );

/** A route whose receiver has failed so many events and is well again. */
async function afterOutage(total, settings) {
  const route = await newRoute({ replies: [{ status: 500, times: total }], ...settings });
  await sendMany(route.source, numbered(total));
  const own = { connection_id: route.connection.id };
  const failed = { ...own, status: "FAILED" };
  await counted(failed, total);
  const replayed = async () => (await route.receiver.calls()).slice(total);
  return { route, own, failed, replayed };
}

test.each([
  ["flat", (filter) => filter],
  ["nested", (filter) => ({ type: "event_bulk_retry", filter })],
])("a %s filter replays what failed, and running it again sends nothing", async (_, shape) => {
  const { route, own, failed, replayed } = await afterOutage(12);
  await route.send({ n: 12 });
  await route.event("SUCCESSFUL");
  const operation = await bulk("events", shape(failed));
  expect(operation).toMatchObject({
    type: "event_bulk_retry",
    status: "COMPLETED",
    total_count: 12,
    queued_count: 0,
    done_count: 12,
    failed_count: 0,
  });
  await route.events("SUCCESSFUL", 13);
  expect(await get(`/events/bulk_operations/${operation.id}`)).toMatchObject({
    delivered_count: 12,
    waiting_count: 0,
    cancelable: false,
  });
  expect(triggersOf((await replayed()).slice(1))).toEqual(Array(12).fill("BULK_RETRY"));
  const replays = await list("/events", { batch_operation_id: operation.id });
  expect(replays).toMatchObject(
    Array(12).fill({ is_retry: true, retry_kind: "bulk", retry_operation_id: operation.id }),
  );
  expect(await list("/attempts", { ...own, trigger: "BULK_RETRY" })).toMatchObject(
    Array(12).fill({ bulk_retry_id: operation.id }),
  );
  expect(await bulk("events", shape(failed))).toMatchObject({
    status: "COMPLETED",
    total_count: 0,
    done_count: 0,
    failed_count: 0,
  });
  expect((await call("POST", `/events/bulk_operations/${operation.id}/cancel`)).status).toBe(409);
});

test("a dry run counts, and does nothing", async () => {
  const { route, own, failed } = await afterOutage(5);
  await retryEvent((await route.events("FAILED", 5))[0]);
  const operations = await list("/events/bulk_operations");
  expect(
    (await api("POST", "/events/bulk_operations", { ...failed, dry_run: true })).total_count,
  ).toBe(4);
  const erase = {
    type: "request_bulk_erase",
    filter: { source_id: route.source.id },
    dry_run: true,
  };
  expect((await api("POST", "/requests/bulk_operations", erase)).total_count).toBe(5);
  expect(await list("/events/bulk_operations")).toEqual(operations);
  expect(await count("/events", own)).toBe(6);
});

test.each([
  {},
  { filter: {} },
  { type: "event_bulk_retry" },
  { dry_run: true },
  { staus: "FAILED" },
  { filter: { status: "FAILED", x: 1 } },
  { type: "request_bulk_erase", status: "FAILED" },
])("%j is a 400", async (body) =>
  expect((await call("POST", "/events/bulk_operations", body)).status).toBe(400),
);

test("an operation replays a delivery once, and never takes up its own replays", async () => {
  const { route, own, failed } = await afterOutage(3, { replies: [{ status: 500 }] });
  for (const event of await route.events("FAILED", 3)) await retryEvent(event);
  await route.events("FAILED", 6);
  expect(await bulk("events", failed)).toMatchObject({ total_count: 3, done_count: 3 });
  await route.events("FAILED", 9);
  expect(await bulk("events", own)).toMatchObject({ total_count: 3, done_count: 3 });
  await route.events("FAILED", 12);
});

test("two operations at once do not send a failed delivery twice", async () => {
  const { own, failed, replayed } = await afterOutage(20);
  const operations = [await stalledBulkRetry(failed), await stalledBulkRetry(failed)];
  await Promise.all(operations.map(({ id }) => runOperation(env, id)));
  const [first, second] = await Promise.all(
    operations.map((operation) => finished("events", operation)),
  );
  expect(first.done_count + second.done_count).toBe(20);
  await counted({ ...own, status: "SUCCESSFUL" }, 20);
  expect(await count("/events", own)).toBe(40);
  expect(await replayed()).toHaveLength(20);
});

test("an operation of several slices repeats no item when its ticket repeats", async () => {
  const { own, replayed } = await afterOutage(1100);
  const operation = await startBulk("events", own);
  await Promise.all(range(3).map(() => runOperation(env, operation.id)));
  expect(await finished("events", operation)).toMatchObject({
    total_count: 1100,
    done_count: 1100,
  });
  await counted({ ...own, status: "SUCCESSFUL" }, 1100);
  expect(numbersOf(await replayed()).sort((a, b) => a - b)).toEqual(range(1100));
});

test("upkeep takes up a stalled operation, which covers only what matched at first", async () => {
  const { route, failed } = await afterOutage(3, { replies: [{ status: 500, times: 4 }] });
  const operation = await stalledBulkRetry(failed);
  await route.send({ n: 3 });
  await route.events("FAILED", 4);
  const read = () => get(`/events/bulk_operations/${operation.id}`);
  expect(await tickUntil(read, ({ status }) => status === "COMPLETED")).toMatchObject({
    total_count: 3,
    done_count: 3,
  });
});

test("cancelling stops further items, and moves the operation to the history", async () => {
  const { own, failed } = await afterOutage(3);
  const { id } = await stalledBulkRetry(failed);
  const { cancelable } = await get(`/events/bulk_operations/${id}`);
  const isIn = async (bucket) =>
    (await list("/events/bulk_operations", { bucket })).some((found) => found.id === id);
  expect([cancelable, await isIn("ongoing"), await isIn("history")]).toEqual([true, true, false]);
  expect(await api("POST", `/events/bulk_operations/${id}/cancel`)).toMatchObject({
    status: "CANCELLED",
    cancelable: false,
  });
  await runOperation(env, id);
  expect(await count("/events", own)).toBe(3);
  expect([await isIn("ongoing"), await isIn("history"), await isIn("all")]).toEqual([
    false,
    true,
    true,
  ]);
  expect((await call("GET", `/requests/bulk_operations/${id}`)).status).toBe(404);
});

test("an operation that is cancelled within a step counts that step's replays", async () => {
  const { failed } = await afterOutage(3);
  const { id } = await stalledBulkRetry(failed);
  const operation = await readOperation(env.DB, id);
  const items = await nextItems(env.DB, operation);
  const keys = items.map(([owner, seq, origin_seq]) => ({ owner, seq, origin_seq }));
  await BULK_KINDS.event_bulk_retry.step(env, operation, keys);
  expect(await api("POST", `/events/bulk_operations/${id}/cancel`)).toMatchObject({
    status: "CANCELLED",
    done_count: 3,
  });
});

test("items that cannot be replayed fail, and the operation completes", async () => {
  const { route, failed } = await afterOutage(3);
  await route.turn("pause");
  expect(await bulk("events", failed)).toMatchObject({
    status: "COMPLETED",
    done_count: 0,
    failed_count: 3,
    failure_message: expect.stringContaining("paused"),
  });
});

test("a search narrows an operation", async () => {
  const { route, failed, replayed } = await afterOutage(5);
  expect((await bulk("events", { ...failed, q: '"n":3' })).total_count).toBe(1);
  await route.event("SUCCESSFUL");
  expect(numbersOf(await replayed())).toEqual([3]);
});

test("a bulk cancel ends the waiting events that match", async () => {
  const route = await newRoute();
  await route.turn("pause");
  await sendEach(route.source, ["keep", "spam", "spam"]);
  await route.events("HOLD", 3);
  const operation = await bulk("events", {
    type: "event_bulk_cancel",
    filter: { connection_id: route.connection.id, q: "spam" },
  });
  expect(operation).toMatchObject({ status: "COMPLETED", total_count: 2, done_count: 2 });
  await route.turn("unpause");
  await route.event("SUCCESSFUL");
  await route.events("CANCELLED", 2);
  expect(await route.receiver.texts()).toEqual(["keep"]);
});

test("a bulk retry of requests goes to the chosen connections, once per original", async () => {
  const { route, replayed } = await afterOutage(4);
  const other = await newRoute({ source: route.source });
  const body = { source_id: route.source.id, connection_ids: [route.connection.id] };
  const operation = await bulk("requests", body);
  expect(operation).toMatchObject({ type: "request_bulk_retry", total_count: 4, done_count: 4 });
  expect(await list("/requests", { batch_operation_id: operation.id })).toMatchObject(
    Array(4).fill({ retry_kind: "bulk", retry_operation_id: operation.id }),
  );
  expect(await bulk("requests", body)).toMatchObject({ total_count: 4, done_count: 4 });
  await route.events("SUCCESSFUL", 8);
  expect(triggersOf(await replayed())).toEqual(Array(8).fill("BULK_RETRY"));
  expect(await other.receiver.calls()).toEqual([]);
});

test("of rejected requests, a bulk retry lets in those that now verify", async () => {
  const route = await newRoute({ source: providerSource("GITHUB", "mistyped") });
  for (const secret of ["right", "forged", "right"])
    await post(route.source, secret, { headers: githubHeaders(secret, secret) });
  await api("PATCH", `/sources/${route.source.id}`, { config: { auth: { secret: "right" } } });
  const operation = await bulk("requests", { source_id: route.source.id, status: "rejected" });
  expect(operation).toMatchObject({
    status: "COMPLETED",
    total_count: 3,
    done_count: 2,
    failed_count: 1,
  });
  await route.events("SUCCESSFUL", 2);
  expect(await route.receiver.texts()).toEqual(["right", "right"]);
});
