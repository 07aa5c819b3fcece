import { batchMemory, OutOfRoom } from "./memory-budget";
import { Pace } from "./pace";
import { MIB } from "./platform-limits";
import { splitByWeight } from "./split";
import { pollUntil } from "./waiting";

const BATCH_BYTES = 2 * MIB;
/** A write is billed about the same whatever its size, so steady traffic goes in few of them. */
const INTERVAL_MS = 100;
const UNPACED_WRITES = 20;
/** With this many calls waiting, more company would save little. */
const ENOUGH_CALLS = 32;

interface Waiter<Item> extends PromiseWithResolvers<unknown> {
  item: Item;
  bytes: number;
}

/**
 * Lets the calls to one Durable Object share writes: one is in flight, for all that has gathered.
 * Requests outside an object cannot share a promise, and use a Batcher.
 */
export class WriteQueue<Item> {
  readonly #pace = new Pace(INTERVAL_MS, UNPACED_WRITES);
  readonly #memory = batchMemory.share();
  readonly #waiting: Waiter<Item>[] = [];
  #isWriting = false;

  constructor(private readonly write: (items: Item[]) => Promise<unknown>) {}

  /** Resolves once the item is written, and fails if its batch does. */
  async add(item: Item, bytes: number): Promise<void> {
    if (!this.#memory.tryGrow(bytes)) throw new OutOfRoom("Too much is waiting to be stored");
    const waiter = { item, bytes, ...Promise.withResolvers() };
    this.#waiting.push(waiter);
    if (!this.#isWriting) void this.#writeAll();
    await waiter.promise;
  }

  async #writeAll(): Promise<void> {
    this.#isWriting = true;
    while (this.#waiting.length > 0) {
      const [batch = []] = splitByWeight(this.#waiting, BATCH_BYTES, ({ bytes }) => bytes);
      this.#waiting.splice(0, batch.length);
      const nextAt = Date.now() + this.#pace.after(batch.length, Date.now());
      const written = this.write(batch.map(({ item }) => item));
      for (const { resolve } of batch) resolve(written);
      await written.catch(() => {});
      this.#memory.resize(this.#waiting.reduce((sum, { bytes }) => sum + bytes, 0));
      const isEnough = (): boolean =>
        this.#waiting.length >= ENOUGH_CALLS || this.#memory.bytes >= BATCH_BYTES;
      await pollUntil(isEnough, 10, nextAt - Date.now());
    }
    this.#isWriting = false;
  }
}
