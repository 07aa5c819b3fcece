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
  // Storage that only grew would be two thirds larger in the last third than in the second. A peak
  // would say less: one slow round keeps its records for a round longer.
  for (const store of ["d1", "r2", "object"]) {
    const median = (third) =>
      sizes
        .slice((third * rounds) / 3, ((third + 1) * rounds) / 3)
        .map((size) => size[store])
        .sort((a, b) => a - b)[rounds / 6];
    expect(median(2), store).toBeLessThan(1.2 * median(1));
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

const untilArchived = (instance, { id }) =>
  until(`the records of ${id} are archived`, async () => {
    const query = "SELECT 1 FROM chunks WHERE object_key IS NULL AND owner = ?";
    return (await instance.sql(query, id)).length === 0;
  });

test("held events whose bodies were archived go out whole", async () => {
  const instance = await guardedInstance({ isHalfFull: true, tickMs: 300 });
  const route = await createRoute(instance, { behave: () => ({ afterMs: 100 }) });
  await instance.api("POST", `/connections/${route.connection.id}/pause`);
  const bodies = range(150).map((n) => ({ n }));
  for (const body of bodies) await Promise.all([route.post(body), sleep(40)]);
  await untilArchived(instance, route.source);

  await instance.api("POST", `/connections/${route.connection.id}/unpause`);
  await route.events("SUCCESSFUL", bodies.length);
  const digests = route.receiver.calls.map(({ digest }) => digest);
  expect(digests.sort()).toEqual(bodies.map((body) => digestOf(JSON.stringify(body))).sort());
});

test("beside a long history, deliveries and lists read few rows", async () => {
  const instance = await guardedInstance({ isHalfFull: true });
  const route = await createRoute(instance);
  const { source, connection, destination } = route;
  const first = await route.post({});
  const [event] = await route.events("SUCCESSFUL", 1);
  for (const owner of [source, connection]) await untilArchived(instance, owner);
  // The catalogue of two weeks: a copy of that webhook's chunks in each of 20,000 earlier minutes.
  const earlier = (column) => `${column} - back * 60000000`;
  await instance.sql(`WITH RECURSIVE n (back) AS
      (SELECT 5 UNION ALL SELECT back + 1 FROM n LIMIT 20000)
    INSERT INTO chunks (collection, owner, first_key, last_key, first_seq, last_seq, version, count,
      bytes, updated_at, object_key, summary)
    SELECT collection, owner, ${["first_key", "last_key", "first_seq", "last_seq"].map(earlier)},
      version, count, bytes, updated_at, object_key,
      replace(summary, first_seq / 60000000, first_seq / 60000000 - back)
    FROM n, chunks WHERE object_key IS NOT NULL`);

  const ids = await route.postMany(50, 10);
  await until("the new webhooks arrive", () => route.received().length === ids.length + 1);
  const owners = [
    `source_id=${source.id}`,
    `connection_id=${connection.id}`,
    `destination_id=${destination.id}`,
  ];
  const filters = {
    requests: ["", owners[0], "status=rejected", "verified=true", "is_retry=true"],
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
    // The copies hold no records of their own, so a page must not reach them.
    for (const query of queries) await instance.api("GET", `/${subject}?${query}&limit=20`);
    await instance.api("GET", `/metrics/${subject}`);
  }
  await instance.api("GET", `/requests/${first}/trace`);
  await instance.api("GET", `/destinations/${destination.id}/status`);
  const { models } = await instance.api("GET", `/requests?${owners[0]}&limit=50`);
  expect(models.map(({ id }) => id).sort()).toEqual(ids.sort());
});
