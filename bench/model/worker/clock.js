// On Cloudflare, `Date.now()` is the time of the last I/O. Here it moves when an invocation starts,
// a call answers or a timer fires, and the model keeps the real clock for itself.
export const realNow = Date.now;
const realWait = scheduler.wait.bind(scheduler);
const realSetTimeout = setTimeout;
const realSetInterval = setInterval;

let now = realNow();

export function moveClock() {
  now = realNow();
}

export function freezeClock() {
  const moving =
    (callback) =>
    (...args) => {
      moveClock();
      callback(...args);
    };
  Date.now = () => now;
  performance.now = () => now;
  scheduler.wait = (...args) => realWait(...args).finally(moveClock);
  globalThis.setTimeout = (callback, ...rest) => realSetTimeout(moving(callback), ...rest);
  globalThis.setInterval = (callback, ...rest) => realSetInterval(moving(callback), ...rest);
}

/** Timers count whole milliseconds, so less than one is not waited for. */
export const wait = (ms) => (ms >= 1 ? realWait(ms) : undefined);

/** Something that does one thing at a time: D1, or an object. */
export class Thread {
  busyMs = 0;
  #freeAt = 0;

  get backlogMs() {
    return Math.max(0, this.#freeAt - realNow());
  }

  /** Books work behind what is booked already, and returns the wait until it starts. */
  book(ms) {
    const waitMs = this.backlogMs;
    this.#freeAt = realNow() + waitMs + ms;
    this.busyMs += ms;
    return waitMs;
  }
}
