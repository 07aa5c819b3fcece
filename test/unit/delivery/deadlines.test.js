import { expect, test } from "vitest";
import { Deadlines } from "../../../src/delivery/deadlines";
import { sleep } from "../../../src/runtime/waiting";

const abortedAt = ({ signal }) =>
  new Promise((done) => signal.addEventListener("abort", () => done(Date.now())));

test("no send times out early, whichever others share its deadline or finish first", async () => {
  const deadlines = new Deadlines();
  const waits = [];
  for (let n = 0; n < 20; n++) {
    const [startedAt, timeout] = [Date.now(), n % 7 === 6 ? 600 : 500];
    const deadline = deadlines.start(timeout);
    deadlines.finish(deadlines.start(timeout));
    waits.push(abortedAt(deadline).then((at) => [at - startedAt >= timeout, deadline.passed]));
    await sleep(1);
  }
  expect(await Promise.all(waits)).toEqual(Array(20).fill([true, true]));
});

test("a send that starts after all others have finished still times out", async () => {
  const deadlines = new Deadlines();
  const first = deadlines.start(500);
  deadlines.finish(first);
  await abortedAt(deadlines.start(500));
  expect(first.signal.aborted).toBe(false);
});

test("abandoning aborts sends without calling it a timeout, and starts no more", () => {
  const deadlines = new Deadlines();
  const deadline = deadlines.start(30_000);
  deadlines.abandon();
  expect([deadline.signal.aborted, deadline.passed, deadlines.start(30_000)]).toEqual([
    true,
    false,
    null,
  ]);
  deadlines.finish(deadline);
});
