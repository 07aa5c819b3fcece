// Pause, disable and delete.
import { describe, expect, test } from "vitest";
import {
  api,
  call,
  connect,
  count,
  events,
  get,
  list,
  newRoute,
  newSource,
  numbered,
  numbersOf,
  range,
  send,
  sendEach,
  sendMany,
  triggersOf,
} from "../../support/gateway";
import { QUIET_MS, sleep, until } from "../../support/waiting";

const HOUR_MS = 3_600_000;

/** One event that waits on its backoff, and one on the rate limit. */
async function routeWithBacklog() {
  const route = await newRoute({
    config: { rate_limit: 1, rate_limit_period: "hour" },
    rules: [{ type: "retry", count: 1, interval: HOUR_MS }],
    replies: [{ status: 500, times: 1 }],
  });
  await sendEach(route.source, numbered(2));
  await route.events("SCHEDULED", 2);
  return route;
}

describe.concurrent("pausing", () => {
  test("holds new events, which start oldest first when it ends", async () => {
    const route = await newRoute({ config: { max_concurrency: 1 } });
    const other = await newRoute({ source: route.source });
    await route.turn("pause");
    await sendEach(route.source, numbered(10));
    await route.events("HOLD", 10);
    await other.events("SUCCESSFUL", 10);
    expect(await route.receiver.calls()).toEqual([]);
    await route.turn("unpause");
    await route.send({ n: 10 });
    const calls = await route.receiver.received(11);
    expect(numbersOf(calls)).toEqual(range(11));
    expect(triggersOf(calls)).toEqual([...Array(10).fill("UNPAUSE"), "INITIAL"]);
  });

  test("held events start within the rate limit", async () => {
    const route = await newRoute({ config: { rate_limit: 2, rate_limit_period: "hour" } });
    await route.turn("pause");
    await sendEach(route.source, numbered(5));
    await route.events("HOLD", 5);
    await route.turn("unpause");
    await route.events("SCHEDULED", 3);
    expect(numbersOf(await route.receiver.received(2)).sort()).toEqual([0, 1]);
  });

  test("an attempt in flight finishes, and its retry waits for the end of the pause", async () => {
    const route = await newRoute({
      rules: [{ type: "retry", count: 1, interval: 10 }],
      replies: [{ hold: true, status: 500 }],
    });
    await route.send();
    await route.receiver.received();
    await route.turn("pause");
    await route.receiver.recover();
    await until(route.attempts, (attempts) => attempts.length === 1);
    await sleep(QUIET_MS);
    expect((await route.receiver.load()).count).toBe(1);
    await route.turn("unpause");
    expect((await route.event("SUCCESSFUL")).attempts).toBe(2);
  });

  test("unpausing does not cut a delay short", async () => {
    const route = await newRoute({ rules: [{ type: "delay", delay: HOUR_MS }] });
    await route.turn("pause");
    await route.send();
    await route.event("HOLD");
    await route.turn("unpause");
    await route.event("SCHEDULED");
    await sleep(QUIET_MS);
    expect(await route.receiver.calls()).toEqual([]);
  });

  test("a backlog larger than an object keeps in memory is sent once each", async () => {
    const route = await newRoute();
    await route.turn("pause");
    await sendMany(route.source, numbered(1100));
    const counted = (status) =>
      until(
        () => count("/events", { connection_id: route.connection.id, status }),
        (total) => total === 1100,
      );
    await counted("HOLD");
    await route.turn("unpause");
    await counted("SUCCESSFUL");
    expect(numbersOf(await route.receiver.calls()).sort((a, b) => a - b)).toEqual(range(1100));
  });
});

describe.concurrent("disabling", () => {
  test("a connection fails what waits, makes no events, and none appear on enabling", async () => {
    const route = await routeWithBacklog();
    await route.turn("pause");
    await route.send({ n: 2 });
    await route.turn("disable");
    const failed = await route.events("FAILED", 3);
    expect(failed.map(({ error_code }) => error_code)).toEqual(
      Array(3).fill("CONNECTION_DISABLED"),
    );
    const missed = await route.send({ n: 3 });
    await route.turn("enable");
    await route.turn("unpause");
    await route.configure({ rate_limit: null });
    await route.send({ n: 4 });
    await route.event("SUCCESSFUL");
    expect(numbersOf(await route.receiver.calls())).toEqual([0, 4]);
    expect(await list(`/requests/${missed}/events`)).toEqual([]);
  });

  test("a destination fails what waits and what is new, without an attempt", async () => {
    const route = await routeWithBacklog();
    await api("POST", `/destinations/${route.destination.id}/disable`);
    await route.send({ n: 2 });
    const error_code = "DESTINATION_DISABLED";
    expect(await route.events("FAILED", 3)).toMatchObject(
      [1, 0, 0].map((attempts) => ({ attempts, error_code })),
    );
    await api("POST", `/destinations/${route.destination.id}/enable`);
    await route.configure({ rate_limit: null });
    await route.send({ n: 3 });
    await route.event("SUCCESSFUL");
    expect(numbersOf(await route.receiver.calls())).toEqual([0, 3]);
  });

  test.each([
    [200, { status: "SUCCESSFUL", error_code: null }],
    [500, { status: "FAILED", error_code: "CONNECTION_DISABLED" }],
  ])("an attempt in flight that gets %i ends as %j", async (status, ending) => {
    const route = await newRoute({
      rules: [{ type: "retry", count: 5, interval: 10 }],
      replies: [{ hold: true, status }],
    });
    await route.send();
    await route.receiver.received();
    await route.turn("disable");
    await route.receiver.release();
    expect(await route.event("SUCCESSFUL,FAILED")).toMatchObject({ ...ending, attempts: 1 });
  });
});

describe.concurrent("changing and deleting", () => {
  test("a new connection gets only what is received after it was made", async () => {
    const source = await newSource();
    await send(source, "before");
    const route = await newRoute({ source });
    await send(source, "after");
    await route.event("SUCCESSFUL");
    expect(await route.receiver.texts()).toEqual(["after"]);
  });

  test("a changed URL holds for the next retry", async () => {
    const route = await newRoute({
      rules: [{ type: "retry", count: 1, interval: 10 }],
      replies: [{ hold: true, status: 404, times: 1 }],
    });
    await route.send();
    await route.receiver.received();
    await route.configure({ url: `${route.receiver.url}/mended` });
    await route.receiver.release();
    expect(await route.receiver.received(2)).toMatchObject([{ url: "/hook" }, { url: "/mended" }]);
  });

  test.each(["connection", "destination", "source"])(
    "deleting a %s takes force, cancels what waits and keeps the history",
    async (kind) => {
      const route = await routeWithBacklog();
      const path = `/${kind}s/${route[kind].id}`;
      expect((await call("DELETE", path)).status).toBe(409);
      await api("DELETE", `${path}?force=true`);
      const [event] = await route.events("CANCELLED", 2);
      expect(event).toMatchObject({
        source_id: route.source.id,
        destination_id: route.destination.id,
        ignored_reason: null,
      });
      expect((await get(`/requests/${event.request_id}/trace`)).attempts).toHaveLength(1);
      expect((await call("POST", `/events/${event.id}/retry`)).status).toBe(409);
    },
  );

  test("deleting one connection leaves the destination's others waiting", async () => {
    const route = await routeWithBacklog();
    const other = await connect(route.source, route.destination);
    await route.send({ n: 2 });
    await api("DELETE", `/connections/${route.connection.id}?force=true`);
    await route.events("CANCELLED", 3);
    await route.configure({ rate_limit: null });
    await events({ connection_id: other.id, status: "SUCCESSFUL" });
    expect(numbersOf(await route.receiver.calls())).toEqual([0, 2]);
  });
});
