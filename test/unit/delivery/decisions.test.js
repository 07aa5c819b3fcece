// The scheduler's pure functions.
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Roster } from "../../../src/delivery/couriers/roster";
import { restAfter } from "../../../src/delivery/reporter";
import { afterOutcome } from "../../../src/delivery/scheduler/outcome";
import { inTurn, nextJob, nextWake } from "../../../src/delivery/scheduler/turns";
import { SEEDED } from "../rules/support";

const lengths = fc.array(fc.nat(8), { maxLength: 12 });
const listsOf = (sizes) =>
  sizes.map((size, list) => Array.from({ length: size }, (_, n) => [list, n]));

test("taking turns gives every item once, and no list gets two turns ahead", async () => {
  const property = fc.property(lengths, (sizes) => {
    const expected = listsOf(sizes)
      .flat()
      .sort((a, b) => a[1] - b[1] || a[0] - b[0]);
    expect([...inTurn(listsOf(sizes))]).toEqual(expected);
  });
  await fc.assert(property, SEEDED);
});

test("the next job is the first on offer, and there is one if any queue offers one", async () => {
  const property = fc.property(
    fc.array(fc.array(fc.option(fc.nat(), { nil: undefined }))),
    (shares) => {
      expect(nextJob(shares, (queue) => queue)).toBe(
        shares.flat().find((job) => job !== undefined),
      );
    },
  );
  await fc.assert(property, SEEDED);
});

test("no queue can send before the next wake without being overdue", async () => {
  const time = fc.oneof(fc.nat(100), fc.constant(Infinity));
  const property = fc.property(fc.array(time), time, fc.nat(100), (queues, allowedAt, now) => {
    const { isOverdue, at } = nextWake(queues, allowedAt, now);
    const able = (then) => queues.filter((from) => from <= then && allowedAt <= then).length;
    expect(isOverdue).toBe(able(now) > 0);
    expect(able(Math.min(at - 1, 100))).toBe(able(now));
    if (at < Infinity) expect(able(at)).toBeGreaterThan(able(now));
  });
  await fc.assert(property, SEEDED);
});

const failure = (status) => ({ kind: "attempt", status, error: "BAD_RESPONSE", retryAfter: null });
const GIVEN = { attemptSeq: 1, isProbe: false, batchSize: 1, ending: null, now: 1000, random: 0 };

test("a job that keeps failing ends, alone and with all its retries used", async () => {
  const statuses = fc.constantFrom(400, 413, 422, 500);
  const property = fc.property(
    statuses,
    fc.nat(5),
    fc.integer({ min: 1, max: 1000 }),
    (status, count, size) => {
      const retry = { type: "retry", count };
      let verdict = { kind: "retry", job: { attempts: [] } };
      while (verdict.kind === "retry") {
        const batchSize = verdict.job.batchLimit ?? size;
        verdict = afterOutcome(verdict.job, failure(status), { ...GIVEN, retry, batchSize });
        if (verdict.kind === "ended") expect(batchSize).toBe(1);
      }
      expect(verdict.job.attempts).toHaveLength(count + 1 + Math.ceil(Math.log2(size)));
    },
  );
  await fc.assert(property, SEEDED);
});

test("an outage does not halve a batch, and an ending yields only to a final outcome", () => {
  const job = { attempts: [] };
  expect(afterOutcome(job, failure(503), { ...GIVEN, batchSize: 9 }).kind).toBe("ended");
  const closed = { ...GIVEN, retry: { count: 1 }, ending: { status: "CANCELLED" } };
  expect(afterOutcome(job, failure(503), closed).ending).toBe(closed.ending);
  expect(afterOutcome(job, { kind: "unsent" }, closed).ending).toBe(closed.ending);
  expect(afterOutcome(job, { ...failure(200), error: null }, closed).kind).toBe("succeeded");
});

const demand = (waiting, more) => ({ waiting, room: 1000, latencyMs: 500, ...more });

test("a quick receiver needs fewer couriers for a burst, and none beyond its concurrency", () => {
  const ticketsFor = (more) => new Roster(5).recruit(demand(100, more), false, 0).tickets;
  expect([{}, { latencyMs: 100 }, { room: 7 }].map(ticketsFor)).toEqual([20, 4, 2]);
});

test("tickets come first, and stand-ins once they are late", () => {
  const roster = new Roster(5);
  expect(roster.recruit(demand(12), false, 0)).toMatchObject({ tickets: 3, standIns: [] });
  expect(roster.recruit(demand(12), false, 100)).toMatchObject({ tickets: 0, standIns: [] });
  roster.visited({ courierId: "a", turn: 1 }, 5, 200);
  expect(roster.recruit(demand(7), false, 400)).toMatchObject({ tickets: 0, standIns: [0, 1] });
  roster.visited({ courierId: "b", turn: 1, standIn: 0 }, 2, 500);
  expect(roster.recruit(demand(9), false, 600)).toMatchObject({ tickets: 0, standIns: [2] });
  expect(roster.recruit(demand(5), false, 6000)).toMatchObject({ tickets: 1, standIns: [] });
});

test("a slow receiver and a failed Queue get stand-ins at once", () => {
  expect(new Roster(5).recruit(demand(6), true, 0)).toMatchObject({ tickets: 0, standIns: [0, 1] });
  const roster = new Roster(5);
  roster.queueFailed(0);
  expect(roster.recruit(demand(1), false, 1)).toMatchObject({ tickets: 0, standIns: [0] });
});

test("reports follow quickly when quiet, each second under load, and slower when D1 is", () => {
  expect([restAfter(5, 1), restAfter(100, 10), restAfter(900, 1)]).toEqual([100, 1000, 2000]);
});
