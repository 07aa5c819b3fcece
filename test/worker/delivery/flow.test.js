// Limits, order and fairness.
import { describe, expect, test } from "vitest";
import {
  api,
  bulk,
  connect,
  events,
  newRoute,
  newSource,
  numbered,
  numbersOf,
  range,
  restart,
  send,
  sendAtOnce,
  sendEach,
  triggersOf,
} from "../../support/gateway";
import { QUIET_MS, sleep, until } from "../../support/waiting";

const perHour = (rate_limit) => ({ rate_limit, rate_limit_period: "hour" });

describe.concurrent("the rate limit", () => {
  test("lets a burst go, and the rest waits as SCHEDULED without attempts", async () => {
    const route = await newRoute({ config: perHour(5) });
    await sendEach(route.source, numbered(8));
    await route.events("SUCCESSFUL", 5);
    expect((await route.events("SCHEDULED", 3)).map(({ attempts }) => attempts)).toEqual([0, 0, 0]);
    expect(numbersOf(await route.receiver.calls()).sort()).toEqual(range(5));
  });

  test("no span of one period holds more sends than the limit, retries included", async () => {
    const rules = [{ type: "retry", count: 8, interval: 10 }];
    const route = await newRoute({
      config: { rate_limit: 10 },
      rules,
      replies: [{ status: 500, times: 8 }],
    });
    await sendAtOnce(route.source, numbered(27));
    await until(route.attempts, (attempts) => attempts.length === 35);
    const times = (await route.attempts()).map(({ created_at }) => Date.parse(created_at));
    for (const n of range(times.length - 10))
      expect(times[n + 10] - times[n]).toBeGreaterThanOrEqual(1000);
  });

  test("is shared by a destination's connections", async () => {
    const route = await newRoute({ config: perHour(3) });
    await connect(route.source, route.destination);
    await sendEach(route.source, numbered(3));
    await events({ destination_id: route.destination.id, status: "SCHEDULED" }, 3);
    expect(await route.receiver.received(3)).toHaveLength(3);
  });

  test("applies to the backlog as soon as it is raised or removed", async () => {
    const route = await newRoute({ config: perHour(1) });
    await sendEach(route.source, numbered(6));
    await route.events("SCHEDULED", 5);
    await route.configure({ rate_limit: 3 });
    await route.events("SUCCESSFUL", 3);
    await route.events("SCHEDULED", 3);
    await route.configure({ rate_limit: null });
    await route.events("SUCCESSFUL", 6);
  });

  test("a restart neither refills the bucket nor loses the backlog", async () => {
    const route = await newRoute({ config: perHour(2) });
    await sendEach(route.source, numbered(4));
    await route.events("SUCCESSFUL", 2);
    await restart(route);
    await route.send({ n: 4 });
    await route.events("SCHEDULED", 3);
    expect((await route.status()).tokens_left).toBe(0);
    await route.configure({ rate_limit: null });
    await route.events("SUCCESSFUL", 5);
    expect(numbersOf(await route.receiver.calls()).sort()).toEqual(range(5));
  });
});

// One after another: a courier whose sends are held occupies the local Queue.
describe("concurrency", () => {
  test.each([1, 3, 7])("a limit of %i is reached and not passed", async (max_concurrency) => {
    const route = await newRoute({ config: { max_concurrency }, replies: [{ hold: true }] });
    await sendAtOnce(route.source, numbered(20));
    await route.receiver.received(max_concurrency);
    await sleep(QUIET_MS);
    expect((await route.status()).in_flight).toBe(max_concurrency);
    await route.receiver.script({ delay: 5 });
    await route.receiver.release();
    await route.events("SUCCESSFUL", 20);
    expect(await route.receiver.load()).toEqual({ count: 20, open: 0, peak: max_concurrency });
  });

  test("a receiver that hangs holds up neither acceptance nor another destination", async () => {
    const stuck = await newRoute({ config: { timeout: 90_000 }, replies: [{ hold: true }] });
    const healthy = await newRoute({ source: stuck.source });
    await sendAtOnce(stuck.source, numbered(40));
    await healthy.events("SUCCESSFUL", 40);
    expect((await stuck.receiver.calls()).filter(({ endedAt }) => endedAt !== null)).toEqual([]);
    await stuck.receiver.recover();
    await stuck.events("SUCCESSFUL", 40);
  });
});

describe.concurrent("the order rule", () => {
  const byKey = { type: "order", key_fields: ["body.key"] };

  test("without fields, a connection sends one at a time, through retries", async () => {
    const rules = [{ type: "order" }, { type: "retry", count: 3, interval: 50 }];
    const route = await newRoute({
      rules,
      replies: [{ when: '"n":2', status: 500, times: 2 }, { delay: 10 }],
    });
    await sendEach(route.source, numbered(6));
    expect(numbersOf(await route.receiver.received(8))).toEqual([0, 1, 2, 2, 2, 3, 4, 5]);
    expect((await route.receiver.load()).peak).toBe(1);
  });

  test("a key that is retrying holds back only itself, until it is cancelled", async () => {
    const rules = [byKey, { type: "retry", count: 1, interval: 3_600_000 }];
    const route = await newRoute({
      rules,
      replies: [
        { when: "stuck", status: 500, times: 1 },
        { hold: true, times: 2 },
      ],
    });
    await sendEach(
      route.source,
      ["stuck", "a", "stuck", "b", "a", "stuck"].map((key, n) => ({ n, key })),
    );
    expect(numbersOf(await route.receiver.received(3)).sort()).toEqual([0, 1, 3]);
    await route.receiver.release();
    await route.events("SUCCESSFUL", 3);
    const [blocker] = await route.events("QUEUED,SCHEDULED", 3);
    await api("POST", `/events/${blocker.id}/cancel`);
    expect(numbersOf(await route.receiver.received(6)).slice(3)).toEqual([4, 2, 5]);
  });

  test("an event that fails for good lets the next one go", async () => {
    const route = await newRoute({ rules: [byKey], replies: [{ status: 500, times: 1 }] });
    await sendEach(route.source, numbered(3, { key: 1 }));
    expect(numbersOf(await route.receiver.received(3))).toEqual(range(3));
  });

  test("holds through a pause, a rate limit, failures and a restart", async () => {
    const rules = [byKey, { type: "retry", count: 20, interval: 20 }];
    const route = await newRoute({
      rules,
      config: { rate_limit: 20 },
      replies: [{ status: 500, times: 7 }, { delay: 5 }],
    });
    const bodies = range(36).map((n) => ({ n, key: n % 3 }));
    await sendEach(route.source, bodies.slice(0, 12));
    await route.turn("pause");
    await sendEach(route.source, bodies.slice(12, 24));
    await until(route.status, ({ in_flight, held }) => in_flight === 0 && held >= 12);
    await restart(route);
    await route.turn("unpause");
    await sendEach(route.source, bodies.slice(24));
    await route.events("SUCCESSFUL", 36);
    const numbers = numbersOf(await route.receiver.calls());
    expect(numbers).toHaveLength(43);
    for (const key of range(3)) {
      const own = numbers.filter((n) => n % 3 === key);
      expect(own).toEqual(own.toSorted((a, b) => a - b));
    }
  });
});

describe("fairness", () => {
  /** With one send open, answers one at a time and returns the next `count` calls. */
  async function nextCalls({ receiver }, count) {
    const start = (await receiver.load()).count;
    for (const n of range(count)) {
      await receiver.release(1);
      await receiver.received(start + n + 1);
    }
    const calls = (await receiver.calls()).slice(start);
    await receiver.recover();
    return calls;
  }

  test("connections that share a destination take turns", async () => {
    const route = await newRoute({ config: { max_concurrency: 1 }, replies: [{ hold: true }] });
    const quiet = await newSource();
    await connect(quiet, route.destination);
    await sendAtOnce(route.source, Array(60).fill("busy"));
    await route.receiver.received();
    await sendEach(quiet, Array(3).fill("quiet"));
    await until(route.status, ({ backlog }) => backlog === 63);
    expect((await nextCalls(route, 7)).filter(({ text }) => text === "quiet")).toHaveLength(3);
  });

  test("live traffic takes turns with a bulk replay", async () => {
    const route = await newRoute({ config: { max_concurrency: 1 }, replies: [{ status: 500 }] });
    await sendAtOnce(route.source, numbered(40));
    await route.events("FAILED", 40);
    await route.receiver.script({ hold: true });
    await bulk("events", { connection_id: route.connection.id });
    await route.receiver.received(41);
    await send(route.source, "live");
    await until(route.status, ({ backlog }) => backlog === 41);
    expect(triggersOf(await nextCalls(route, 3)).sort()).toEqual([
      "BULK_RETRY",
      "BULK_RETRY",
      "INITIAL",
    ]);
  });
});
