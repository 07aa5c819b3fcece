// Runs the fault simulation over many seeds, by default two to a core at once.
// Usage: npm run soak:seeds -- [--seeds 200] [--first 1] [--parallel 4]
import { setMaxListeners } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { simulate } from "../test/faults/simulation/simulate.js";
import { inParallel, range } from "../test/faults/support/loopback.js";
import { wholeNumberOptions } from "../test/faults/support/options.js";

const { seeds, first, parallel } = wholeNumberOptions({
  seeds: 200,
  first: 1,
  parallel: 2 * availableParallelism(),
});
// Each workerd is tied to this process's signals.
setMaxListeners(0, process);

function saveRecords({ webhooks, requests, events, operations, erasable, tally }) {
  const path = join(mkdtempSync(join(tmpdir(), "fasthook-seed-")), "records.json");
  const short = (key, value) => {
    if (key === "connection") return { name: value.name, paused: value.paused };
    return ["body", "padding", "source"].includes(key) ? undefined : value;
  };
  const records = { webhooks, requests, events, operations, erasable, tally };
  writeFileSync(path, JSON.stringify(records, short));
  return path;
}

const totals = {};
const failed = [];
const recoveries = [];
await inParallel(range(seeds, first), parallel, async (seed) => {
  const {
    problems,
    figures = {},
    recoveryMs,
    run,
  } = await simulate(seed).catch((error) => ({ problems: [error.stack] }));
  for (const [name, n] of Object.entries(figures)) totals[name] = (totals[name] ?? 0) + n;
  if (recoveryMs) recoveries.push(recoveryMs);
  if (problems.length > 0) failed.push(seed);
  console.log(`seed ${seed}: ${problems.length} problems, at rest after ${recoveryMs} ms`);
  for (const problem of problems.slice(0, 8)) console.log(`  ${problem}`);
  if (problems.length > 0 && run) console.log(`  Its records: ${saveRecords(run)}`);
});

recoveries.sort((a, b) => a - b);
console.table(totals);
console.log(
  `Duplicate rate: ${((100 * totals["delivered again"]) / totals.delivered).toFixed(2)}%`,
);
console.log(
  `At rest after: median ${recoveries[recoveries.length >> 1]} ms, longest ${recoveries.at(-1)} ms`,
);
console.log(
  failed.length > 0 ? `Failed seeds: ${failed.join(", ")}` : `All ${seeds} seeds passed.`,
);
process.exitCode = Number(failed.length > 0);
