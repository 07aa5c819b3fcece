import { OutOfRoom } from "../runtime/memory-budget";
import { pollUntil, sleep } from "../runtime/waiting";
import { APPEND_BYTES } from "../store/log";

interface Batch<Item> {
  items: Item[];
  bytes: number;
  openedAt: number;
  state: "open" | "writing" | "written" | "failed";
}

const MAX_ITEMS = 500;
const MAX_UNWRITTEN_BYTES = 16 * 2 ** 20;
/** Traffic is dense when a request arrives this soon after a write that others shared. A lone one never lingers. */
const DENSE_MS = 8;
const LINGER_MS = 2;
/** How long a batch may wait for the one before it, growing meanwhile. */
const TURN_MS = 25;
/** After this, whoever opened the batch is presumed dead. */
const ABANDONED_MS = 10_000;

/**
 * Lets the concurrent requests of an isolate share one write. The first of a batch writes it, under waitUntil; the
 * others poll its state on timers of their own, because a promise that crosses requests breaks under load.
 */
export class Batcher<Item> {
  readonly #unwritten = new Set<Batch<Item>>();
  #open: Batch<Item> | undefined;
  #denseUntil = 0;
  /** How long a batch has lately taken from its opening, so that waiters poll once or twice and not all the time. */
  #usualMs = 0;

  /** Resolves once the item is stored. `write` must be safe to repeat. */
  async submit(
    ctx: ExecutionContext,
    item: Item,
    bytes: number,
    write: (items: Item[]) => Promise<void>,
  ): Promise<void> {
    const open = this.#open;
    const now = Date.now();
    const fits = open && open.bytes + bytes <= APPEND_BYTES && open.items.length < MAX_ITEMS;
    if (!fits || open.state !== "open" || now - open.openedAt > ABANDONED_MS) {
      const writing = this.#lead({ items: [item], bytes, openedAt: now, state: "open" }, write);
      ctx.waitUntil(writing.catch(() => {}));
      return writing;
    }
    open.items.push(item);
    open.bytes += bytes;
    await this.#follow(open, () => write([item]));
  }

  async #follow(batch: Batch<Item>, writeAlone: () => Promise<void>): Promise<void> {
    await sleep(Math.max(1, batch.openedAt + this.#usualMs - Date.now()));
    while (batch.state !== "written") {
      if (batch.state === "failed") throw new Error("The shared write failed");
      const age = Date.now() - batch.openedAt;
      if (age > ABANDONED_MS) return writeAlone();
      await sleep(Math.max(1, age / 8));
    }
  }

  async #lead(batch: Batch<Item>, write: (items: Item[]) => Promise<void>): Promise<void> {
    let unwrittenBytes = 0;
    for (const other of this.#unwritten) {
      if (batch.openedAt - other.openedAt > ABANDONED_MS) this.#unwritten.delete(other);
      else unwrittenBytes += other.bytes;
    }
    if (unwrittenBytes > MAX_UNWRITTEN_BYTES) throw new OutOfRoom("Too many requests are waiting to be stored");
    const before = this.#open;
    this.#open = batch;
    this.#unwritten.add(batch);
    try {
      if (batch.openedAt < this.#denseUntil) await sleep(LINGER_MS);
      await pollUntil(() => !before || !this.#unwritten.has(before) || this.#open !== batch, 1, TURN_MS);
      batch.state = "writing";
      await write(batch.items);
      batch.state = "written";
      const now = Date.now();
      if (batch.items.length > 1) this.#denseUntil = now + DENSE_MS;
      this.#usualMs += (Math.min(now - batch.openedAt, 50) * 0.9 - this.#usualMs) / 4;
    } catch (error) {
      batch.state = "failed";
      throw error;
    } finally {
      this.#unwritten.delete(batch);
      if (this.#open === batch) this.#open = undefined;
    }
  }
}
