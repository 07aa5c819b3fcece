const PER_INVOCATION = 5000;
const STORAGE_CALL = 10;

/**
 * An invocation may make 10,000 subrequests, 1,000 of them to D1. A Durable Object's background work counts against
 * its latest invocation, so it stops at half of that and goes on from an alarm.
 */
export class Allowance {
  #left = PER_INVOCATION;

  get spent(): boolean {
    return this.#left <= 0;
  }

  renew(): void {
    this.#left = PER_INVOCATION;
  }

  countSubrequests(count: number): void {
    this.#left -= count;
  }

  countStorageCall(): void {
    this.#left -= STORAGE_CALL;
  }
}
