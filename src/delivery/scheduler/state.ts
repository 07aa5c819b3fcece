// What a destination object keeps outside its tables. It is one row, written once per change,
// because rows written are most of the bill.
import type { Breaker } from "../../model/rpc/dispatch";
import type { Ending, Job, Stream } from "../../model/rpc/job";
import { type BreakerBasis, CLOSED } from "./breaker";
import type { Withdrawal } from "./entry";
import type { Records } from "./outbox";
import type { Spends } from "./token-bucket";

export const STATE_KEY = "state";

/** Whether a connection's ready jobs show as QUEUED, SCHEDULED or HOLD. */
export type Mode = "flowing" | "gated" | "paused";

/** What a destination knows of one connection. Each stream has been handed over up to its `seq`. */
export interface Account extends Record<Stream, number> {
  mode: Mode;
  /** What its jobs' keys were, or are being, made for. */
  keyScope?: string;
  /** Set while its jobs are being given new keys, which holds them back. */
  rekeyedTo?: number;
  /** Set while its jobs are being ended, or shown with another status. */
  sweptTo?: number;
  /** Its jobs up to `through` are to end, even if it has been enabled again since. */
  closing?: { ending: Ending; through: number };
}

export interface State {
  generation: string;
  /** The latest time in microseconds that was given to a change or an attempt. */
  stamp: number;
  accounts: Record<string, Account>;
  spends: Spends;
  breaker: Breaker;
  breakerBasis?: BreakerBasis;
}

/** Jobs that have no row, by connection. A `seq` alone stands for a job with nothing special. */
export type FreshJobs = Record<string, (number | Job)[]>;

/** Leases that outlive the object: those of couriers and of pulls. */
export interface SavedHolder {
  id: string;
  kind: "courier" | "consumer";
  lanes: number;
  turn: number;
  expiresAt: number;
  requests: [attemptSeq: number, connectionId: string, seq: number][][];
}

export interface SavedState extends State {
  fresh: FreshJobs;
  holders: SavedHolder[];
  withdrawn: { connectionId: string; seq: number; reason: Withdrawal }[];
  /** Too few yet for a row of the outbox. */
  unreported: Records[];
}

export const emptyState = (generation: string, spends: Spends = []): SavedState => ({
  generation,
  stamp: 0,
  accounts: {},
  spends,
  breaker: CLOSED,
  fresh: {},
  holders: [],
  withdrawn: [],
  unreported: [],
});

export function encodeFresh(job: Job): number | Job {
  const { trigger, payloadSeq, orderKey, fairKey } = job;
  const isPlain = trigger === "INITIAL" && (payloadSeq ?? orderKey ?? fairKey) === undefined;
  return isPlain ? job.seq : job;
}

export const decodeFresh = (connectionId: string, saved: number | Job): Job =>
  typeof saved === "number"
    ? { connectionId, seq: saved, requestSeq: saved, trigger: "INITIAL", attempts: [] }
    : saved;
