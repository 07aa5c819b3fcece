import { connectionObject, type Env } from "../env";
import { logError } from "../log";
import type { Offer } from "../model/rpc/log-entry";
import { yieldToSockets } from "../runtime/local-runtime";
import { batchMemory, ROUTING_CEILING } from "../runtime/memory-budget";
import { within } from "../runtime/waiting";
import type { Appended } from "../store/log/append";
import { READ_BYTES } from "../store/log/read";
import { weightOfAll } from "../store/payloads";

interface Wake {
  /** Without any, the connection reads the log. */
  offers: Offer[] | undefined;
  bytes: number;
}

/** After this, the next caller takes over, in case the one that sends the wakes has died. */
const TAKE_OVER_MS = 1000;
const CALL_TIMEOUT_MS = 10_000;

/** By connection, the longest waiting first. */
const unsent = new Map<string, Wake>();
const memory = batchMemory.share(ROUTING_CEILING);
let sender: { until: number } | undefined;

function add({ connectionId, offer }: Appended["readers"][number]): void {
  const wake = unsent.get(connectionId) ?? { offers: [], bytes: 0 };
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
 * Wakes go out one per turn of the event loop, and those that wait merge, so a busy isolate hands
 * its connections fewer and larger batches.
 */
export async function wakeReaders(env: Env, readers: Appended["readers"]): Promise<void> {
  for (const reader of readers) add(reader);
  if (sender && Date.now() < sender.until) return;
  const own = { until: Date.now() + TAKE_OVER_MS };
  sender = own;
  const calls: Promise<void>[] = [];
  for (const [connectionId, wake] of unsent) {
    calls.push(sendWake(env, connectionId, wake));
    if (unsent.size > 0) await yieldToSockets();
    if (sender !== own) break;
  }
  if (sender === own) sender = undefined;
  await Promise.all(calls);
}
