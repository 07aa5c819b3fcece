// Retention, the size guard and erasure. Each acts on the whole instance, so the tests run one
// after another.
import { env } from "cloudflare:workers";
import { describe, expect, test } from "vitest";
import {
  api,
  bulk,
  call,
  count,
  get,
  list,
  newRoute,
  numbered,
  post,
  range,
  retryEvent,
  retryRequest,
  sendAtOnce,
  sendEach,
  transformRule,
  WITHOUT_INGEST,
} from "../../support/gateway";
import { objectKeys, placesHolding } from "../../support/storage";
import { archiveAll, stalledBulkRetry, tick, tickUntil } from "../../support/upkeep";
import { QUIET_MS, sleep, until } from "../../support/waiting";

const NO_RETENTION = { RETENTION_DAYS: "0.000001" };
const NO_ROOM = { D1_SIZE_LIMIT_BYTES: "1" };
const large = (text) => text + " ".repeat(200_000);
const databaseSize = async () => (await env.DB.prepare("SELECT 1").run()).meta.size_after;
const bodyOf = async (id) => (await call("GET", `/requests/${id}/raw_body`)).text;
const exists = async (id) => (await call("GET", `/requests/${id}`)).status === 200;

describe("retention", () => {
  test("removes finished records and bodies, and keeps what a waiting event needs", async () => {
    const done = await newRoute({
      rules: [await transformRule("request.body += '!'")],
      replies: [{ status: 500, times: 1 }],
    });
    const held = await newRoute();
    await newRoute({ source: held.source });
    await held.turn("pause");
    const kept = await sendEach(held.source, ["held", large("held")]);
    const [first] = await sendEach(done.source, ["expired-body", large("expired-body")]);
    await post(done.source, "expired-body", { method: "OPTIONS" });
    await retryEvent(await done.event("FAILED"));
    await retryRequest(first);
    await Promise.all([done.events("SUCCESSFUL", 3), held.events("HOLD", 2)]);
    await archiveAll();
    expect(await count("/requests")).toBe(6);

    await tickUntil(
      () => count("/requests"),
      (total) => total === 2,
      NO_RETENTION,
    );
    expect(await placesHolding("expired-body")).toEqual([]);
    for (const subject of ["requests", "events", "attempts"]) {
      expect((await get(`/metrics/${subject}`, { source_id: done.source.id })).totals.count).toBe(
        0,
      );
    }
    expect(await Promise.all(kept.map(bodyOf))).toEqual(["held", large("held")]);
    await held.turn("unpause");
    await held.events("SUCCESSFUL", 2);
    expect((await held.receiver.texts()).sort()).toEqual(["held", large("held")]);

    await tickUntil(
      () => count("/requests"),
      (total) => total === 0,
      NO_RETENTION,
    );
    expect([await list("/events"), await list("/attempts"), await objectKeys("bodies/")]).toEqual([
      [],
      [],
      [],
    ]);
    await held.send("afterwards");
    await held.event("SUCCESSFUL");
  });

  test("takes a waiting event's archived neighbours, and leaves no totals behind", async () => {
    const route = await newRoute({
      rules: [{ type: "retry", count: 1, interval: 3_600_000 }],
      replies: [{ when: "waits", status: 500 }],
    });
    const [, kept] = await sendEach(route.source, ["neighbour-1", "waits", "neighbour-2"]);
    await route.events("SUCCESSFUL", 2);
    await until(route.attempts, ({ length }) => length === 3);
    await archiveAll();
    await tickUntil(
      () => placesHolding("neighbour-"),
      ({ length }) => length === 0,
      NO_RETENTION,
    );
    expect(await bodyOf(kept)).toBe("waits");
    await api("POST", `/events/${(await route.event("SCHEDULED")).id}/cancel`);
    await tickUntil(
      () => objectKeys("archive/"),
      ({ length }) => length === 0,
      NO_RETENTION,
    );
    expect((await env.DB.prepare("SELECT * FROM totals").all()).results).toEqual([]);
  });

  test("keeps a request that a connection has yet to see", async () => {
    const route = await newRoute();
    const CONNECTIONS = { getByName: () => ({ wake: async () => {}, refresh: async () => {} }) };
    await route.send("first");
    await route.event("SUCCESSFUL");
    await sleep(QUIET_MS);
    const id = await route.send("unrouted", { bindings: { ...WITHOUT_INGEST, CONNECTIONS } });
    await sleep(QUIET_MS);
    await tick({ ...NO_RETENTION, CONNECTIONS });
    expect(await exists(id)).toBe(true);
    await tickUntil(route.receiver.texts, (texts) => texts.includes("unrouted"));
  });

  test("keeps what a bulk operation has yet to replay", async () => {
    const route = await newRoute({ replies: [{ status: 500, times: 1 }] });
    const id = await route.send("wanted");
    await route.event("FAILED");
    const operation = await stalledBulkRetry({ connection_id: route.connection.id });
    await sleep(QUIET_MS);
    await tick(NO_RETENTION);
    expect(await exists(id)).toBe(true);
    await api("POST", `/events/bulk_operations/${operation.id}/cancel`);
    await tickUntil(
      () => exists(id),
      (found) => !found,
      NO_RETENTION,
    );
  });

  test("holds the database's size under steady load", async () => {
    const route = await newRoute();
    const sizes = [];
    for (const round of range(3)) {
      await sendAtOnce(route.source, numbered(60, { round, padding: "x".repeat(10_000) }));
      await route.events("SUCCESSFUL", 60);
      await tickUntil(
        () => count("/requests"),
        (total) => total === 0,
        NO_RETENTION,
      );
      sizes.push(await databaseSize());
    }
    expect(sizes[2] - sizes[0]).toBeLessThan(60_000);
  });
});

describe("erasing", () => {
  test("removes a request, its replays and all that came of them, everywhere", async () => {
    const rules = [
      { type: "deduplicate", window: 3_600_000, include_fields: ["body.who"] },
      { type: "order", key_fields: ["body.who"] },
    ];
    const echoing = await newRoute({
      rules: [
        ...rules,
        await transformRule("console.log(request.body.who); request.body.seen = true"),
      ],
      replies: [{ when: "erase-me", body: "hello erase-me" }],
    });
    const waiting = await newRoute({
      source: echoing.source,
      rules: [...rules, { type: "delay", delay: 3_600_000 }],
    });
    const id = await echoing.send(
      { who: "erase-me", padding: large("") },
      { path: "/erase-me", headers: { "x-who": "erase-me" } },
    );
    const other = await echoing.send({ who: "another" });
    const [event] = await echoing.events("SUCCESSFUL", 2);
    await retryEvent(event);
    const replay = await retryRequest(id);
    await Promise.all([echoing.events("SUCCESSFUL", 4), waiting.events("SCHEDULED,QUEUED", 3)]);
    expect(await placesHolding("erase-me")).toEqual(
      expect.arrayContaining(["D1 chunks", "R2 bodies"]),
    );

    expect(await api("DELETE", `/requests/${id}`)).toEqual({ id, deleted: true });
    expect(await placesHolding("erase-me")).toEqual([]);
    expect(await placesHolding(id)).toEqual(["D1 audit", "D1 erasures"]);
    await env.DB.prepare("UPDATE erasures SET created_at = 0").run();
    await tick();
    expect(await placesHolding(id)).toEqual(["D1 audit"]);
    expect(await Promise.all([id, replay, other].map(exists))).toEqual([false, false, true]);
    expect(await list("/events", { source_id: echoing.source.id })).toMatchObject([
      { request_id: other },
      { request_id: other },
    ]);
    expect((await waiting.status()).backlog).toBe(1);
    await echoing.send({ who: "erase-me" });
    await echoing.events("SUCCESSFUL", 2);
  });

  test("an attempt in flight is neither recorded nor retried", async () => {
    const route = await newRoute({
      rules: [{ type: "retry", count: 5, interval: 10 }],
      replies: [{ hold: true, status: 500, body: "about in-flight-text" }],
    });
    const id = await route.send("in-flight-text");
    await route.receiver.received();
    await api("DELETE", `/requests/${id}`);
    await route.receiver.recover();
    await until(route.status, ({ in_flight }) => in_flight === 0);
    await route.send("next");
    await route.event("SUCCESSFUL");
    await sleep(QUIET_MS);
    expect(await route.receiver.texts()).toEqual(["in-flight-text", "next"]);
    expect(await placesHolding("in-flight-text")).toEqual([]);
  });

  test("in bulk, by a search", async () => {
    const route = await newRoute();
    await route.turn("pause");
    await sendEach(route.source, ["of customer-7", "of someone else", large("of customer-7")]);
    const operation = await bulk("requests", {
      type: "request_bulk_erase",
      filter: { source_id: route.source.id, q: "customer-7" },
    });
    expect(operation).toMatchObject({ status: "COMPLETED", total_count: 2, done_count: 2 });
    await route.turn("unpause");
    await route.event("SUCCESSFUL");
    expect(await route.receiver.texts()).toEqual(["of someone else"]);
    expect(await placesHolding("of customer-7")).toEqual([]);
  });
});

describe("as D1 fills", () => {
  test("records move to R2, where they can be read, found, sent, replayed and erased", async () => {
    const route = await newRoute();
    await route.turn("pause");
    const bodies = range(30).map((n) => `archived-${n}-é😀\n${"x".repeat(20_000)}`);
    const ids = await sendEach(route.source, bodies);
    const binary = await route.send(Buffer.from([255, 0]));
    const last = await route.send("archived-last");
    await route.events("HOLD", 32);
    const [before, objects] = [await databaseSize(), await objectKeys("archive/")];
    await archiveAll();
    expect(before - (await databaseSize())).toBeGreaterThan(500_000);
    expect(
      (await objectKeys("archive/requests/")).filter(
        (key) => !objects.includes(key) && key.includes(route.source.id),
      ).length,
    ).toBeLessThan(5);

    expect(await Promise.all(ids.map(bodyOf))).toEqual(bodies);
    expect([...(await call("GET", `/requests/${binary}/raw_body`)).bytes]).toEqual([255, 0]);
    expect(await list("/requests", { q: "archived-17-" })).toMatchObject([{ id: ids[17] }]);
    await api("DELETE", `/requests/${ids[3]}`);
    expect(await placesHolding("archived-3-")).toEqual([]);
    await route.turn("unpause");
    await retryRequest(last);
    const texts = (await route.receiver.received(32)).map(({ text }) => text);
    expect(texts).toEqual(expect.arrayContaining(bodies.toSpliced(3, 1)));
    expect(texts.filter((text) => text === "archived-last")).toHaveLength(2);
  });

  test("an alert opens at 70% of the limit, and resolves when there is room", async () => {
    const statusAt = async (share) => {
      await tick({ D1_SIZE_LIMIT_BYTES: `${Math.round((await databaseSize()) / share)}` });
      return (await list("/alerts", { type: "storage" })).map(({ status }) => status);
    };
    expect([await statusAt(0.65), await statusAt(0.72), await statusAt(0.3)]).toEqual([
      [],
      ["open"],
      ["resolved"],
    ]);
  });

  test("a failure in the archive can be retried, and its delivery shows the result", async () => {
    const route = await newRoute({ replies: [{ status: 500, times: 1 }] });
    const id = await route.send("failed-body");
    const failed = await route.event("FAILED");
    await archiveAll();
    expect(await placesHolding("failed-body")).toEqual(["R2 archive"]);
    await retryEvent(failed);
    await route.event("SUCCESSFUL");
    expect((await get(`/requests/${id}/trace`)).events).toMatchObject([
      { id: failed.id, unresolved: false, recovered: true },
      { retry_parent_event_id: failed.id, data: { body: "failed-body" } },
    ]);
  });

  test("many rejected requests with long queries are archived like any others", async () => {
    const route = await newRoute();
    const refused = { method: "OPTIONS", path: `/?q=${"x".repeat(3000)}`, bindings: {} };
    for (const _ of range(12))
      await Promise.all(range(100).map(() => post(route.source, undefined, refused)));
    await archiveAll();
    expect(await count("/requests", { source_id: route.source.id, status: "rejected" })).toBe(1200);
  });

  test("last of all ingress spools, and drops nothing", async () => {
    const route = await newRoute({ rules: [{ type: "order" }] });
    const bodies = range(5).map((n) => `spooled-${n}`);
    for (const body of bodies)
      await route.send(body, { bindings: { ...WITHOUT_INGEST, ...NO_ROOM } });
    await tick(NO_ROOM);
    expect(await objectKeys("spool/")).toHaveLength(4);
    await tick();
    expect((await route.receiver.received(5)).map(({ text }) => text)).toEqual(bodies);
    expect(await objectKeys("spool/")).toEqual([]);
  });
});
