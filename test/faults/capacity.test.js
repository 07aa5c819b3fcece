import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { createRoute, guardedInstance } from "./support/fixture.js";
import { range, until } from "./support/loopback.js";
import { digestOf } from "./support/receiver.js";

const MIB = 2 ** 20;

test.each([
  ["declared", (body) => body],
  ["streamed", (body) => Readable.from([body])],
])(
  "thirty %s 10 MiB webhooks at once are each stored or refused, within the budget",
  async (_, sendable) => {
    const instance = await guardedInstance();
    const route = await createRoute(instance);
    await instance.faults({ slow: 1, only: "ingress" });
    const bodies = range(30).map((n) => Buffer.alloc(10 * MIB, `${n} `));
    const answers = await Promise.all(
      bodies.map((body) => instance.post(route.source, sendable(body))),
    );

    expect(answers.filter(({ status }) => status !== 200 && status !== 503)).toEqual([]);
    const stored = answers.flatMap(({ id }, n) => (id ? `${id} ${digestOf(bodies[n])}` : []));
    expect(stored.length).toBeGreaterThan(1);
    await route.events("SUCCESSFUL", stored.length);
    expect(
      route.receiver.calls.map(({ requestId, digest }) => `${requestId} ${digest}`).sort(),
    ).toEqual(stored.sort());
    // The guard has the upper limit.
    expect(instance.seen.peakBytes).toBeGreaterThanOrEqual(10 * MIB);
  },
);

test("storage stays flat under steady load, and waiting events keep their bodies", async () => {
  // Between two rounds, so that each expires at a definite tick.
  const instance = await guardedInstance({
    variables: { RETENTION_DAYS: `${2.6 / 86_400}` },
    tickMs: 0,
  });
  const busy = await createRoute(instance, { name: "busy" });
  const held = await createRoute(instance, { name: "held" });
  const retrying = await createRoute(instance, {
    name: "retrying",
    rules: [{ type: "retry", count: 100, interval: 2000 }],
    behave: () => ({ status: 500 }),
  });
  await instance.api("POST", `/connections/${held.connection.id}/pause`);
  const waiting = [{ small: true }, { large: "x".repeat(200_000) }];
  for (const body of waiting) for (const route of [held, retrying]) await route.post(body);

  const rounds = 36;
  const sizes = [];
  for (const round of range(rounds)) {
    const pace = sleep(1000);
    await Promise.all(
      range(50).map((n) => busy.post({ round, text: "x".repeat(n === 0 ? 150_000 : 2000) })),
    );
    await instance.control("tick");
    const [{ meta }] = await instance.batch([["SELECT 1"]]);
    const objects = await instance.control("objects", "");
    sizes.push({
      d1: meta.size_after,
      r2: objects.reduce((sum, { size }) => sum + size, 0),
      object: await instance.control("storedBytes", busy.destination.id),
    });
    await pace;
  }
  // Storage that only grew would be half as large again in the last third as in the second.
  for (const store of ["d1", "r2", "object"]) {
    const peak = (third) =>
      Math.max(
        ...sizes.slice((third * rounds) / 3, ((third + 1) * rounds) / 3).map((size) => size[store]),
      );
    expect(peak(2), store).toBeLessThan(1.2 * peak(1));
  }
  await until("the steady load has arrived", () => busy.received().length === 50 * rounds);

  retrying.receiver.behave = () => ({});
  await instance.api("POST", `/connections/${held.connection.id}/unpause`);
  const digests = waiting.map((body) => digestOf(JSON.stringify(body))).sort();
  for (const { receiver } of [held, retrying]) {
    await until("the waiting events arrive", () => receiver.accepted().length === waiting.length);
    expect(
      receiver
        .accepted()
        .map(({ digest }) => digest)
        .sort(),
    ).toEqual(digests);
  }
}, 120_000);

test("held events whose bodies were archived go out whole", async () => {
  const instance = await guardedInstance({
    variables: { D1_SIZE_LIMIT_BYTES: "4000000" },
    tickMs: 300,
  });
  const route = await createRoute(instance, { behave: () => ({ afterMs: 100 }) });
  // Keeps the database past half of its limit, so that every tick archives what is old enough.
  await instance.sql("CREATE TABLE ballast AS SELECT zeroblob(1e6) UNION ALL SELECT zeroblob(1e6)");
  await instance.api("POST", `/connections/${route.connection.id}/pause`);
  const bodies = range(150).map((n) => ({ n }));
  for (const body of bodies) await Promise.all([route.post(body), sleep(40)]);
  await until(
    "all are archived",
    async () =>
      (
        await instance.sql(
          "SELECT 1 FROM chunks WHERE object_key IS NULL AND owner = ?",
          route.source.id,
        )
      ).length === 0,
  );

  await instance.api("POST", `/connections/${route.connection.id}/unpause`);
  await route.events("SUCCESSFUL", bodies.length);
  const digests = route.receiver.calls.map(({ digest }) => digest);
  expect(digests.sort()).toEqual(bodies.map((body) => digestOf(JSON.stringify(body))).sort());
});

test("beside a long history, deliveries and lists read few rows", async () => {
  const instance = await guardedInstance();
  const route = await createRoute(instance);
  const { source, connection, destination } = route;
  const first = await route.post({});
  const [event] = await route.events("SUCCESSFUL", 1);
  // 40,000 earlier copies of that delivery, counted anew.
  const copies =
    "WITH RECURSIVE n (back) AS (SELECT 1000 UNION ALL SELECT back + 1000 FROM n WHERE back < 40e6)";
  const earlier = (column) => `${column} - 60000000 - back`;
  await instance.batch([
    [
      `${copies} INSERT INTO requests (seq, id, source_id, facet, ingested_at, size, head, body)
      SELECT ${earlier("seq")}, id || back, source_id, facet, ingested_at, size, head, body FROM n, requests`,
    ],
    [
      `${copies} INSERT INTO events (connection_id, seq, facet, request_seq, attempts, stamp)
      SELECT connection_id, ${earlier("seq")}, facet, ${earlier("seq")}, json_array(${earlier("(attempts ->> 0)")}), stamp
      FROM n, events`,
    ],
    [
      `${copies} INSERT INTO attempts (connection_id, facet, seq, event_seq, number, latency, slot, method, url)
      SELECT connection_id, facet, ${earlier("seq")}, ${earlier("event_seq")}, 1, latency, slot, method, url FROM n, attempts`,
    ],
    ["DELETE FROM counts"],
    ["DELETE FROM state WHERE key GLOB 'counted_*'"],
  ]);
  const counted =
    "SELECT ledger FROM counts WHERE grain = 3600 AND owner = '' GROUP BY 1 HAVING sum(n) >= 40000";
  await until("the history is counted", async () => (await instance.sql(counted)).length === 3);

  const ids = await route.postMany(50, 10);
  await until("the new webhooks arrive", () => route.received().length === ids.length + 1);
  const owners = [
    `source_id=${source.id}`,
    `connection_id=${connection.id}`,
    `destination_id=${destination.id}`,
  ];
  const filters = {
    requests: [
      "",
      "dir=asc",
      owners[0],
      "status=rejected",
      "verified=true",
      "is_retry=true",
      "to=now-70s",
    ],
    events: [
      "",
      ...owners,
      "status=FAILED",
      "response_status=500",
      "unresolved=true",
      `request_id=${first}`,
    ],
    attempts: [
      "",
      ...owners,
      "status=FAILED",
      "trigger=MANUAL",
      `event_id=${event.id}`,
      `request_id=${first}`,
    ],
  };
  for (const [subject, queries] of Object.entries(filters)) {
    for (const query of queries) await instance.api("GET", `/${subject}?${query}`);
    await instance.api("GET", `/metrics/${subject}`);
  }
  await instance.api("GET", `/requests/${first}/trace`);
  await instance.api("GET", `/destinations/${destination.id}/status`);
  expect(await instance.count("/requests", { source_id: source.id })).toBe(40_051);
});
