// After a rotation the old secret still counts for a while. Each keeps its own overlap, so a second
// rotation does not cut the first one short.
import { Refusal } from "./refusal";

const MAX_OLD_SECRETS = 5;

/** It counts before `until`, in milliseconds. */
interface OldSecret {
  secret: string;
  until: number;
}

export interface Rotating {
  /** Newest first. Version 0.1.0 stored a single one. */
  previous?: OldSecret[] | OldSecret;
}

const countingAt = ({ previous = [] }: Rotating, time: number): OldSecret[] =>
  [previous].flat().filter(({ secret, until }) => secret && time < until);

export const oldSecrets = (rotating: Rotating, time: number): string[] =>
  countingAt(rotating, time).map(({ secret }) => secret);

/** When the last old secret stops counting; null if none counts. */
export function overlapEnd(rotating: Rotating, time: number): number | null {
  const ends = countingAt(rotating, time).map(({ until }) => until);
  return ends.length > 0 ? Math.max(...ends) : null;
}

/** `previous` once `secret` is rotated out. Without an overlap, as after a leak, they all end. */
export function rotatedOut(
  rotating: Rotating,
  secret: string,
  overlap: number,
  now: number,
): OldSecret[] | undefined {
  if (overlap === 0) return undefined;
  const previous = [{ secret, until: now + overlap }, ...countingAt(rotating, now)];
  if (previous.length <= MAX_OLD_SECRETS) return previous;
  const message =
    `${MAX_OLD_SECRETS} old secrets still count. Wait for one to end, ` +
    "or rotate with an overlap of 0, which ends them all.";
  throw new Refusal(409, "too_many_secrets", message);
}
