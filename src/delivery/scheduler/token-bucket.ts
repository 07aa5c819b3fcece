import type { RateLimit } from "../../model/rpc/dispatch";

/** Tokens that are out, in groups, oldest first: when its first and last were spent, how many. */
export type Spends = [first: number, last: number, count: number][];

/** Spends this close together share a group and return with its last, to keep the list short. */
const GROUPS_PER_PERIOD = 200;

/** A little more than one period, since a request leaves slightly after its token is spent. */
export const holdMs = ({ periodMs }: RateLimit): number =>
  periodMs + Math.min(periodMs * 0.025, 1000);

export function tokensLeft(spends: Spends, rate: RateLimit, now: number): number {
  const out = spends.reduce(
    (sum, [, last, count]) => (last + holdMs(rate) > now ? sum + count : sum),
    0,
  );
  return Math.max(0, rate.limit - out);
}

export function spend(spends: Spends, rate: RateLimit, now: number, count: number): Spends {
  const out = spends.filter(([, last]) => last + holdMs(rate) > now);
  const latest = out.at(-1);
  if (!latest || now - latest[0] >= rate.periodMs / GROUPS_PER_PERIOD)
    return [...out, [now, now, count]];
  return [...out.slice(0, -1), [latest[0], Math.max(latest[1], now), latest[2] + count]];
}

/** When there is next a token to spend; zero or a past time if there is one now. */
export function nextTokenAt(spends: Spends, rate: RateLimit): number {
  let newer = 0;
  for (const [, last, count] of spends.toReversed()) {
    newer += count;
    if (newer >= rate.limit) return Math.ceil(last + holdMs(rate));
  }
  return 0;
}
