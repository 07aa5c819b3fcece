import { D1_CALLS_PER_INVOCATION, SUBREQUESTS_PER_INVOCATION } from "./platform-limits";
import { within } from "./waiting";

const PER_INVOCATION = SUBREQUESTS_PER_INVOCATION / 2;
const STORAGE_CALL = SUBREQUESTS_PER_INVOCATION / D1_CALLS_PER_INVOCATION;
const CALL_TIMEOUT_MS = 15_000;

/**
 * A Durable Object's background work counts against the limits of its latest invocation, so it
 * stops at half of them and goes on from an alarm.
 */
export class SubrequestBudget {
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

  /** Counts a call to D1 or to an object, and does not wait for it for ever. */
  readonly call = <Result>(call: Promise<Result>): Promise<Result> => {
    this.countStorageCall();
    return within(CALL_TIMEOUT_MS, call);
  };
}
