import { yieldToSockets } from "./local-runtime";
import { batchMemory, OutOfRoom, type Share } from "./memory-budget";
import { pollUntil, sleep } from "./waiting";

interface Batch<Item> {
  items: Item[];
  memory: Share;
  openedAt: number;
  state: "open" | "writing" | "written" | "failed";
}

const MAX_ITEMS = 500;
/** This soon after a write that requests shared, a batch waits a moment for company. */
const DENSE_MS = 100;
/** Waiters look a little late, because looking twice costs more. */
const PATIENCE = 1.1;
/** How long a batch may wait for the one before it, growing meanwhile. */
const TURN_MS = 50;
/** A stalled write must not make the next waiters sleep for as long. */
const MAX_USUAL_MS = 250;
/** After this, whoever opened the batch is presumed dead. */
const ABANDONED_MS = 10_000;

export interface BatcherOptions {
  maxBytes: number;
  /** A batch stays open until this time. */
  notBefore?(): number;
}

/**
 * Lets the requests or objects of an isolate share one write. The first of a batch writes it, under
 * waitUntil; the others poll its state on timers of their own, because a promise that crosses
 * requests breaks under load.
 */
export class Batcher<Item> {
  #open: Batch<Item> | undefined;
  #shared = { at: 0, items: 0 };
  /** How long a batch has lately taken, so that waiters poll once or twice. */
  #usualMs = 0;

  constructor(private readonly options: BatcherOptions) {}

  /** Resolves once the item is stored. `write` must be safe to repeat. */
  async submit(
    ctx: Pick<ExecutionContext, "waitUntil">,
    item: Item,
    bytes: number,
    write: (items: Item[]) => Promise<void>,
  ): Promise<void> {
    const open = this.#open;
    const now = Date.now();
    const joins =
      open?.state === "open" &&
      open.memory.bytes + bytes <= this.options.maxBytes &&
      open.items.length < MAX_ITEMS &&
      now - open.openedAt <= ABANDONED_MS;
    const memory = joins ? open.memory : batchMemory.share();
    if (!memory.tryGrow(bytes)) throw new OutOfRoom("Too many requests are waiting to be stored");
    if (joins) {
      open.items.push(item);
      return this.#follow(open, () => write([item]));
    }
    const writing = this.#lead({ items: [item], memory, openedAt: now, state: "open" }, write);
    ctx.waitUntil(writing.catch(() => {}));
    return writing;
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

  async #linger({ openedAt }: Batch<Item>): Promise<void> {
    const expected = openedAt - this.#shared.at < DENSE_MS ? this.#shared.items : 0;
    await yieldToSockets(expected);
    const early = (this.options.notBefore?.() ?? 0) - Date.now();
    if (early > 0) await sleep(early);
  }

  async #lead(batch: Batch<Item>, write: (items: Item[]) => Promise<void>): Promise<void> {
    const before = this.#open;
    this.#open = batch;
    try {
      await this.#linger(batch);
      const isDone = (): boolean => before?.state !== "open" && before?.state !== "writing";
      // Each look costs about as much as a request, so slow writes are looked at seldom.
      const everyMs = Math.min(Math.max(1, this.#usualMs / 8), TURN_MS / 2);
      await pollUntil(() => isDone() || this.#open !== batch, everyMs, TURN_MS);
      batch.state = "writing";
      await write(batch.items);
      batch.state = "written";
      const now = Date.now();
      if (batch.items.length > 1) this.#shared = { at: now, items: batch.items.length };
      this.#usualMs += (Math.min(now - batch.openedAt, MAX_USUAL_MS) - this.#usualMs) / 4;
    } catch (error) {
      batch.state = "failed";
      throw error;
    } finally {
      batch.memory.resize(0);
      if (this.#open === batch) this.#open = undefined;
    }
  }
}
