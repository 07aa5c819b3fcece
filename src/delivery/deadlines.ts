export interface Deadline {
  readonly signal: AbortSignal;
  /** Whether the signal aborted because time ran out. */
  passed: boolean;
}

interface Shared extends Deadline {
  controller: AbortController;
  timer: ReturnType<typeof setTimeout>;
  timeoutMs: number;
  sharedUntil: number;
  sends: number;
}

/** A timeout may come this much late, and never early. */
const MAX_LATE_MS = 50;
const MAX_LATE_SHARE = 0.01;

/** Times sends out. A signal and a timer are costly, so sends that start together share them. */
export class Deadlines {
  readonly #running = new Set<Shared>();
  #latest: Shared | undefined;
  #abandoned = false;

  /** Null once abandoned. */
  start(timeoutMs: number): Deadline | null {
    if (this.#abandoned) return null;
    const now = Date.now();
    const latest = this.#latest;
    const fits =
      latest &&
      this.#running.has(latest) &&
      latest.timeoutMs === timeoutMs &&
      now < latest.sharedUntil;
    this.#latest = fits ? latest : this.#open(timeoutMs, now);
    this.#latest.sends++;
    return this.#latest;
  }

  finish(deadline: Deadline): void {
    const shared = deadline as Shared;
    if (--shared.sends > 0) return;
    clearTimeout(shared.timer);
    this.#running.delete(shared);
  }

  /** Gives up every send, also those that are still being prepared, without a result. */
  abandon(): void {
    this.#abandoned = true;
    for (const { controller } of this.#running) controller.abort();
  }

  #open(timeoutMs: number, now: number): Shared {
    const lateMs = Math.min(MAX_LATE_MS, Math.floor(timeoutMs * MAX_LATE_SHARE));
    const controller = new AbortController();
    const timer = setTimeout(() => {
      shared.passed = true;
      controller.abort();
    }, timeoutMs + lateMs);
    const { signal } = controller;
    const shared: Shared = {
      controller,
      signal,
      timer,
      timeoutMs,
      sharedUntil: now + lateMs,
      sends: 0,
      passed: false,
    };
    this.#running.add(shared);
    return shared;
  }
}
