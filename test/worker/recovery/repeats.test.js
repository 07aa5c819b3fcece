// A bulk operation's replays and its progress are separate transactions, either of which can fail
// after taking effect.
import { env } from "cloudflare:workers";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { runOperation } from "../../../src/recovery/bulk-run";
import {
  api,
  bulk,
  count,
  get,
  newRoute,
  numbered,
  numbersOf,
  range,
  sendEach,
} from "../../support/gateway";
import { archiveAll, stalledOperation } from "../../support/upkeep";
import { until } from "../../support/waiting";

const TOTAL = 4;

/** A database whose next transactions go as `faults` says, and the rest well. */
const failing = (faults) => ({
  prepare: (text) => env.DB.prepare(text),
  async batch(statements) {
    const fault = faults.shift();
    const results = fault === "before" ? null : await env.DB.batch(statements);
    if (fault) throw new Error("Network connection lost");
    return results;
  },
});

const faultLists = fc.array(fc.constantFrom(null, null, null, "before", "after"), {
  minLength: 12,
  maxLength: 24,
});

test.each([
  ["events", "event_bulk_retry"],
  ["requests", "request_bulk_retry"],
])("%s are replayed and counted once, whichever calls fail", async (subject, type) => {
  const route = await newRoute();
  await sendEach(route.source, numbered(TOTAL));
  await route.events("SUCCESSFUL", TOTAL);
  const filter = { source_id: route.source.id, is_retry: false };
  await fc.assert(
    fc.property(faultLists, async (faults) => {
      const { id } = await stalledOperation(type, filter);
      const bindings = { ...env, DB: failing([...faults]), WORK: { send() {} } };
      const operation = await until(
        async () => {
          await Promise.all(range(2).map(() => runOperation(bindings, id)));
          return get(`/${subject}/bulk_operations/${id}`);
        },
        ({ finished_at, waiting_count }) => finished_at !== null && waiting_count === 0,
      );
      expect(operation).toMatchObject({
        total_count: TOTAL,
        done_count: TOTAL,
        delivered_count: TOTAL,
      });
    }),
    { seed: 15, numRuns: 5 },
  );
  expect(await count("/events", { connection_id: route.connection.id })).toBe(6 * TOTAL);
  expect(await route.receiver.calls()).toHaveLength(6 * TOTAL);
});

/** Runs an operation, and calls `before` with the SQL of each transaction. */
function runWatched(id, before) {
  let texts = [];
  const DB = {
    prepare: (text) => texts.push(text) && env.DB.prepare(text),
    async batch(statements) {
      const own = texts.slice(-statements.length).join();
      texts = [];
      await before(own);
      return env.DB.batch(statements);
    },
  };
  return runOperation({ ...env, DB, WORK: { send() {} } }, id);
}

test("a slow invocation does not replay what a later one counts as failed", async () => {
  const route = await newRoute();
  await route.send();
  await route.event("SUCCESSFUL");
  const own = { connection_id: route.connection.id };
  const { id } = await stalledOperation("event_bulk_retry", own);
  const [isWriting, isCounting] = [Promise.withResolvers(), Promise.withResolvers()];
  const counts = (text) => text.includes("SET done_slices");
  const slow = runWatched(id, async (text) => {
    if (counts(text)) throw new Error("Network connection lost");
    if (!text.includes("SET replay_head")) return;
    isWriting.resolve();
    await isCounting.promise;
  });
  await isWriting.promise;
  await api("PUT", `/connections/${own.connection_id}/disable`);
  await runWatched(id, async (text) => {
    if (!counts(text)) return;
    isCounting.resolve();
    await slow;
  });
  expect(await get(`/events/bulk_operations/${id}`)).toMatchObject({
    status: "COMPLETED",
    done_count: 0,
    failed_count: 1,
  });
  expect(await count("/events", own)).toBe(1);
});

test("health, dismissing, retries and backfills reach archived records", async () => {
  const route = await newRoute({ replies: [{ status: 500, when: "fail" }] });
  const own = { connection_id: route.connection.id };
  const health = async () =>
    (await get("/status")).connections.find((one) => one.connection_id === own.connection_id);
  await route.send({ n: 0 });
  await route.event("SUCCESSFUL");
  await sendEach(
    route.source,
    [1, 2].map((n) => ({ n, fail: true })),
  );
  const [first] = await route.events("FAILED", 2);
  await archiveAll();
  expect(await health()).toMatchObject({ health: "failing", unresolved: 2 });
  await api("POST", `/events/${first.id}/dismiss`);
  await route.receiver.recover();
  expect(await bulk("events", { ...own, unresolved: true })).toMatchObject({ done_count: 1 });
  await route.events("SUCCESSFUL", 2);
  await archiveAll();
  expect(await health()).toMatchObject({ health: "healthy", unresolved: 0 });

  const added = await newRoute({ source: route.source, config: { max_concurrency: 1 } });
  await api("POST", `/connections/${added.connection.id}/backfill`, { from: "now-1h" }, 201);
  expect(numbersOf(await added.receiver.received(3))).toEqual([0, 1, 2]);
});
