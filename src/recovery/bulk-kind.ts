import type { Env } from "../env";
import type { OperationRow, StepResult } from "../store/bulk-operations";
import type { EventKey } from "../store/records/find";
import { type Key, originOf } from "../store/records/types";
import type { BulkFilter } from "./bulk-filter";

export interface Query {
  filter: BulkFilter;
  after: Key | null;
  /** When planning is resumed: the time at which the filter had to match. */
  matchedAt?: number;
}

/** What one type of bulk operation covers, and what it does with that. */
export interface BulkKind {
  /** The most that one step takes. */
  sliceItems: number;
  /** The items, oldest first, in bounded slices. `next` is null at the end. */
  find(env: Env, query: Query): AsyncGenerator<{ keys: EventKey[]; next: Key | null }>;
  /**
   * Safe to repeat, and gives the same result when it is: it is counted in a later transaction.
   * `connectionIds` are those that have something new.
   */
  step(
    env: Env,
    operation: OperationRow,
    keys: EventKey[],
  ): Promise<StepResult & { connectionIds?: string[] }>;
}

export const GONE = "It is no longer stored.";

/** A test that passes only the first record that it sees of an original and its replays. */
export function firstOfEachFamily(): (record: EventKey) => boolean {
  const seen = new Set<string>();
  return (record) => {
    const family = record.owner + originOf(record);
    return !seen.has(family) && Boolean(seen.add(family));
  };
}
