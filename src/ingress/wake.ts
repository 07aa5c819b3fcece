import { connectionObject, type Env } from "../env";
import { logError } from "../log";
import { sleep } from "../runtime/waiting";
import { type Appended, type Offer, READ_BYTES } from "../store/log";
import { weightOf } from "../store/payloads";

interface Wake {
  /** Without any, the connection reads the log. */
  offers: Offer[] | undefined;
  bytes: number;
}

const MAX_OFFERED_BYTES = 12 * 2 ** 20;
/** After this, the next request takes over, in case the one that sends the wakes has died. */
const SHIFT_MS = 1000;

/** By connection, the longest waiting first. */
const unsent = new Map<string, Wake>();
let offeredBytes = 0;
let shift: { endsAt: number } | undefined;

function add({ connectionId, offer }: Appended["readers"][number]): void {
  const wake = unsent.get(connectionId) ?? { offers: [], bytes: 0 };
  unsent.set(connectionId, wake);
  const bytes = offer?.entries.reduce((sum, entry) => sum + weightOf(entry), 0) ?? 0;
  if (
    offer &&
    wake.offers &&
    wake.bytes + bytes <= READ_BYTES &&
    offeredBytes + bytes <= MAX_OFFERED_BYTES
  ) {
    wake.offers.push(offer);
    wake.bytes += bytes;
    offeredBytes += bytes;
  } else wake.offers = undefined;
}

async function sendWake(env: Env, connectionId: string, { offers, bytes }: Wake): Promise<void> {
  unsent.delete(connectionId);
  offeredBytes -= bytes;
  try {
    await connectionObject(env, connectionId).wake(offers);
  } catch (error) {
    logError("connection.wake_failed", error, { connection_id: connectionId });
  }
}

/**
 * Never throws: the log is the truth, and upkeep wakes a connection that has missed something. Wakes go out one per
 * turn of the event loop, and those that wait merge, so a busy isolate hands its connections fewer and larger batches.
 */
export async function wakeReaders(env: Env, readers: Appended["readers"]): Promise<void> {
  for (const reader of readers) add(reader);
  if (shift && Date.now() < shift.endsAt) return;
  const own = { endsAt: Date.now() + SHIFT_MS };
  shift = own;
  const calls: Promise<void>[] = [];
  for (const [connectionId, wake] of unsent) {
    calls.push(sendWake(env, connectionId, wake));
    if (unsent.size > 0) await sleep(0);
    if (shift !== own) break;
  }
  if (shift === own) shift = undefined;
  await Promise.all(calls);
}
