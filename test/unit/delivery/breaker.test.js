import fc from "fast-check";
import { expect, test } from "vitest";
import { afterAttempt, afterEdit, CLOSED, isOpen } from "../../../src/delivery/breaker";
import { SEEDED } from "../rules/support";

const OUTAGES = [null, 429, 500, 503, 599];
const statuses = fc.array(fc.constantFrom(...OUTAGES, ...OUTAGES, 200, 301, 404, 499), {
  maxLength: 12,
});
const after = (answers, setting) =>
  answers.reduce((breaker, status, now) => afterAttempt(breaker, setting, status, now), CLOSED);

test("it is open exactly when the latest attempts were all outages, until a cooldown after the last", () => {
  const property = fc.property(statuses, fc.integer({ min: 1, max: 5 }), (answers, failures) => {
    const setting = { failures, cooldown: 1000 };
    const breaker = after(answers, setting);
    const open =
      answers.slice(-failures).filter((status) => OUTAGES.includes(status)).length === failures;
    expect(isOpen(breaker, setting)).toBe(open);
    if (open) expect(breaker.nextProbeAt).toBe(answers.length - 1 + 1000);
  });
  fc.assert(property, SEEDED);
});

test("without a setting it neither counts nor opens", () => {
  expect(after(OUTAGES, null)).toEqual(CLOSED);
  expect(isOpen(after(OUTAGES, { failures: 1, cooldown: 1000 }), null)).toBe(false);
});

test("an edit of the cooldown counts from the last failure, and another URL starts afresh", () => {
  const config = { url: "https://a.test", circuit_breaker: { failures: 1, cooldown: 9000 } };
  const open = afterAttempt(CLOSED, config.circuit_breaker, 503, 1000);
  const shorter = { ...config, circuit_breaker: { failures: 1, cooldown: 500 } };
  expect(afterEdit(open, config, shorter)).toEqual({ failures: 1, nextProbeAt: 1500 });
  expect(afterEdit(open, config, { ...config, timeout: 100 })).toEqual(open);
  expect(afterEdit(open, config, { ...config, url: "https://b.test" })).toEqual(CLOSED);
});
