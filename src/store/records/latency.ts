// Latencies are counted in a histogram, so that percentiles need no scan. Neighbouring slots are
// 19% apart.
const SLOTS_PER_DOUBLING = 4;

export const slotOfLatency = (ms: number): number =>
  Math.round(Math.log2(ms + 1) * SLOTS_PER_DOUBLING);

/** The latency below which `share` of the counts lie, to within 10%; 0 without any. */
export function percentile(counts: { slot: number; n: number }[], share: number): number {
  let left = share * counts.reduce((sum, { n }) => sum + n, 0);
  for (const { slot, n } of counts.toSorted((a, b) => a.slot - b.slot)) {
    left -= n;
    if (left <= 0) return Math.round(2 ** (slot / SLOTS_PER_DOUBLING) - 1);
  }
  return 0;
}
