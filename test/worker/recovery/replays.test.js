import { describe, expect, test } from "vitest";
import {
  api,
  bulk,
  count,
  finished,
  get,
  list,
  newRoute,
  numbered,
  numbersOf,
  post,
  retryEvent,
  retryRequest,
  sendEach,
} from "../../support/gateway";
import { keyedSource } from "../../support/signatures";
import { tickUntil } from "../../support/upkeep";
import { until } from "../../support/waiting";

const DEDUP = { type: "deduplicate", window: 60_000, include_fields: ["body.n"] };
const SLOW = { rate_limit: 1, rate_limit_period: "hour" };
const own = (route) => ({ connection_id: route.connection.id });
const received = async (route) => numbersOf(await route.receiver.calls());

/** The operation, once it has finished and its replays are as expected. */
const settles = (subject, { id }, expected) =>
  tickUntil(
    () => get(`/${subject}/bulk_operations/${id}`),
    (operation) =>
      operation.finished_at &&
      Object.entries(expected).every(([key, value]) => operation[key] === value),
  );

describe("new_delivery_id", () => {
  const body = { new_delivery_id: true };
  test.each([
    ["an event", (event) => api("POST", `/events/${event.id}/retry`, body, 202)],
    ["a request", (event) => retryRequest(event.request_id, body)],
    ["events", (event) => bulk("events", { request_id: event.request_id, ...body })],
    ["requests", (event) => bulk("requests", { filter: { source_id: event.source_id }, ...body })],
  ])("on a retry of %s gives the replay an id of its own, and its retry too", async (_, retry) => {
    const route = await newRoute();
    await route.send();
    await retry(await route.event("SUCCESSFUL"));
    await retryEvent((await route.events("SUCCESSFUL", 2))[1]);
    const events = await route.events("SUCCESSFUL", 3);
    const sent = (await route.receiver.calls()).map(
      ({ headers }) => headers["x-fasthook-delivery-id"],
    );
    expect(sent).toEqual(events.map(({ id }) => id));
    expect(sent).toEqual(events.map(({ delivery_id }) => delivery_id));
  });

  test("is refused where nothing is sent", () =>
    api("POST", "/events/bulk_operations", { type: "event_bulk_cancel", to: "now", ...body }, 400));
});

describe("a backfill", () => {
  const start = (route, body, status = 201) =>
    api(
      "POST",
      `/connections/${route.connection.name}/backfill`,
      { from: "now-1h", ...body },
      status,
    );

  test("gives a new connection what it missed, in order, once even if two run", async () => {
    const old = await newRoute();
    await sendEach(
      old.source,
      [0, 1, 1, 2].map((n) => ({ n })),
    );
    const added = await newRoute({
      source: old.source,
      rules: [DEDUP],
      config: { max_concurrency: 1 },
    });
    await old.send({ n: 3 });
    await added.event("SUCCESSFUL");
    expect(await start(added, { dry_run: true }, 200)).toEqual({ total_count: 4, partial: false });
    const both = await Promise.all([start(added), start(added)]);
    const [first, second] = await Promise.all(
      both.map((one) => settles("requests", one, { waiting_count: 0 })),
    );
    expect(first.type).toBe("connection_backfill");
    expect(first.done_count + second.done_count).toBe(4);
    expect(first.delivered_count + second.delivered_count).toBe(3);
    expect(await finished("requests", await start(added))).toMatchObject({ total_count: 0 });
    expect(await received(added)).toEqual([3, 0, 1, 2]);
    expect(await count("/events", own(old))).toBe(5);
  });

  test("sends only what a mended filter had dropped", async () => {
    const route = await newRoute({ rules: [{ type: "filter", body: { n: 0 } }] });
    await sendEach(route.source, numbered(2));
    await Promise.all([route.event("CANCELLED"), route.event("SUCCESSFUL")]);
    await settles("requests", await start(route), {
      done_count: 1,
      waiting_count: 0,
      delivered_count: 0,
    });
    await api("PATCH", `/connections/${route.connection.id}`, { rules: [] });
    await settles("requests", await start(route), { done_count: 1, delivered_count: 1 });
    expect(await received(route)).toEqual([0, 1]);
  });

  test("needs a start, and a connection that is enabled", async () => {
    const route = await newRoute();
    await start(route, { from: undefined }, 400);
    await route.turn("disable");
    await start(route, {}, 409);
  });
});

test("a webhook that was rejected twice is let in as a duplicate the second time", async () => {
  const route = await newRoute({ rules: [DEDUP], source: keyedSource("mistyped-key") });
  for (const n of [0, 0])
    await post(route.source, { n }, { headers: { "x-key": "the-right-key" } });
  await api("PATCH", `/sources/${route.source.id}`, keyedSource("the-right-key"));
  const operation = await bulk("requests", { source_id: route.source.id, status: "rejected" });
  await settles("requests", operation, { done_count: 2, delivered_count: 1, waiting_count: 0 });
  expect(await route.event("CANCELLED")).toMatchObject({ ignored_reason: "deduplicate" });
});

test("a bulk retry of cancelled events skips those already replayed", async () => {
  const route = await newRoute();
  await route.turn("pause");
  await sendEach(route.source, numbered(2));
  for (const { id } of await route.events("HOLD", 2)) await api("POST", `/events/${id}/cancel`);
  await route.turn("unpause");
  const filter = { ...own(route), status: "CANCELLED" };
  expect(await bulk("events", filter)).toMatchObject({ done_count: 2 });
  expect(await bulk("events", filter)).toMatchObject({ total_count: 0 });
});

test.each(["events", "requests"])(
  "an operation on %s follows its replays, and cancelling withdraws them",
  async (subject) => {
    const route = await newRoute({ replies: [{ status: 500, times: 5 }] });
    await sendEach(route.source, numbered(5));
    await route.events("FAILED", 5);
    await route.configure(SLOW);
    const operation = await bulk(subject, { source_id: route.source.id });
    expect(
      await settles(subject, operation, { delivered_count: 1, waiting_count: 4 }),
    ).toMatchObject({
      status: "COMPLETED",
      cancelable: true,
    });
    await api("POST", `/${subject}/bulk_operations/${operation.id}/cancel`);
    expect(await settles(subject, operation, { waiting_count: 0 })).toMatchObject({
      status: "CANCELLED",
      delivered_count: 1,
      undelivered_count: 4,
      cancelable: false,
    });
    expect(await count("/events", { ...own(route), unresolved: true })).toBe(4);
  },
);

test("a replay in flight when its operation is cancelled is not tried again", async () => {
  const route = await newRoute({ rules: [{ type: "retry", count: 5, interval: 3_600_000 }] });
  await route.send();
  await route.event("SUCCESSFUL");
  await route.receiver.script({ status: 500, hold: true });
  const operation = await bulk("events", own(route));
  await route.receiver.received(2);
  await api("POST", `/events/bulk_operations/${operation.id}/cancel`);
  await route.receiver.release();
  await settles("events", operation, { waiting_count: 0, undelivered_count: 1 });
  await tickUntil(
    async () => (await list("/events/bulk_operations", { bucket: "ongoing" })).length === 0,
  );
});

test("a delivery is unresolved once, by its latest failure, until that is dismissed", async () => {
  const route = await newRoute({ replies: [{ status: 500 }] });
  const unresolved = async () =>
    (await list("/events", { ...own(route), unresolved: true })).map(({ id }) => id);
  await sendEach(route.source, numbered(3));
  const [first, second, third] = await route.events("FAILED", 3);
  const replay = await retryEvent(first);
  await route.events("FAILED", 4);
  expect(await unresolved()).toEqual([second.id, third.id, replay]);
  expect(await api("POST", `/events/${replay}/dismiss`)).toMatchObject({
    dismissed: true,
    unresolved: false,
  });
  expect(await unresolved()).toEqual([second.id, third.id]);
  expect(await bulk("events", { type: "event_bulk_dismiss", ...own(route) })).toMatchObject({
    done_count: 2,
    waiting_count: null,
  });
  expect(await unresolved()).toEqual([]);

  await route.receiver.recover();
  const recovered = await retryEvent(second);
  await until(async () => (await get(`/events/${second.id}`)).recovered);
  await api("POST", `/events/${recovered}/dismiss`, undefined, 409);
});
