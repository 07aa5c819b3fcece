// Whether a request may start, as pure functions. They serve a destination and a fair key alike.
import type { Breaker, RateLimit } from "../../model/rpc/dispatch";
import { type BreakerSetting, isTripped } from "./breaker";
import { nextTokenAt, type Spends, tokensLeft } from "./token-bucket";

export interface Limits {
  maxConcurrency: number;
  rate: RateLimit | null;
  breaker?: BreakerSetting | null;
}

export interface Usage {
  spends: Spends;
  breaker?: Breaker;
}

/** How many requests the rate limit and the breaker allow now. */
export function allowance(limits: Limits, { spends, breaker }: Usage, now: number): number {
  const tokens = limits.rate ? tokensLeft(spends, limits.rate, now) : Infinity;
  if (!breaker || !isTripped(breaker, limits.breaker)) return tokens;
  return Math.min(tokens, Number(now >= breaker.nextProbeAt));
}

/** The allowance is zero before this time, and positive from then on. */
export function allowanceAt(limits: Limits, { spends, breaker }: Usage): number {
  const tokenAt = limits.rate ? nextTokenAt(spends, limits.rate) : 0;
  return Math.max(tokenAt, breaker && isTripped(breaker, limits.breaker) ? breaker.nextProbeAt : 0);
}
