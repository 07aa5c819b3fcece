import * as fc from "fast-check";
import { expect, test } from "vitest";
import {
  afterAttempt,
  afterEdit,
  CLOSED,
  isTripped,
} from "../../../src/delivery/scheduler/breaker";
import { SEEDED } from "../rules/support";

const OUTAGES = [null, 429, 500, 503, 599];
const statuses = fc.array(fc.constantFrom(...OUTAGES, ...OUTAGES, 200, 301, 404, 499), {
  maxLength: 12,
});
const after = (answers, setting) =>
  answers.reduce(
    (breaker, status, now) => afterAttempt(breaker, setting, { status, error: "FAILED" }, now),
    CLOSED,
  );

test("it trips exactly when the latest attempts were all outages, for a cooldown", async () => {
  const property = fc.property(statuses, fc.integer({ min: 1, max: 5 }), (answers, failures) => {
    const setting = { failures, cooldown: 1000 };
    const breaker = after(answers, setting);
    const open =
      answers.slice(-failures).filter((status) => OUTAGES.includes(status)).length === failures;
    expect(isTripped(breaker, setting)).toBe(open);
    if (open) expect(breaker.nextProbeAt).toBe(answers.length - 1 + 1000);
  });
  await fc.assert(property, SEEDED);
});

test("without a setting it neither counts nor opens", () => {
  expect(after(OUTAGES, null)).toEqual(CLOSED);
  expect(isTripped(after(OUTAGES, { failures: 1, cooldown: 1000 }), null)).toBe(false);
});

test("an edit of the cooldown counts from the last failure, and another URL starts afresh", () => {
  const basis = { address: "a", cooldown: 9000 };
  const open = { failures: 1, nextProbeAt: 10_000 };
  expect(afterEdit(open, basis, { ...basis, cooldown: 500 })).toEqual({
    failures: 1,
    nextProbeAt: 1500,
  });
  expect(afterEdit(open, basis, basis)).toEqual(open);
  expect(afterEdit(open, basis, { ...basis, address: "b" })).toEqual(CLOSED);
});
