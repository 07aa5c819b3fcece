// An isolate has one thread for all of its routes. After slow work, all work that is not known to
// be quick rests for twice as long, whichever connection it belongs to. So slow scripts together
// get a third of the processor, and quick ones never wait for them.
import type { Spending } from "./decide";

/** A batch that takes longer is slow. */
const SLOW_MS = 200;
const REST_FACTOR = 2;
/** Roughly what the sandbox and the parser get through, for where the clock stands still. */
const STEPS_PER_MS = 5000;
const BYTES_PER_MS = 50_000;

export class ProcessorShare {
  /** Transformations and sources, by id, whose latest batch was quick. */
  readonly #quick = new Set<string>();
  #restUntil = 0;

  /** How long work that involves these ids has to wait. */
  restMs(ids: string[], now: number): number {
    return ids.every((id) => this.#quick.has(id)) ? 0 : Math.max(0, this.#restUntil - now);
  }

  note(ids: string[], spent: Spending, elapsedMs: number, now: number): void {
    const ms = Math.max(elapsedMs, spent.steps / STEPS_PER_MS + spent.inflatedBytes / BYTES_PER_MS);
    for (const id of ids) {
      if (ms > SLOW_MS) this.#quick.delete(id);
      else this.#quick.add(id);
    }
    if (ms > SLOW_MS) this.#restUntil = Math.max(this.#restUntil, now + REST_FACTOR * ms);
  }
}

export const isolateProcessor = new ProcessorShare();
