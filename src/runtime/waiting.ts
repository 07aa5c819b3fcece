import { OPEN_CONNECTIONS } from "./platform-limits";

export const sleep = (ms: number): Promise<void> => scheduler.wait(ms);

/** Between the slices of a long job: D1 has one thread, so others need a turn. */
export const pauseForOthers = (): Promise<void> => sleep(8);

/** Waits on plain data. Outside a Durable Object, requests must not share a promise. */
export async function pollUntil(
  isReady: () => boolean,
  everyMs: number,
  atMostMs: number,
): Promise<boolean> {
  const deadline = Date.now() + atMostMs;
  while (!isReady()) {
    if (Date.now() >= deadline) return false;
    await sleep(everyMs);
  }
  return true;
}

export class TimedOut extends Error {}

/** Stops waiting after `ms`. The work itself may still take effect. */
export async function within<Result>(ms: number, work: Promise<Result>): Promise<Result> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new TimedOut(`No answer within ${ms} ms`)), ms);
  });
  try {
    return await Promise.race([work, late]);
  } finally {
    clearTimeout(timer);
  }
}

/** Leaves one connection to the caller's other work. */
const WIDTH = OPEN_CONNECTIONS - 1;

/** Gives every item its turn, `width` at a time, and then throws the first failure. */
export async function mapInParallel<Item, Result>(
  items: readonly Item[],
  task: (item: Item) => Promise<Result>,
  width = WIDTH,
): Promise<Result[]> {
  const results: Result[] = [];
  const failures: unknown[] = [];
  const pending = items.entries();
  const worker = async (): Promise<void> => {
    for (const [position, item] of pending) {
      try {
        results[position] = await task(item);
      } catch (error) {
        failures.push(error);
      }
    }
  };
  await Promise.all(items.slice(0, width).map(worker));
  if (failures.length > 0) throw failures[0];
  return results;
}

/** Runs tasks one after another. For use inside a Durable Object only. */
export class Serial {
  #last: Promise<unknown> = Promise.resolve();

  run<Result>(task: () => Promise<Result>): Promise<Result> {
    const result = this.#last.then(task);
    this.#last = result.catch(() => {});
    return result;
  }
}

/** One pending timeout, at the earliest time that was asked for. For Durable Objects only. */
export class Timer {
  #at = Number.POSITIVE_INFINITY;
  #handle: ReturnType<typeof setTimeout> | undefined;

  constructor(private readonly action: () => void) {}

  after(ms: number): void {
    const at = Date.now() + ms;
    if (at >= this.#at) return;
    this.cancel();
    this.#at = at;
    this.#handle = setTimeout(() => {
      this.#at = Number.POSITIVE_INFINITY;
      this.action();
    }, ms);
  }

  cancel(): void {
    clearTimeout(this.#handle);
    this.#at = Number.POSITIVE_INFINITY;
  }
}
