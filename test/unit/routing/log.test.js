import * as fc from "fast-check";
import { expect, test } from "vitest";
import { nextRun } from "../../../src/routing/candidates";
import { Decider } from "../../../src/routing/decider";
import { joinOffers } from "../../../src/routing/log-reader";
import { compilePlan } from "../../../src/routing/plan";
import { ProcessorShare } from "../../../src/routing/processor-share";
import { splitByWeight } from "../../../src/runtime/split";

const SEEDED = { seed: 1, numRuns: 300 };

test("offers that are lost, repeated or reordered never skip or repeat an entry", async () => {
  const log = Array.from({ length: 24 }, (_, n) => ({ seq: 2 * n + 2 }));
  const offers = splitByWeight(log, 3).map((entries) => ({
    previous: entries[0].seq - 2,
    entries,
  }));
  const property = fc.property(
    fc.array(fc.constantFrom(...offers), { maxLength: 30 }),
    fc.nat(24),
    (arrived, passed) => {
      const { entries, beyondGap } = joinOffers(arrived, 2 * passed);
      expect(entries).toEqual(log.slice(passed, passed + entries.length));
      const next = log[passed + entries.length];
      expect(arrived.some((offer) => offer.entries.includes(next))).toBe(false);
      const beyond = ({ previous }) => previous > 2 * (passed + entries.length);
      expect(beyondGap.length).toBe(arrived.filter(beyond).length);
    },
  );
  await fc.assert(property, SEEDED);
});

test("each webhook is routed once, under the settings of when it was accepted", async () => {
  const happening = fc.constantFrom("live", "spooled", "drain", "edit", "switch");
  const property = fc.property(
    fc.array(happening, { maxLength: 40 }),
    fc.integer({ min: 1, max: 5 }),
    (happenings, limit) => {
      const [log, expected] = [[], new Map()];
      const epochs = [{ id: 0, after: 0, since: 0, active: true }];
      // Received before the connection was there.
      const spool = [{ id: "early", ingested_at: -1, detail: '{"spooled":true}' }];
      const append = (entry) => log.push({ ...entry, seq: log.length + 1 });
      for (const [now, what] of [...happenings, "drain"].entries()) {
        const { id, active } = epochs.at(-1);
        if (what === "drain") spool.splice(0).forEach(append);
        else if (what === "edit" || what === "switch") {
          const epoch = { id: id + 1, after: log.length, since: now };
          epochs.push({ ...epoch, active: what === "edit" ? active : !active });
        } else {
          const entry = { id: `${now}`, ingested_at: now };
          if (active) expected.set(entry.id, id);
          if (what === "live") append(entry);
          else spool.push({ ...entry, detail: '{"spooled":true}' });
        }
      }
      const routed = [];
      for (let cursor = 0; cursor < log.length;) {
        const run = nextRun({ id: "web", createdAt: 0, epochs }, log.slice(cursor), limit);
        expect(run.through).toBeGreaterThan(cursor);
        expect(run.candidates.length).toBeLessThanOrEqual(limit);
        routed.push(...run.candidates.map(({ payload }) => [payload.request_id, run.epoch.id]));
        cursor = run.through;
      }
      expect(routed.sort()).toEqual([...expected].sort());
    },
  );
  await fc.assert(property, SEEDED);
});

test("after slow work, all that is not known to be quick rests, also with a frozen clock", () => {
  const share = new ProcessorShare();
  const spent = (steps) => ({ steps, inflatedBytes: 0 });
  share.note(["quick"], spent(100), 1, 0);
  share.note(["slow"], spent(100), 1000, 1000);
  const rests = (now) => ["quick", "slow", "unknown"].map((id) => share.restMs([id], now));
  expect(rests(1000)).toEqual([0, 2000, 2000]);
  expect(rests(3000)).toEqual([0, 0, 0]);
  share.note(["quick"], spent(5_000_000), 0, 3000);
  expect(rests(3000)).toEqual([2000, 2000, 2000]);
});

test("batches halve after each error, down to one, and double after each success", async () => {
  const decider = new Decider(
    { progress: { crashes: 0 } },
    { open: async () => ({}), isOverdue() {} },
  );
  const sizes = [];
  for (const succeeded of [...Array(10).fill(false), true, true, true]) {
    const candidates = Array(Math.min(decider.limit, 200)).fill({});
    sizes.push((await decider.decide(compilePlan([]), "source", candidates)).arrivals.length);
    decider.noteOutcome(succeeded);
  }
  expect(sizes).toEqual([200, 100, 50, 25, 13, 7, 4, 2, 1, 1, 1, 2, 4]);
});
