const MAX_STEPS = 5_000_000;
const MAX_MS = 1000;
const EXTRA_MS_PER_MIB = 500;

/**
 * What one run may spend. Deployed, the clock stands still while code runs, and only the steps
 * count.
 */
export class Budget {
  #steps = 0;
  readonly #deadline: number;

  constructor(inputBytes: number) {
    this.#deadline = Date.now() + MAX_MS + (EXTRA_MS_PER_MIB * inputBytes) / 2 ** 20;
  }

  get steps(): number {
    return this.#steps;
  }

  /** Throws once the budget is used up. */
  spend(steps: number): void {
    this.#steps += steps;
    if (this.#steps > MAX_STEPS || Date.now() > this.#deadline)
      throw new Error("The transformation ran too long");
  }
}
