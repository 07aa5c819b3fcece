// What passes between a destination object and whoever sends for it. Old and new code overlap during a deploy, so a
// release may add optional fields to these, and not change the others.
import type { Job } from "../model/job";
import type { HeaderMap } from "../model/message";
import type { DestinationConfig, SigningSecrets } from "../model/settings";
import type { SourceAuth } from "../model/source-auth";
import type { Trigger } from "../model/vocabulary";
import type { Parcel } from "../store/parcels";

/** Where and how to send. */
export interface Target {
  config: DestinationConfig;
  credentials: Credentials;
  signing: SigningSecrets | null;
}

export interface Credentials {
  headers: HeaderMap;
  /** Removed from replies before they are stored. */
  secrets: string[];
  /** Why there are none. Attempts then fail without being sent. */
  failure?: string;
}

/** Leave to make one attempt. Its token has been spent. */
export interface Dispatch {
  attemptSeq: number;
  job: Job;
  /** Null when it is gone. */
  parcel: Parcel | null;
  sourceAuth: SourceAuth | null;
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

/** "unsent" is a fault of ours: it uses no retry, and the job goes back to the front of its line. */
export type Outcome = Attempt | { kind: "gone" } | { kind: "unsent" };

export interface Report {
  attemptSeq: number;
  job: Job;
  outcome: Outcome;
}

/** A courier's call: what it has done, what it is still doing, and how much more it can take. */
export interface Visit {
  courierId: string;
  /** Goes up with each call, so that one that arrives late is known as such. */
  turn: number;
  reports: Report[];
  sending: number[];
  freeLanes: number;
}

export interface Assignment {
  target: Target | null;
  dispatches: Dispatch[];
  /** Whether jobs are about to be ready, so that an idle courier should ask again. */
  soon: boolean;
}

/** A courier that has not called for this long has lost its leases, and knows it. */
export const LEASE_MS = 10_000;

export const triggerOf = (job: Job): Trigger =>
  job.attempts.length === 0 ? job.trigger : "AUTOMATIC";
