// Kills `fasthook serve` under load, again and again, and counts what was lost and what was sent
// twice.
// Usage: npm run soak:kill -- [--kills 20] [--rate 300]
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { range, until } from "../test/faults/support/loopback.js";
import { wholeNumberOptions } from "../test/faults/support/options.js";
import { startReceiver } from "../test/faults/support/receiver.js";
import { Serve } from "../test/faults/support/serve.js";

const SENDERS = 32;
const RETRY = { type: "retry", count: 100, interval: 200 };
const ROUTES = { plain: [RETRY], ordered: [RETRY, { type: "order", key_fields: ["body.sender"] }] };

const { kills, rate } = wholeNumberOptions({ kills: 20, rate: 300 });
const folder = mkdtempSync(join(tmpdir(), "fasthook-soak-"));
const client = new Serve(folder);

process.on("exit", () => {
  client.kill();
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

await client.start();
const source = await client.api("POST", "/sources", { name: "soak" });
const receivers = {};
for (const [name, rules] of Object.entries(ROUTES)) {
  receivers[name] = await startReceiver(() => ({
    status: Math.random() < 0.02 ? 500 : 200,
    afterMs: Math.random() * 20,
  }));
  const destination = await client.api("POST", "/destinations", {
    name,
    config: { url: receivers[name].url },
  });
  await client.api("POST", "/connections", {
    source_id: source.id,
    destination_id: destination.id,
    rules,
  });
}

/** By request id. */
const acknowledged = new Map();
let sending = true;
const senders = range(SENDERS).map(async (sender) => {
  for (let n = 0; sending; n++) {
    const pace = sleep((2000 * SENDERS * Math.random()) / rate);
    const { id } = await client.post(source, JSON.stringify({ sender, n, text: "x".repeat(1000) }));
    if (id) acknowledged.set(id, { sender, n });
    await pace;
  }
});

for (const round of range(kills, 1)) {
  await sleep(1000 + Math.random() * 3000);
  await client.kill();
  console.log(`kill ${round}: ${acknowledged.size} acknowledged so far`);
  // Nothing prompts the last recovery.
  sending = round < kills;
  await client.start();
}
const restartedAt = Date.now();
await Promise.all(senders);

function missingAt(receiver) {
  const arrived = new Set(receiver.accepted().map(({ requestId }) => requestId));
  return [...acknowledged.keys()].filter((id) => !arrived.has(id)).length;
}

function outOfOrderAt(receiver) {
  const latest = new Map();
  return receiver.calls.filter(({ requestId }) => {
    const { sender, n } = acknowledged.get(requestId) ?? {};
    const overtaken = n < latest.get(sender);
    if (!overtaken) latest.set(sender, n);
    return overtaken;
  }).length;
}

const unfinished = () => client.count("/events", { status: "QUEUED,SCHEDULED,HOLD,FAILED" });
const isDone = async () =>
  Object.values(receivers).every((at) => missingAt(at) === 0) && (await unfinished()) === 0;
await until("all is delivered", isDone, { timeout: 120_000, every: 250 }).catch((error) =>
  console.log(error.message),
);
console.log(
  `${acknowledged.size} acknowledged; at rest ${Date.now() - restartedAt} ms after a restart`,
);

const results = {};
for (const [name, receiver] of Object.entries(receivers)) {
  const successes = receiver.accepted();
  const delivered = new Set(successes.map(({ requestId }) => requestId)).size;
  const again = successes.length - delivered;
  const percent = Number(((100 * again) / delivered).toFixed(2));
  results[name] = {
    delivered,
    lost: missingAt(receiver),
    "delivered again": again,
    "duplicates, %": percent,
  };
}
results.ordered["out of order"] = outOfOrderAt(receivers.ordered);
console.table(results);
process.exit(Number(!(await isDone()) || results.ordered["out of order"] > 0));
