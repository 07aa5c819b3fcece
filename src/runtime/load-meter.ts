// How many objects of one class the traffic needs, with no setting and nothing shared. Each
// caller spreads its calls evenly over the first `width` objects. So one call that arrives here
// stands for `width` calls in all, and every object can estimate the whole rate by itself.
import { OBJECT_CALLS_PER_SECOND } from "./platform-limits";

/** Leaves room for a sudden rise, and for new isolates, which all begin with the first object. */
const CALLS_PER_OBJECT = OBJECT_CALLS_PER_SECOND / 4;
/** More objects than this would only queue their writes in D1. */
const MAX_WIDTH = 32;

export class LoadMeter {
  /** Calls a second, as an average that forgets within about a second. */
  #rate = 0;
  #at = 0;

  count(width: number, now: number): void {
    this.#rate = this.#rateAt(now) + width;
    this.#at = now;
  }

  widthNeeded(now: number): number {
    return Math.min(Math.max(1, Math.ceil(this.#rateAt(now) / CALLS_PER_OBJECT)), MAX_WIDTH);
  }

  #rateAt(now: number): number {
    return this.#rate * Math.exp(Math.min(0, this.#at - now) / 1000);
  }
}
