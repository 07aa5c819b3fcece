import type { Ending, Stream } from "../model/job";
import type { FreshJobs } from "./backlog";
import { type Breaker, CLOSED } from "./breaker";
import type { Position } from "./job-table";
import type { Spends } from "./token-bucket";

/** What a connection's ready jobs show as: QUEUED, SCHEDULED or HOLD. */
export type Mode = "flowing" | "gated" | "paused";

/** A destination's account of one connection. */
export interface Account extends Record<Stream, number> {
  mode: Mode;
  /** Set while its jobs are being walked through, after a change of mode or to end them. */
  sweep?: Position;
  /** Its jobs up to `through` are to end, even if it has been enabled again since. */
  closing?: { ending: Ending; through: number };
}

export interface CourierState {
  turn: number;
  expiresAt: number;
  leases: [attemptSeq: number, connectionId: string, seq: number][];
}

/** All that a destination object persists outside its two tables. It is one row, written once per change. */
export interface State {
  generation: string;
  /** The latest time in microseconds that was given to a change or an attempt. */
  stamp: number;
  accounts: Record<string, Account>;
  fresh: FreshJobs;
  couriers: Record<string, CourierState>;
  spends: Spends;
  breaker: Breaker;
}

export const emptyState = (generation: string): State => ({
  generation,
  stamp: 0,
  accounts: {},
  fresh: {},
  couriers: {},
  spends: [],
  breaker: CLOSED,
});
