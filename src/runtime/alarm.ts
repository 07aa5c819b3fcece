/** An alarm that is this late counts as lost, and is set again. */
const LOST_AFTER_MS = 2000;

/** A Durable Object's alarm. Setting it costs a written row, so it is only brought forward. */
export class Alarm {
  #at = Number.POSITIVE_INFINITY;

  constructor(private readonly storage: DurableObjectStorage) {}

  noLaterThan(at: number): void {
    if (this.#at < Date.now() - LOST_AFTER_MS) this.rang();
    if (at >= this.#at) return;
    this.#at = at;
    // A failed write resets the object, so there is nothing to wait for.
    void this.storage.setAlarm(at);
  }

  rang(): void {
    this.#at = Number.POSITIVE_INFINITY;
  }
}
