import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { ApiError } from "../client";

const RETRY_WAITS_MS = [200, 1000, 5000, 15_000];
const OBJECTS_AT_ONCE = 4;

/** For calls that are safe to repeat: one hiccup must not end a copy that takes hours. */
export async function patiently<Result>(call: () => Promise<Result>): Promise<Result> {
  for (const wait of RETRY_WAITS_MS) {
    try {
      return await call();
    } catch (error) {
      if (
        error instanceof ApiError &&
        error.status > 0 &&
        error.status < 500 &&
        error.status !== 429
      )
        throw error;
      await sleep(wait);
    }
  }
  return call();
}

export const mapObjects = <Item, Result>(
  items: Item[],
  move: (item: Item) => Promise<Result>,
): Promise<Result[]> => Readable.from(items).map(move, { concurrency: OBJECTS_AT_ONCE }).toArray();
