import type { Stream } from "../model/job";
import type { ConnectionRow } from "./settings";

/** The rules for the requests after `after`. While a connection is not active, its requests make no events. */
export interface Epoch {
  after: number;
  rules: string;
  active: boolean;
}

/** All that a connection object persists, apart from its dedup claims. */
export interface Progress extends Record<Stream, number> {
  generation: string;
  /** The first is the one that the cursor is in. */
  epochs: [Epoch, ...Epoch[]];
  /** After a restore, waiting events up to here are in D1 only, and are handed over like replays. */
  adoptThrough: number;
  /** How often the object has died while deciding what comes next. */
  crashes: number;
}

export function startingProgress(row: ConnectionRow): Progress {
  return {
    generation: row.generation,
    routed: row.routed_seq,
    replayed: 0,
    epochs: [{ after: 0, rules: row.rules, active: true }],
    adoptThrough: row.routed_seq,
    crashes: 0,
  };
}

/** Notes a change of rules or of being active. Returns whether there was one. */
export function noteChange({ epochs }: Progress, row: ConnectionRow): boolean {
  const latest = epochs.at(-1) as Epoch;
  const active = row.disabled_at === null && row.deleted_at === null;
  if (latest.rules === row.rules && latest.active === active) return false;
  epochs.push({ after: row.changed_seq, rules: row.rules, active });
  return true;
}

/** The epoch of the next request, and the last `seq` that it covers. */
export function currentEpoch(progress: Progress): Epoch & { through: number } {
  const { epochs } = progress;
  while (epochs[1] && epochs[1].after <= progress.routed) epochs.shift();
  return { ...epochs[0], through: epochs[1]?.after ?? Number.MAX_SAFE_INTEGER };
}
