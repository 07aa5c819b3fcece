/** So many waits in a row that gathered nothing mean that the sender waits for us. */
const FUTILE_WAITS = 3;

/** Lets `burst` batches go at once, and after that one per interval, which makes them larger. */
export class Pace {
  #nextAt = 0;
  #waited = false;
  #futileWaits = 0;

  constructor(
    private readonly intervalMs: number,
    private readonly burst: number,
  ) {}

  /** Counts a batch of so many items, and says how long to wait before the next. */
  after(items: number, now: number): number {
    if (this.#waited) this.#futileWaits = items > 1 ? 0 : this.#futileWaits + 1;
    if (this.#futileWaits === FUTILE_WAITS) [this.#nextAt, this.#futileWaits] = [0, 0];
    const earliest = now - this.burst * this.intervalMs;
    // Batches that could not wait are not made up for.
    this.#nextAt = Math.min(Math.max(this.#nextAt, earliest), now) + this.intervalMs;
    this.#waited = this.#nextAt > now;
    return Math.max(0, this.#nextAt - now);
  }
}
