// What is done differently because the local runtime is not Cloudflare. There, D1, R2, the objects
// and the Worker share one thread, which looks at a few sockets per turn of its event loop, and
// only when nothing else is ready. Calls take no time, and nothing is billed.
import { sleep } from "./waiting";

/** `serve` sets SINGLE_ISOLATE: one isolate takes all requests, so it batches them by itself. */
export const isSingleIsolate = (env: { SINGLE_ISOLATE?: string }): boolean =>
  env.SINGLE_ISOLATE === "1";

/** Miniflare passes every `fetch` through one more Worker, so `serve` binds the network itself. */
export const fetchOutside = (
  env: { NETWORK?: Fetcher },
  url: string,
  init: RequestInit,
): Promise<Response> => (env.NETWORK ? env.NETWORK.fetch(url, init) : fetch(url, init));

const ITEMS_PER_TURN = 6;
const MAX_TURNS = 12;

/**
 * Gives up a turn, and more if about so many requests are likely to be waiting at their sockets.
 * Otherwise a quick sender would starve the other senders, and all of them the deliveries.
 */
export async function yieldToSockets(expected = 0): Promise<void> {
  const turns = Math.min(expected / ITEMS_PER_TURN, MAX_TURNS);
  for (let turn = 0; turn <= turns; turn++) await sleep(0);
}
