import { MAX_WAIT_MS } from "../model/rule-limits";
import type { RetryRule } from "../model/schemas/rules";
import { parseStatusPattern, type StatusPattern } from "../model/syntax/status-pattern";

const DEFAULT_INTERVAL_MS = 1000;
const MAX_JITTER = 0.1;
/**
 * All three HTTP date formats start with a weekday. `Date.parse` alone finds a date in nearly
 * anything.
 */
const HTTP_DATE = /^(Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? .*\d\d:\d\d:\d\d/;
const ISO_DATE = /^\d{4}-\d\d-\d\dT/;

export interface Failure {
  /** From 1. */
  attemptNumber: number;
  /** Null for a transport error. */
  status: number | null;
  retryAfter: string | null;
}

/** The wait before a retry (the first is 1), without jitter. */
export function retryWait(rule: RetryRule, retryNumber: number): number {
  const factor = rule.strategy === "exponential" ? 2 ** (retryNumber - 1) : 1;
  return Math.min((rule.interval || DEFAULT_INTERVAL_MS) * factor, MAX_WAIT_MS);
}

/** Milliseconds until the next attempt, or null if the failure is final. `random` is in [0, 1). */
export function nextRetryDelay(
  rule: RetryRule | undefined,
  failure: Failure,
  now: number,
  random: number,
): number | null {
  if (!rule || failure.attemptNumber > rule.count || !isRetried(rule, failure.status)) return null;
  const wait = retryWait(rule, failure.attemptNumber);
  const jittered = wait + Math.floor(wait * MAX_JITTER * random);
  return Math.min(Math.max(jittered, requestedWait(failure.retryAfter, now)), MAX_WAIT_MS);
}

function isRetried(rule: RetryRule, status: number | null): boolean {
  if (status === null || isCloudflareNetworkFailure(status)) return true;
  const patterns = (rule.response_status_codes ?? []).flatMap(
    (code) => parseStatusPattern(code) ?? [],
  );
  const covers = ({ from, to }: StatusPattern): boolean => from <= status && status <= to;
  if (patterns.some((pattern) => pattern.excluded && covers(pattern))) return false;
  return patterns.every((pattern) => pattern.excluded) || patterns.some(covers);
}

/** On Cloudflare, `fetch` answers with one of these where other runtimes throw. */
export function isCloudflareNetworkFailure(status: number): boolean {
  return (status >= 520 && status <= 527) || status === 530;
}

/** What a Retry-After header asks for; zero or less if it is junk or past. */
function requestedWait(retryAfter: string | null, now: number): number {
  const text = retryAfter?.trim() ?? "";
  if (/^\d+(\.\d+)?$/.test(text)) return Math.ceil(Number(text) * 1000);
  if (ISO_DATE.test(text)) return Date.parse(text) - now || 0;
  // The asctime format names no zone, and means GMT.
  return HTTP_DATE.test(text) ? Date.parse(text.replace(/ \d{4}$/, "$& GMT")) - now || 0 : 0;
}
