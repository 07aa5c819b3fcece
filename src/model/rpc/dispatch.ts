// What passes between a destination object and whoever sends for it. Old and new code overlap
// during a deploy, so a release may add optional fields to these, and not change the others.

import type { HeaderMap } from "../message";
import type { DestinationConfig, DestinationType, SigningAuth, SigningSecrets } from "../settings";
import type { SourceAuth } from "../source-auth";
import type { Trigger } from "../vocabulary";
import type { EventPayload, Job } from "./job";

/** Where and how to send. */
export interface Target {
  type: DestinationType;
  config: DestinationConfig;
  credentials: Credentials;
  signing: SigningSecrets | null;
}

export interface Credentials {
  headers: HeaderMap;
  /** Removed from replies before they are stored. */
  secrets: string[];
  signer?: SigningAuth;
  /** Why there are none. Attempts then fail without being sent. */
  failure?: string;
}

/** A job that may be attempted once. Its token has been spent. */
export interface Dispatch {
  attemptSeq: number;
  /** The same for the jobs of one request. */
  batch: number;
  job: Job;
  /** Null when it is gone. In a batch it may be missing, and the sender loads it. */
  payload?: EventPayload | null;
  /** Its holder has no lane free for it yet. It is void unless it starts within AHEAD_MS. */
  ahead?: boolean;
  sourceAuth?: SourceAuth | null;
}

export interface Attempt {
  kind: "attempt";
  status: number | null;
  error: "BAD_RESPONSE" | "TIMEOUT" | "CONNECTION_FAILED" | null;
  latency: number;
  method: string;
  url: string;
  /** The reply, or without one, why. */
  body: string;
  retryAfter: string | null;
}

export type Outcome =
  | Attempt
  /** Its payload is no longer stored, or cannot be read. */
  | { kind: "gone"; message?: string }
  /** It was not sent. It uses no retry, and goes back to the front of its queue. */
  | { kind: "returned" }
  /** The same, through a fault of ours, so the destination rests for a moment. */
  | { kind: "unsent" };

export interface Report {
  attemptSeq: number;
  job: Job;
  outcome: Outcome;
}

/** A courier's call: what it has done, what it still holds, and how much more it can take. */
export interface Visit {
  courierId: string;
  /** Goes up with each call, so that one that arrives late is known as such. */
  turn: number;
  reports: Report[];
  /** The `attemptSeq` of each job that it holds. */
  sending: number[];
  /** How many requests it can have open. A courier of release 0.1.0 gives neither of these two. */
  lanes?: number;
  /** How many more requests it takes. */
  wanted?: number;
  /** Its shift is over. */
  isLeaving?: boolean;
  /** Its number, if it runs in an object. */
  standIn?: number;
}

export interface Assignment {
  target: Target | null;
  dispatches: Dispatch[];
}

/** A courier that has not called for this long has lost its leases, and knows it. */
export const LEASE_MS = 10_000;
/** Counted from the start of the courier's call. */
export const AHEAD_MS = 800;

export const triggerOf = (job: Job): Trigger =>
  job.attempts.length === 0 ? job.trigger : "AUTOMATIC";

export interface RateLimit {
  limit: number;
  periodMs: number;
}

export interface Breaker {
  /** In a row. */
  failures: number;
  nextProbeAt: number;
}

export interface LiveStatus {
  inFlight: number;
  rate: RateLimit | null;
  tokensLeft: number | null;
  breaker: (Breaker & { open: boolean }) | null;
  tunnelConnected: boolean | null;
}
