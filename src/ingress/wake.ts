import { connectionObject, type Env } from "../env";
import { logError } from "../log";
import type { Offer } from "../model/rpc/log-entry";
import { batchMemory, ROUTING_CEILING } from "../runtime/memory-budget";
import { sleep, within } from "../runtime/waiting";
import type { Appended } from "../store/log/append";
import { READ_BYTES } from "../store/log/read";
import { weightOfAll } from "../store/payloads";

interface Wake {
  /** Without any, the connection reads the log. */
  offers: Offer[] | undefined;
  bytes: number;
  since: number;
}

/** After this, the next caller takes over, in case the one that sends the wakes has died. */
const TAKE_OVER_MS = 1000;
const CALL_TIMEOUT_MS = 10_000;
/**
 * Each wake leads to writes in two objects and in D1, however few webhooks it brings. Beyond this
 * rate, wakes wait a little and so bring more.
 */
const WAKES = { perMs: 0.1, burst: 200, longestWaitMs: 1000, everyMs: 25 };

/** By connection, the longest waiting first. */
const unsent = new Map<string, Wake>();
const memory = batchMemory.share(ROUTING_CEILING);
let sender: { until: number } | undefined;
/** When the rate would next allow a wake. It lags behind the clock by the burst at most. */
let allowedAt = 0;

function mayGo({ since }: Wake, now: number): boolean {
  allowedAt = Math.max(allowedAt, now - WAKES.burst / WAKES.perMs);
  if (allowedAt > now) return now - since >= WAKES.longestWaitMs;
  allowedAt += 1 / WAKES.perMs;
  return true;
}

function add({ connectionId, offer }: Appended["readers"][number]): void {
  const wake = unsent.get(connectionId) ?? { offers: [], bytes: 0, since: Date.now() };
  unsent.set(connectionId, wake);
  const bytes = weightOfAll(offer?.entries ?? []);
  if (offer && wake.offers && wake.bytes + bytes <= READ_BYTES && memory.tryGrow(bytes)) {
    wake.offers.push(offer);
    wake.bytes += bytes;
  } else wake.offers = undefined;
}

async function sendWake(env: Env, connectionId: string, { offers, bytes }: Wake): Promise<void> {
  unsent.delete(connectionId);
  memory.resize(memory.bytes - bytes);
  try {
    await within(CALL_TIMEOUT_MS, connectionObject(env, connectionId).wake(offers));
  } catch (error) {
    logError("connection.wake_failed", error, { connection_id: connectionId });
  }
}

/**
 * Never throws: the log is the truth, and upkeep wakes a connection that has missed something.
 * Wakes that wait merge, so a busy isolate hands its connections fewer and larger batches.
 */
export async function wakeReaders(env: Env, readers: Appended["readers"]): Promise<void> {
  for (const reader of readers) add(reader);
  if (sender && Date.now() < sender.until) return;
  const own = { until: Date.now() + TAKE_OVER_MS };
  sender = own;
  const calls: Promise<void>[] = [];
  for (const [connectionId, wake] of unsent) {
    while (sender === own && !mayGo(wake, Date.now())) await sleep(WAKES.everyMs);
    if (sender !== own) break;
    calls.push(sendWake(env, connectionId, wake));
  }
  if (sender === own) sender = undefined;
  await Promise.all(calls);
}
