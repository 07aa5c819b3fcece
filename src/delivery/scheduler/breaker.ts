import type { Breaker } from "../../model/rpc/dispatch";

export interface BreakerSetting {
  failures: number;
  cooldown: number;
}

/** The settings under which a breaker's failures were counted. */
export interface BreakerBasis {
  address: string;
  cooldown: number | null;
}

export const CLOSED: Breaker = { failures: 0, nextProbeAt: 0 };

export const isTripped = ({ failures }: Breaker, setting?: BreakerSetting | null): boolean =>
  failures >= (setting?.failures ?? Infinity);

/** Any other answer shows that the receiver is alive. `status` is null for a transport error. */
export const isOutage = (status: number | null): boolean =>
  status === null || status === 429 || status >= 500;

export function afterAttempt(
  breaker: Breaker,
  setting: BreakerSetting | null | undefined,
  { status, error }: { status: number | null; error: string | null },
  now: number,
): Breaker {
  if (!setting || !error || !isOutage(status)) return CLOSED;
  return { failures: breaker.failures + 1, nextProbeAt: now + setting.cooldown };
}

/** Another address has not failed yet, and a new cooldown counts from the latest failure. */
export function afterEdit(breaker: Breaker, was: BreakerBasis, is: BreakerBasis): Breaker {
  if (was.address !== is.address || was.cooldown === null || is.cooldown === null) return CLOSED;
  return { ...breaker, nextProbeAt: breaker.nextProbeAt - was.cooldown + is.cooldown };
}
