import type { DestinationConfig } from "../model/settings";

type Setting = DestinationConfig["circuit_breaker"];

export interface Breaker {
  /** In a row. */
  failures: number;
  nextProbeAt: number;
}

export const CLOSED: Breaker = { failures: 0, nextProbeAt: 0 };

export const isOpen = ({ failures }: Breaker, setting: Setting): boolean =>
  setting !== null && failures >= setting.failures;

/** Any other answer shows that the receiver is alive. `status` is null for a transport error. */
export const isOutage = (status: number | null): boolean =>
  status === null || status === 429 || status >= 500;

export function afterAttempt(
  breaker: Breaker,
  setting: Setting,
  status: number | null,
  now: number,
): Breaker {
  if (setting === null || !isOutage(status)) return CLOSED;
  return { failures: breaker.failures + 1, nextProbeAt: now + setting.cooldown };
}

/** Another address has not failed yet, and a new cooldown counts from the latest failure. */
export function afterEdit(
  breaker: Breaker,
  before: DestinationConfig,
  after: DestinationConfig,
): Breaker {
  const [was, is] = [before.circuit_breaker, after.circuit_breaker];
  if (breaker.failures === 0) return breaker;
  if (!was || !is || before.url !== after.url || before.path !== after.path) return CLOSED;
  return { ...breaker, nextProbeAt: breaker.nextProbeAt - was.cooldown + is.cooldown };
}
