import { OutOfRoom } from "./memory-budget";
import { pollUntil, sleep } from "./waiting";

interface Batch<Item> {
  items: Item[];
  bytes: number;
  openedAt: number;
  state: "open" | "writing" | "written" | "failed";
}

const MAX_ITEMS = 500;
const MAX_UNWRITTEN_BYTES = 16 * 2 ** 20;
/** Traffic is dense this soon after a write that requests shared. Only then does a batch wait for company. */
const DENSE_MS = 100;
const ITEMS_PER_TURN = 6;
const MAX_TURNS = 12;
/** Waiters look a little late, because looking twice costs more. */
const PATIENCE = 1.1;
/** How long a batch may wait for the one before it, growing meanwhile. */
const TURN_MS = 25;
/** After this, whoever opened the batch is presumed dead. */
const ABANDONED_MS = 10_000;

/**
 * Lets the requests or objects of an isolate share one write. The first of a batch writes it, under waitUntil; the
 * others poll its state on timers of their own, because a promise that crosses requests breaks under load.
 */
export class Batcher<Item> {
  readonly #unwritten = new Set<Batch<Item>>();
  #open: Batch<Item> | undefined;
  #shared = { at: 0, items: 0 };
  /** How long a batch has lately taken from its opening, so that waiters poll once or twice and not all the time. */
  #usualMs = 0;

  constructor(private readonly limits: { maxBytes: number; lingerMs: number }) {}

  /** Resolves once the item is stored. `write` must be safe to repeat. */
  async submit(
    ctx: Pick<ExecutionContext, "waitUntil">,
    item: Item,
    bytes: number,
    write: (items: Item[]) => Promise<void>,
  ): Promise<void> {
    const open = this.#open;
    const now = Date.now();
    const fits =
      open && open.bytes + bytes <= this.limits.maxBytes && open.items.length < MAX_ITEMS;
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
    await sleep(Math.max(1, batch.openedAt + PATIENCE * this.#usualMs - Date.now()));
    while (batch.state !== "written") {
      if (batch.state === "failed") throw new Error("The shared write failed");
      const age = Date.now() - batch.openedAt;
      if (age > ABANDONED_MS) return writeAlone();
      await sleep(Math.max(1, age / 8));
    }
  }

  /**
   * workerd looks at a few sockets per turn of its event loop, and only when nothing else is ready. Without these
   * turns a quick sender would starve the other senders, and all of them the deliveries.
   */
  async #linger({ openedAt }: Batch<Item>): Promise<void> {
    const items = openedAt - this.#shared.at < DENSE_MS ? this.#shared.items : 0;
    if (items > 0) await sleep(this.limits.lingerMs);
    for (let turn = 0; turn <= Math.min(items / ITEMS_PER_TURN, MAX_TURNS); turn++) await sleep(0);
  }

  async #lead(batch: Batch<Item>, write: (items: Item[]) => Promise<void>): Promise<void> {
    let unwrittenBytes = 0;
    for (const other of this.#unwritten) {
      if (batch.openedAt - other.openedAt > ABANDONED_MS) this.#unwritten.delete(other);
      else unwrittenBytes += other.bytes;
    }
    if (unwrittenBytes > MAX_UNWRITTEN_BYTES)
      throw new OutOfRoom("Too many requests are waiting to be stored");
    const before = this.#open;
    this.#open = batch;
    this.#unwritten.add(batch);
    try {
      await this.#linger(batch);
      await pollUntil(
        () => !before || !this.#unwritten.has(before) || this.#open !== batch,
        1,
        TURN_MS,
      );
      batch.state = "writing";
      await write(batch.items);
      batch.state = "written";
      const now = Date.now();
      if (batch.items.length > 1) this.#shared = { at: now, items: batch.items.length };
      this.#usualMs += (Math.min(now - batch.openedAt, 100) - this.#usualMs) / 4;
    } catch (error) {
      batch.state = "failed";
      throw error;
    } finally {
      this.#unwritten.delete(batch);
      if (this.#open === batch) this.#open = undefined;
    }
  }
}
