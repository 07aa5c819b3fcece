import * as fc from "fast-check";
import { expect, test } from "vitest";
import { nextRetryDelay, retryWait } from "../../../src/rules/retry";
import { SEEDED } from "./support";

const WEEK = 7 * 24 * 3_600_000;
const NOW = Date.UTC(2026, 4, 25, 10);
const delay = (rule, failure, random = 0) =>
  nextRetryDelay(
    rule,
    { attemptNumber: 1, status: 500, retryAfter: null, ...failure },
    NOW,
    random,
  );

test.each([
  [{}, [1000, 1000, 1000]],
  [{ strategy: "linear", interval: 50 }, [50, 50, 50]],
  [{ strategy: "exponential", interval: 0 }, [1000, 2000, 4000]],
  [{ strategy: "exponential", interval: WEEK / 2 }, [WEEK / 2, WEEK, WEEK]],
])("%j waits %j", (rule, waits) => expect([1, 2, 3].map((n) => retryWait(rule, n))).toEqual(waits));

test("a failure is final without a rule, or once the retries are used", () => {
  expect([delay(undefined), delay({ count: 0 })]).toEqual([null, null]);
  expect([1, 2, 3].map((attemptNumber) => delay({ count: 2 }, { attemptNumber }))).toEqual([
    1000,
    1000,
    null,
  ]);
});

test.each([
  [[], [301, 404, 429, 500, 501]],
  [
    [429, "404"],
    [404, 429],
  ],
  [["500-599", "!501"], [500]],
  [["!501", 501], []],
  [["!400-499"], [301, 500, 501]],
  [[">=500"], [500, 501]],
  [
    [">500", "<404"],
    [301, 501],
  ],
  [["<=404"], [301, 404]],
])("the list %j retries %j", (codes, retried) => {
  const rule = { count: 1, response_status_codes: codes };
  expect([301, 404, 429, 500, 501].filter((status) => delay(rule, { status }) !== null)).toEqual(
    retried,
  );
});

test.each([null, 520, 527, 530])(
  "a transport error (%s) is retried whatever the list says",
  (status) => {
    expect(delay({ count: 1, response_status_codes: [429, "!500-599"] }, { status })).toBe(1000);
  },
);

test.each([
  ["120", 120_000],
  ["0", 1000],
  ["9".repeat(400), WEEK],
  ["Mon, 25 May 2026 10:01:00 GMT", 60_000],
  ["Monday, 25-May-26 10:01:00 GMT", 60_000],
  ["Mon May 25 10:01:00 2026", 60_000],
  ["Mon, 25 May 2026 09:00:00 GMT", 1000],
  ["Mon, 99 May 2026 99:00:00 GMT", 1000],
  ["-5", 1000],
  ["soon 2099", 1000],
])("Retry-After case %#", (retryAfter, wait) =>
  expect(delay({ count: 1 }, { retryAfter })).toBe(wait),
);

test("jitter adds up to 10%, and waits never shrink or pass the cap", async () => {
  const rules = fc.record({
    strategy: fc.constantFrom("linear", "exponential"),
    interval: fc.nat(WEEK),
  });
  const random = fc.double({ min: 0, max: 1, maxExcluded: true, noNaN: true });
  const property = fc.property(
    rules,
    fc.integer({ min: 1, max: 100 }),
    random,
    (rule, attemptNumber, draw) => {
      const wait = retryWait(rule, attemptNumber);
      const jittered = delay({ ...rule, count: 100 }, { attemptNumber }, draw);
      expect(Number.isInteger(jittered)).toBe(true);
      expect(jittered).toBeGreaterThanOrEqual(wait);
      expect(jittered).toBeLessThanOrEqual(Math.min(wait * 1.1, WEEK));
      expect(retryWait(rule, attemptNumber + 1)).toBeGreaterThanOrEqual(wait);
    },
  );
  await fc.assert(property, SEEDED);
  expect(delay({ count: 1 }, {}, 0.5)).toBe(1050);
});
