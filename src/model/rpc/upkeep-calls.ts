/** Each group of chores has an object of that name. */
export const UPKEEP_GROUPS = ["general", "archiving", "expiring"] as const;
export type UpkeepGroup = (typeof UPKEEP_GROUPS)[number];

export interface UpkeepCalls extends Rpc.DurableObjectBranded {
  /** Sets the object's alarm, should it have none or one that is long overdue. */
  ensureScheduled(): Promise<void>;
}
