import * as fc from "fast-check";
import { expect, test } from "vitest";
import { cover, OVERALL_GRAINS } from "../../../src/store/chunks/totals";
import { percentile, slotOfLatency } from "../../../src/store/records/latency";
import { SEEDED } from "../rules/support";

// What is finer than a minute comes from the records themselves.
const GRAINS = [...OVERALL_GRAINS, 1];

test("cover tiles a span exactly, with whole buckets and as few small ones as it can", async () => {
  const property = fc.property(fc.nat(2e9), fc.oneof(fc.nat(200), fc.nat(1e7)), (from, length) => {
    let reached = from;
    for (const [grain, start, end] of cover(from, from + length, GRAINS)) {
      expect([start, start % grain, end % grain, end > start]).toEqual([reached, 0, 0, true]);
      const coarser = GRAINS[GRAINS.indexOf(grain) - 1];
      if (coarser) expect(Math.ceil(start / coarser) * coarser + coarser).toBeGreaterThan(end);
      reached = end;
    }
    expect(reached).toBe(from + length);
  });
  await fc.assert(property, SEEDED);
});

test("a percentile from the histogram is within 10% of the true one", async () => {
  const property = fc.property(
    fc.array(fc.nat(90_000), { minLength: 1 }),
    fc.constantFrom(0.5, 0.95, 0.99),
    (latencies, share) => {
      const exact = latencies.toSorted((a, b) => a - b)[Math.ceil(share * latencies.length) - 1];
      const estimate = percentile(
        latencies.map((ms) => ({ slot: slotOfLatency(ms), n: 1 })),
        share,
      );
      expect(Math.abs(estimate - exact)).toBeLessThanOrEqual(exact * 0.1 + 1);
    },
  );
  await fc.assert(property, SEEDED);
});
