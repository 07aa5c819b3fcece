// The calls that connection objects answer. Old and new code overlap during a deploy, so a release
// may add calls and optional fields, and not change the others.
import type { Offer } from "./log-entry";

export interface ConnectionCalls extends Rpc.DurableObjectBranded {
  /** There is something new in the log, or among the replays. Does not wait for its routing. */
  wake(offers?: Offer[]): void;
  /** Wakes, and waits a while for routing to catch up. Returns whether it has. */
  catchUp(patienceMs: number): Promise<boolean>;
  /** Reads the settings from D1. They hold from the moment that this returns. */
  refresh(): Promise<void>;
  /** Forgets what was derived from requests that are being erased. */
  forget(seqs: number[]): Promise<void>;
  /** Whether requests that wait may fall under earlier rules with this transformation. */
  mayRun(transformationId: string): Promise<boolean>;
}
