// An actor is `(world, random) => Promise`. It acts until `world.endsAt`, and notes in `world` what
// the checks need to know. Each draws from a random sequence of its own.
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../support/loopback.js";

export async function repeat(world, random, longestGapMs, act) {
  for (;;) {
    await sleep(random.between(0, longestGapMs));
    if (Date.now() >= world.endsAt) return;
    await act();
  }
}

/** Repeats a call until it succeeds. A deletion that failed may have taken effect all the same. */
export const insist = ({ instance }, method, path, body) =>
  until(`${method} ${path} succeeds`, async () => {
    const { status, text } = await instance.attempt(method, path, body);
    if (status === 200 || (status === 404 && method === "DELETE")) return JSON.parse(text);
    if (status >= 400 && status < 500 && status !== 409)
      throw new Error(`${method} ${path}: ${text}`);
  });
