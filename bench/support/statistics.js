export function percentile(values, share) {
  const sorted = values.toSorted((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor(sorted.length * share))];
}

export const median = (values) => percentile(values, 0.5);
export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const perSecond = (count, startedAt) => (count * 1000) / (performance.now() - startedAt);

/** The milliseconds that each of several runs of `action` takes. */
export async function timeRuns(runs, action) {
  const times = [];
  for (let run = 0; run < runs; run++) {
    const startedAt = performance.now();
    await action();
    times.push(performance.now() - startedAt);
  }
  return times;
}

/**
 * The rate of the slowest tenth of a run as a share of the fastest tenth's. `times` is in order.
 */
export function steadiness(times) {
  const edge = (tenth) => times[Math.floor(((times.length - 1) * tenth) / 10)];
  const spans = Array.from({ length: 10 }, (_, tenth) => edge(tenth + 1) - edge(tenth));
  return Math.min(...spans) / Math.max(...spans);
}
