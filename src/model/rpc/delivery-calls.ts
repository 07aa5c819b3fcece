// The calls that delivery's objects answer. Old and new code overlap during a deploy, so a release
// may add calls and optional fields, and not change the others.

import type { Assignment, Dispatch, LiveStatus, Visit } from "./dispatch";
import type { EventPayload, Handover, Stream } from "./job";
import type { OutcomeReport } from "./outcomes";

export interface PullRequest {
  limit: number;
  leaseMs: number;
  waitMs: number;
}

/** Names one attempt of one pull. */
export interface Receipt {
  pullId: string;
  attemptSeq: number;
}

/** What a consumer says of a job, or the API of one that it could not pass on. */
export type PullAnswer =
  { kind: "ack" | "nack" | "returned" | "unsent" } | { kind: "gone"; message?: string };

export interface KeyBacklog {
  connection_id: string;
  key: string;
  backlog: number;
}

export interface DestinationCalls extends Rpc.DurableObjectBranded {
  /** Returns once the batch is on disk. */
  accept(handover: Handover<EventPayload>): Promise<void>;
  /** How far a connection's events have arrived. */
  handed(connectionId: string, generation: string): Promise<Record<Stream, number>>;
  /** A courier reports, renews its leases and asks for more. Safe to repeat. */
  visit(visit: Visit): Promise<Assignment>;
  pull(request: PullRequest): Promise<{ pullId: string; dispatches: Dispatch[] }>;
  /** Returns how many of the receipts were still valid. */
  answer(answers: [Receipt, PullAnswer][]): Promise<number>;
  /** Reads the settings from D1. They hold from the moment that this returns. */
  refresh(): Promise<void>;
  /** Returns once History shows all that has happened here. */
  flush(): Promise<void>;
  /** Ends those that are waiting. With `erased`, those in flight are not recorded or retried. */
  cancel(
    connectionId: string,
    seqs: number[],
    erased?: boolean,
  ): Promise<{ cancelled: number[]; inFlight: number[] }>;
  /** Also picks up work whose alarm was lost. */
  status(): Promise<LiveStatus>;
  /** The fair keys with the most waiting events. */
  longestKeys(limit: number): Promise<KeyBacklog[]>;
  closeTunnels(keyId: string): Promise<void>;
  /** Before a stop: starts no more sends, and returns once those in flight are on disk. */
  drain(patienceMs: number): Promise<void>;
}

export interface CourierCalls extends Rpc.DurableObjectBranded {
  /** Begins a shift from its own alarm, and returns at once. */
  start(): void;
}

export interface RecorderCall {
  report: OutcomeReport;
  bytes: number;
  /** Over how many objects the caller spreads its calls. */
  width: number;
}

export interface RecorderCalls extends Rpc.DurableObjectBranded {
  /** Returns once History has the report, with the width that the load needs. Safe to repeat. */
  record(call: RecorderCall): Promise<{ width: number }>;
}
