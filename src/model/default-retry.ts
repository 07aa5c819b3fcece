import type { RetryRule } from "./schemas/rules";

/**
 * The rule that a new connection starts with in the dashboard and on the command line; the API
 * adds none. Fifteen waits that double from 8 s add up to three days.
 */
export const DEFAULT_RETRY_RULE = {
  type: "retry",
  strategy: "exponential",
  interval: 8000,
  count: 15,
} as const satisfies RetryRule;
