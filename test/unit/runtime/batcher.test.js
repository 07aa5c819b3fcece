import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Batcher } from "../../../src/runtime/batcher";
import { sleep } from "../../../src/runtime/waiting";

const context = { waitUntil() {} };
const submission = fc.record({
  afterMs: fc.nat(8),
  bytes: fc.nat(12),
  spoilsItsBatch: fc.boolean(),
});

test("an item is confirmed only if written, and only a lone one is too large", async () => {
  const property = fc.property(fc.array(submission, { maxLength: 20 }), async (submissions) => {
    const batcher = new Batcher({ maxBytes: 10 });
    const written = [];
    const write = async (items) => {
      if (items.length > 1)
        expect.soft(items.reduce((sum, { bytes }) => sum + bytes, 0)).toBeLessThanOrEqual(10);
      const taken = [...items];
      await sleep(2);
      if (taken[0].spoilsItsBatch) throw new Error("The write failed");
      written.push(...taken);
    };
    const submit = async (item) => {
      await sleep(item.afterMs);
      await batcher.submit(context, item, item.bytes, write);
      expect.soft(written).toContain(item);
    };
    const results = await Promise.allSettled(submissions.map(submit));
    const timesWritten = submissions.map(
      (item) => written.filter((other) => other === item).length,
    );
    expect(timesWritten).toEqual(results.map(({ status }) => Number(status === "fulfilled")));
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test("items that arrive together share a write", async () => {
  const batcher = new Batcher({ maxBytes: 10 });
  const writes = [];
  await Promise.all(
    [1, 2, 3].map((item) => batcher.submit(context, item, 1, async (items) => writes.push(items))),
  );
  expect(writes).toEqual([[1, 2, 3]]);
});
