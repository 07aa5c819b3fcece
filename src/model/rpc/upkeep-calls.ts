export interface UpkeepCalls extends Rpc.DurableObjectBranded {
  /** Sets the object's alarm, should it have none or one that is long overdue. */
  ensureScheduled(): Promise<void>;
}
