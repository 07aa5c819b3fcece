import { afterAll, beforeAll, expect, test } from "vitest";
import { Instance } from "./support/instance.js";

let instance;
beforeAll(async () => {
  instance = await Instance.start({ worker: "test/faults/worker/offender.js", tickMs: 0 });
  await instance.batch([
    ["CREATE TABLE jobs (seq INTEGER PRIMARY KEY, size INTEGER)"],
    [
      `WITH RECURSIVE n (seq) AS (SELECT 1 UNION ALL SELECT seq + 1 FROM n WHERE seq < 16000)
      INSERT INTO jobs SELECT seq, 1 FROM n`,
    ],
  ]);
});
afterAll(() => instance.stop());

async function violationsOf(what, amount) {
  // With the objects down, ten thousand calls to them cost little.
  await instance.faults({ down: what === "subrequests" ? ["objects"] : [] });
  await instance.post({ url: "http://gateway/in/any" }, JSON.stringify([what, amount]));
  return (await instance.collect()).violations.splice(0);
}

test.each([
  ["connections", 6, 7, "more than 6 pending connections"],
  ["d1Calls", 1000, 1001, "more than 1000 D1 calls"],
  ["subrequests", 10_000, 10_001, "more than 10000 subrequests"],
  ["depth", 16, 17, "more than 16 call depth"],
  ["parameters", 100, 101, "more than 100 parameters"],
  ["statement", 100_000, 100_001, "more than 100000 statement bytes"],
  ["string", 2e6, 2e6 + 1, "more than 2000000 string bytes"],
  ["message", 128_000, 128_001, "more than 128000 message bytes"],
  ["batch", 8, 9, "bytes in a batch"],
  [
    "query",
    "SELECT * FROM sources WHERE config = ''",
    "SELECT * FROM jobs WHERE size = 1 LIMIT 1",
    "SCAN jobs",
  ],
  ["query", "SELECT * FROM jobs t WHERE t.seq = 1", "SELECT size FROM jobs AS t LIMIT 1", "SCAN t"],
  [
    "query",
    "SELECT max(seq) FROM jobs WHERE seq > 0",
    "SELECT max(size) FROM jobs WHERE seq > 0",
    "rows read",
  ],
  [
    "objectQuery",
    "SELECT * FROM jobs WHERE seq = 1",
    "SELECT * FROM jobs WHERE job = ''",
    "SCAN jobs",
  ],
  // Last, because memory is sampled, and its excess can be seen after the call has ended.
  ["memory", 90, 129, "bytes in an isolate"],
])("%s: the guard allows %s and fires at %s", async (what, allowed, refused, message) => {
  expect(await violationsOf(what, allowed)).toEqual([]);
  expect(await violationsOf(what, refused)).toEqual([expect.stringContaining(message)]);
});
