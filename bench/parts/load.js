// How busy each part was that does one thing at a time. One that nears 100% limits the rate.

/** Figures from two readings of `usage()`. */
export function loadFigures(label, before, after) {
  const elapsedMs = after.at - before.at;
  const load = (calls, busyMs) => [(1000 * calls) / elapsedMs, (100 * busyMs) / elapsedMs];
  const classes = new Map();
  for (const [id, { className, calls, busyMs }] of after.objects) {
    const earlier = before.objects.get(id) ?? { calls: 0, busyMs: 0 };
    if (calls === earlier.calls) continue;
    const loads = classes.get(className) ?? [];
    classes.set(className, [...loads, load(calls - earlier.calls, busyMs - earlier.busyMs)]);
  }
  const busiest = [...classes]
    .sort()
    .map(([className, loads]) => [
      `${label}: busiest ${className} (calls a second / % busy / objects)`,
      [...loads.sort((a, b) => b[1] - a[1])[0], loads.length],
    ]);
  return {
    [`${label}: D1 (calls a second / % busy)`]: load(
      after.d1Calls - before.d1Calls,
      after.d1BusyMs - before.d1BusyMs,
    ),
    ...Object.fromEntries(busiest),
    [`${label}: the model's own thread, % busy`]:
      (100_000 * (after.cpuSeconds - before.cpuSeconds)) / elapsedMs,
  };
}
