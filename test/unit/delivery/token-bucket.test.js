import * as fc from "fast-check";
import { expect, test } from "vitest";
import { nextTokenAt, spend, tokensLeft } from "../../../src/delivery/scheduler/token-bucket";
import { SEEDED } from "../rules/support";

const START = 1_800_000_000_000;
const rates = fc.record({
  limit: fc.integer({ min: 1, max: 60 }),
  periodMs: fc.constantFrom(1000, 60_000, 3_600_000, 86_400_000),
});
/** How long to wait, in thousandths of the period, and how many tokens to ask for then. */
const demands = fc.array(
  fc.tuple(fc.oneof(fc.nat(4), fc.nat(1200)), fc.integer({ min: 1, max: 20 })),
  {
    maxLength: 80,
    size: "max",
  },
);

function simulate(rate, steps) {
  let [spends, now] = [[], START];
  const sends = [];
  for (const [wait, wanted] of steps) {
    now += (wait * rate.periodMs) / 1000;
    const granted = Math.min(wanted, tokensLeft(spends, rate, now));
    if (granted > 0) spends = spend(spends, rate, now, granted);
    sends.push(...Array(granted).fill(now));
  }
  return { spends, now, sends };
}

const always = (check) =>
  fc.assert(
    fc.property(rates, demands, (rate, steps) => check(rate, simulate(rate, steps))),
    SEEDED,
  );

test("no span of one period holds more than the limit", async () => {
  await always(({ limit, periodMs }, { sends }) => {
    expect(sends.slice(limit).filter((at, n) => at - sends[n] <= periodMs)).toEqual([]);
  });
});

test("a token is back soon after one period", async () => {
  await always((rate, { spends, now, sends }) => {
    const recent = sends.filter((at) => now - at < rate.periodMs * 1.03);
    expect(tokensLeft(spends, rate, now)).toBeGreaterThanOrEqual(rate.limit - recent.length);
  });
});

test("nextTokenAt is the first moment with a token, also after the limit was lowered", async () => {
  await always((rate, { spends, now }) => {
    for (const current of [rate, { ...rate, limit: Math.ceil(rate.limit / 3) }]) {
      const at = Math.max(now, nextTokenAt(spends, current));
      expect(tokensLeft(spends, current, at)).toBeGreaterThan(0);
      if (at > now) expect(tokensLeft(spends, current, at - 1)).toBe(0);
    }
  });
});

test("a backlog drains at 95% of the limit or better, in bounded state", async () => {
  const property = fc.property(
    fc.integer({ min: 1, max: 400 }),
    fc.integer({ min: 1, max: 20 }),
    (limit, lanes) => {
      const rate = { limit, periodMs: 1000 };
      let [spends, now, longest] = [[], START, 0];
      for (let sent = 0; sent <= limit * 5;) {
        now = Math.max(now + 1, nextTokenAt(spends, rate));
        const granted = Math.min(lanes, tokensLeft(spends, rate, now));
        spends = spend(spends, rate, now, granted);
        sent += granted;
        longest = Math.max(longest, spends.length);
      }
      expect(now - START).toBeLessThanOrEqual(5000 / 0.95);
      expect(longest).toBeLessThan(210);
    },
  );
  await fc.assert(property, { ...SEEDED, numRuns: 40 });
});
