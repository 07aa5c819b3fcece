// The calls that ingest objects and connection objects answer. Old and new code overlap during a
// deploy, so a release may add calls and optional fields, and not change the others.
import type { Accepted, Offer } from "./log-entry";

export interface IngestCall {
  entries: Accepted[];
  /** Given to the one object of a source that must keep its order. */
  orderedSourceId?: string;
  /** Over how many objects the caller spreads its calls. */
  width: number;
}

export interface IngestCalls extends Rpc.DurableObjectBranded {
  /** Returns once the entries are durable, with the width that the load needs. Safe to repeat. */
  store(call: IngestCall): Promise<{ width: number }>;
  /** Someone else has spooled requests of this object's source. */
  noteSpooled(): void;
  /** Drains the spool from an alarm, until it is empty. */
  drain(): void;
}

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
