import { inject } from "vitest";
import { until } from "./waiting";

async function ask(url, command, argument) {
  const response = await fetch(inject("receiverHost"), {
    method: "POST",
    body: JSON.stringify({ url, command, argument }),
  });
  return response.json();
}

function callOf({ base64, ...call }) {
  const bytes = Buffer.from(base64, "base64");
  return {
    ...call,
    bytes,
    get text() {
      return bytes.toString();
    },
  };
}

/**
 * A real HTTP server on a loopback port of its own. A call gets the first reply that fits it, or
 * else 200:
 *   when, times             fits only bodies that hold this text, and only so often
 *   status, headers, body   what to answer
 *   delay, hold             wait so many milliseconds first, or until `release`
 *   drop, endless           cut the connection, or never finish the body
 */
export async function startReceiver(...replies) {
  const url = await ask(null, "start");
  const receiver = {
    url,
    script: (...next) => ask(url, "script", next),
    release: (count) => ask(url, "release", count),
    /** `{count, open, peak}`: calls so far, unanswered now, and unanswered at once at most. */
    load: () => ask(url, "load"),
    calls: async () => (await ask(url, "calls")).map(callOf),
    texts: async () => (await receiver.calls()).map(({ text }) => text),
    /** All calls, once there are at least `count`. */
    async received(count = 1) {
      await until(receiver.load, (load) => load.count >= count);
      return receiver.calls();
    },
    /** Answers what is held, and everything after it, with 200. */
    async recover() {
      await receiver.script();
      await receiver.release();
    },
  };
  await receiver.script(...replies);
  return receiver;
}
