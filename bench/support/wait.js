import { setTimeout as sleep } from "node:timers/promises";

export { sleep };

/** Longer than a cron interval, after which upkeep picks up whatever was left behind. */
const STALL_MS = 90_000;

/** Waits until `read()` reaches `target`, however long that takes, as long as it keeps moving. */
export async function reach(what, target, read, everyMs = 5) {
  let [last, movedAt] = [undefined, Date.now()];
  for (let value = await read(); value < target; value = await read()) {
    if (value !== last) [last, movedAt] = [value, Date.now()];
    if (Date.now() - movedAt > STALL_MS) throw new Error(`Only ${value} of ${target} ${what}`);
    await sleep(everyMs);
  }
}

/** Reads until two readings in a row are alike, and returns that reading. */
export async function settle(read, everyMs = 0) {
  for (let last; ; await sleep(everyMs)) {
    const reading = await read();
    if (JSON.stringify(reading) === last) return reading;
    last = JSON.stringify(reading);
  }
}
