import { once } from "node:events";
import { createServer, request } from "node:http";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const ignore = () => {};

export async function listen(handler) {
  const server = createServer({ keepAliveTimeout: 600_000 }, handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  return { url: `http://127.0.0.1:${server.address().port}`, close };
}

/**
 * Never throws: without an answer, the status is 0. A Readable goes out without a declared length.
 */
export function exchange(method, url, body, headers) {
  return new Promise((done) => {
    const failed = (error) => done({ status: 0, text: error.message });
    // A socket of its own, as a kept one may be closing.
    const outgoing = request(url, { method, headers, agent: false }, (response) => {
      const { statusCode: status, headers } = response;
      text(response).then((text) => done({ status, headers, text }), failed);
    }).on("error", failed);
    // A refusal can come while the body is still being written, and then the request no longer
    // watches its socket.
    outgoing.on("socket", (socket) => socket.off("error", ignore).on("error", ignore));
    if (body instanceof Readable) body.pipe(outgoing);
    else outgoing.end(body);
  });
}

/** Waits for `check` to give something truthy, and returns that. */
export async function until(what, check, { timeout = 40_000, every = 100 } = {}) {
  for (const deadline = Date.now() + timeout; Date.now() < deadline; await sleep(every)) {
    const result = await check();
    if (result) return result;
  }
  throw new Error(`Gave up after ${timeout} ms waiting until ${what}`);
}

/** Runs `task` for each item, so many at a time, and returns the results in order. */
export async function inParallel(items, width, task) {
  const results = [];
  const pending = items.entries();
  const lane = async () => {
    for (const [position, item] of pending) results[position] = await task(item);
  };
  await Promise.all(Array.from({ length: width }, lane));
  return results;
}

export const range = (length, first = 0) =>
  Array.from({ length }, (_, position) => first + position);
