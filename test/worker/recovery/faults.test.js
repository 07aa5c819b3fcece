import { env } from "cloudflare:workers";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { resumeStalledOperation } from "../../../src/recovery/bulk-run";
import {
  api,
  bulk,
  call,
  count,
  get,
  list,
  newRoute,
  newSource,
  numbered,
  ORIGIN,
  post,
  range,
  request,
  send,
  sendEach,
} from "../../support/gateway";
import { keyedSource } from "../../support/signatures";
import { placesHolding } from "../../support/storage";
import { stalledOperation, tick, tickUntil } from "../../support/upkeep";
import { sleep, until } from "../../support/waiting";

const holds = async () => (await get("/status")).retention.held_by;
const alertAbout = ({ id }) =>
  tickUntil(async () =>
    (await list("/alerts", { type: "bulk_failed" })).find(({ message }) => message.includes(id)),
  );

describe("a bulk operation", () => {
  /** Upkeep's tries, without the waits between them. */
  const pushOn = (subject, { id }, bindings) =>
    until(
      async () => {
        await env.DB.prepare("UPDATE bulk_operations SET advanced_at = 0").run();
        await resumeStalledOperation({ ...env, WORK: { send() {} }, ...bindings });
        return get(`/${subject}/bulk_operations/${id}`);
      },
      ({ finished_at }) => finished_at !== null,
    );

  /** Rejected requests whose bodies are in R2, which a retry has to read. */
  async function rejected(total) {
    const route = await newRoute({ source: keyedSource("mistyped-key") });
    for (const body of numbered(total, { pad: "x".repeat(140_000) }))
      await post(route.source, body, { headers: { "x-key": "the-right-key" } });
    await api("PATCH", `/sources/${route.source.id}`, keyedSource("the-right-key"));
    const filter = { source_id: route.source.id, status: "rejected" };
    const ids = (await list("/requests", filter)).map(({ id }) => id);
    return { route, ids, operation: await stalledOperation("request_bulk_retry", filter) };
  }

  const bucketFailingFor = (ids) => ({
    BUCKET: {
      get: (key) =>
        ids.some((id) => key.includes(id))
          ? Promise.reject(new Error("R2 broke"))
          : env.BUCKET.get(key),
      put: (...args) => env.BUCKET.put(...args),
    },
  });

  test("takes any time that a list takes", async () => {
    const filter = { status: "FAILED", from: "now-999999d", to: "9999-12-31T23:59-12:00" };
    expect(await bulk("events", filter)).toMatchObject({ status: "COMPLETED" });
  });

  test("names an item that fails alone, does the others once, and raises an alert", async () => {
    const { route, ids, operation } = await rejected(4);
    expect(await pushOn("requests", operation, bucketFailingFor([ids[1]]))).toMatchObject({
      status: "COMPLETED",
      done_count: 3,
      failed_count: 1,
      failed_items: [{ id: ids[1], message: "Error: R2 broke" }],
    });
    await route.events("SUCCESSFUL", 3);
    expect((await alertAbout(operation)).message).toContain("R2 broke");
  });

  test("fails with its cause when nothing works, and lets retention go on", async () => {
    const { ids, operation } = await rejected(5);
    expect(await holds()).toMatchObject([{ reason: "bulk_operation", id: operation.id }]);
    expect(await pushOn("requests", operation, bucketFailingFor(ids))).toMatchObject({
      status: "FAILED",
      done_count: 0,
      failure_message: "Error: R2 broke",
    });
    expect(await holds()).toEqual([]);
    await alertAbout(operation);
  });

  test("that was stored with an unreadable filter fails at once", async () => {
    const operation = await stalledOperation("event_bulk_retry", { status: "FAILED" });
    await env.DB.prepare("UPDATE bulk_operations SET status = 'PLANNED', filter = ? WHERE id = ?")
      .bind('{"from":"-000711-01-01T00:00:00.000Z"}', operation.id)
      .run();
    expect(await pushOn("events", operation)).toMatchObject({
      status: "FAILED",
      failure_message: expect.stringContaining("is not a time"),
    });
  });

  test("holds retention for a day at most", async () => {
    const { id } = await stalledOperation("event_bulk_retry", { status: "FAILED" });
    await env.DB.prepare("UPDATE bulk_operations SET created_at = created_at - 86400001").run();
    expect(await holds()).toEqual([]);
    await api("POST", `/events/bulk_operations/${id}/cancel`);
  });
});

describe("an erasure", () => {
  test("that races a retry leaves no copy", async () => {
    const route = await newRoute();
    for (const round of range(12)) {
      const id = await route.send({ email: "racing@example.com" });
      const retry = sleep(round * 4).then(() => call("POST", `/requests/${id}/retry`));
      await Promise.all([api("DELETE", `/requests/${id}`), retry]);
      expect([202, 404, 409]).toContain((await retry).status);
    }
    await tick();
    expect(await count("/requests", { source_id: route.source.id })).toBe(0);
    expect(await count("/events", { source_id: route.source.id })).toBe(0);
    expect(await placesHolding("racing@")).toEqual([]);
  });

  test("finds encoded text, and keeps it in no operation or backup", async () => {
    const source = await newSource();
    const headers = { "content-type": "application/x-www-form-urlencoded" };
    await send(source, "email=anna%40example.com", { headers });
    await send(source, '{"email":"anna\\u0040example.com"}');
    await send(source, "{}", { path: "?email=anna%40example.com" });
    const filter = { q: "anna@example.com" };
    await bulk("events", filter);
    const erasure = await bulk("requests", { type: "request_bulk_erase", filter });
    expect(erasure).toMatchObject({ done_count: 3, filter: { q: "[erased]" } });
    expect(await placesHolding("anna")).toEqual([]);

    await env.DB.prepare("UPDATE bulk_operations SET filter = ? WHERE id = ?")
      .bind(JSON.stringify(filter), erasure.id)
      .run();
    expect((await call("GET", "/backup/tables/bulk_operations")).text).not.toContain("anna");
  });
});

test("a list leaves out bodies that are large once inflated", async () => {
  const source = await newSource();
  const headers = { "content-encoding": "gzip" };
  for (const length of [10, 1_000_000])
    await send(source, gzipSync(JSON.stringify("x".repeat(length))), { headers });
  const [small, large] = await list("/requests", { source_id: source.id, include: "data" });
  expect(small.data).toMatchObject({ body: "x".repeat(10), body_omitted: false });
  expect(large.data).toMatchObject({ body: null, body_omitted: true });
  expect((await get(`/requests/${large.id}`)).data.body).toHaveLength(1_000_000);
});

describe("filters", () => {
  test("take names, also of what is deleted", async () => {
    const route = await newRoute({ replies: [{ status: 500, times: 1 }] });
    await route.send();
    await route.event("FAILED");
    const { source, destination, connection } = route;
    const names = {
      source_id: source.name,
      destination_id: destination.name,
      webhook_id: connection.name,
    };
    expect(await count("/events", names)).toBe(1);
    expect(await list("/attempts", names)).toHaveLength(1);
    expect((await get("/metrics/events", names)).totals.failed_count).toBe(1);
    expect(await bulk("events", { ...names, status: "FAILED" })).toMatchObject({
      done_count: 1,
      filter: { destination_id: [destination.id] },
    });
    await route.event("SUCCESSFUL");
    await api("DELETE", `/connections/${connection.id}`);
    expect(await count("/events", { connection_id: connection.name })).toBe(2);
  });

  test.each([
    "/requests?source_id=nobody",
    "/events/count?destination_id=des_000000000000",
    "/attempts?connection_id=nobody",
    "/metrics/requests?source_id=nobody",
    "/events?request_id=12345",
    "/requests?q=one&search_term=another",
  ])("%s is a 400", (path) => api("GET", path, undefined, 400));

  test("a replay goes only to connections that can take it", async () => {
    const [route, other] = [await newRoute(), await newRoute()];
    const [id] = await Promise.all([route.send(), other.send()]);
    const connection_ids = [route.connection.name];
    expect(await bulk("requests", { from: "now-1h", connection_ids })).toMatchObject({
      total_count: 1,
    });
    await api(
      "POST",
      "/requests/bulk_operations",
      { source_id: other.source.id, connection_ids },
      400,
    );
    await route.turn("disable");
    await api("POST", `/requests/${id}/retry`, { connection_ids }, 400);
  });
});

describe("an Idempotency-Key", () => {
  async function keyed(key, path, body = {}, bindings = {}) {
    const headers = { authorization: `Bearer ${env.FASTHOOK_API_KEY}`, "idempotency-key": key };
    const init = { method: "POST", headers, body: JSON.stringify(body) };
    const response = await request(`${ORIGIN}/v1${path}`, init, bindings);
    return { status: response.status, ...{ body: await response.json() } };
  }

  const CALLS = {
    event: (event) => [`/events/${event.id}/retry`, {}],
    request: (event) => [`/requests/${event.request_id}/retry`, {}],
    bulk: (event) => ["/events/bulk_operations", { request_id: event.request_id }],
  };

  async function delivered(kind) {
    const route = await newRoute();
    await route.send();
    return { route, made: CALLS[kind](await route.event("SUCCESSFUL")), key: crypto.randomUUID() };
  }

  test.each(Object.keys(CALLS))(
    "makes one %s retry of concurrent and later calls",
    async (kind) => {
      const { route, made, key } = await delivered(kind);
      const answers = await Promise.all(range(3).map(() => keyed(key, ...made)));
      const later = await keyed(key, ...made);
      expect(later.status).toBe(kind === "bulk" ? 201 : 202);
      expect(answers).toContainEqual(later);
      const idOf = ({ body }) => body.id ?? body.replay_event_id ?? body.replay_request_id;
      expect(answers.map(idOf)).toEqual(Array(3).fill(idOf(later)));
      await route.events("SUCCESSFUL", 2);
      expect(await count("/events", { connection_id: route.connection.id })).toBe(2);
      expect((await keyed(key, "/events/bulk_operations", { q: "x" })).body.error).toBe(
        "idempotency_key_reused",
      );
    },
  );

  test.each(["event", "request"])(
    "answers a %s retry whose commit seemed to fail",
    async (kind) => {
      const { route, made, key } = await delivered(kind);
      let isSpending = false;
      const DB = {
        prepare(text) {
          isSpending ||= text.includes("INSERT INTO idempotency_keys");
          return env.DB.prepare(text);
        },
        async batch(statements) {
          const results = await env.DB.batch(statements);
          if (isSpending) throw new Error("Network connection lost");
          return results;
        },
      };
      const answer = await keyed(key, ...made, { DB });
      expect([isSpending, answer.status]).toEqual([true, 202]);
      expect(await keyed(key, ...made)).toEqual(answer);
      await tickUntil(async () => (await route.receiver.calls()).length === 2);
      await route.events("SUCCESSFUL", 2);
      expect(await count("/events", { connection_id: route.connection.id })).toBe(2);
    },
  );

  test("is not used up by a refusal", async () => {
    const { route, made, key } = await delivered("event");
    await route.turn("pause");
    expect((await keyed(key, ...made)).status).toBe(409);
    await route.turn("unpause");
    expect((await keyed(key, ...made)).status).toBe(202);
  });
});

test("health follows the last attempt and what is unresolved", async () => {
  const route = await newRoute({ replies: [{ status: 500, times: 1 }] });
  const own = async () => {
    const { connections, destinations } = await get("/status");
    return [
      connections.find(({ connection_id }) => connection_id === route.connection.id),
      destinations.find(({ destination_id }) => destination_id === route.destination.id),
    ];
  };
  const both = (fields) => [fields, fields];
  expect(await own()).toMatchObject(both({ health: "healthy" }));
  await route.send();
  const failed = await route.event("FAILED");
  expect(await own()).toMatchObject(both({ health: "failing", unresolved: 1 }));
  await route.send();
  await route.event("SUCCESSFUL");
  expect(await own()).toMatchObject(both({ health: "has_failures", unresolved: 1 }));
  await api("POST", `/events/${failed.id}/retry`, {}, 202);
  await route.events("SUCCESSFUL", 2);
  expect(await own()).toMatchObject(both({ health: "healthy", unresolved: 0 }));
  await route.turn("pause");
  await sendEach(route.source, numbered(2));
  await route.events("HOLD", 2);
  expect(await own()).toMatchObject([
    { health: "paused", backlog: 2, held: 2 },
    { health: "paused", live: { backlog: 2 } },
  ]);
});
