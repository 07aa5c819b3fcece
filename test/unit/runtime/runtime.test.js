import * as fc from "fast-check";
import { expect, test } from "vitest";
import { MemoryBudget, OutOfRoom } from "../../../src/runtime/memory-budget";
import { Pace } from "../../../src/runtime/pace";
import { splitByWeight } from "../../../src/runtime/split";
import { mapInParallel, Serial, sleep, within } from "../../../src/runtime/waiting";
import { SEEDED } from "../rules/support";

test("chunks keep the order, and only a lone item may be too heavy", async () => {
  const property = fc.property(fc.array(fc.nat(15)), (weights) => {
    const chunks = splitByWeight(weights, 10, (weight) => weight);
    expect(chunks.flat()).toEqual(weights);
    expect(
      chunks.filter((chunk) => chunk.length !== 1 && chunk.reduce((a, b) => a + b) > 10),
    ).toEqual([]);
  });
  await fc.assert(property, SEEDED);
});

test("mapInParallel runs five at a time, and tries every item before it throws", async () => {
  let [open, peak, done] = [0, 0, 0];
  const mapping = mapInParallel([...Array(12).keys()], async (item) => {
    peak = Math.max(peak, ++open);
    await sleep(1);
    open--;
    if (item === 0) throw new Error("first");
    done++;
  });
  await expect(mapping).rejects.toThrow("first");
  expect([peak, done]).toEqual([5, 11]);
  expect(await mapInParallel([9, 1], (ms) => sleep(ms).then(() => ms))).toEqual([9, 1]);
});

test("Serial goes on after a task that failed", async () => {
  const [serial, order] = [new Serial(), []];
  const slow = serial.run(async () => {
    await sleep(5);
    order.push("slow");
    throw new Error("failed");
  });
  await Promise.allSettled([slow, serial.run(async () => order.push("next"))]);
  expect(order).toEqual(["slow", "next"]);
});

test("within stops waiting", async () => {
  await expect(within(5, new Promise(() => {}))).rejects.toThrow("No answer within 5 ms");
});

test("a memory budget refuses what does not fit, until room is given back", async () => {
  const budget = new MemoryBudget(10);
  const use = (bytes) => budget.use(bytes, 20, async () => "ran");
  await budget.use(6, 20, async () => {
    expect(await use(4)).toBe("ran");
    await expect(use(5)).rejects.toThrow(OutOfRoom);
  });
  expect(await use(50)).toBe("ran");
});

test("of shares that grow side by side, the largest may pass the ceiling", async () => {
  const budget = new MemoryBudget(10);
  const [small, large] = [budget.share(5), budget.share(5)];
  await small.grow(2, 0);
  await large.grow(3, 0);
  await expect(small.grow(1, 0)).rejects.toThrow(OutOfRoom);
  await large.grow(5, 0);
  await expect(large.grow(1, 0)).rejects.toThrow(OutOfRoom);
  large.resize(0);
  await small.grow(1, 0);
  expect(budget.held).toBe(3);
});

test("a pace spaces steady batches out, but not those of a sender that waits for each", () => {
  const waitsOf = (items) => {
    const pace = new Pace(100, 5);
    let now = 1e6;
    return Array.from({ length: 12 }, () => {
      const wait = pace.after(items, now);
      now += wait;
      return wait;
    });
  };
  expect(waitsOf(2)).toEqual([0, 0, 0, 0, 0, 100, 100, 100, 100, 100, 100, 100]);
  expect(waitsOf(1)).toEqual([0, 0, 0, 0, 0, 100, 100, 100, 0, 0, 0, 0]);
});
