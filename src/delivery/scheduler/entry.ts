// A job and its state in the scheduler.
//
//   arrives ─▶ blocked ─▶ timed ─▶ ready ─▶ leased ─▶ ends
//              (any of the first two may be skipped; a failed attempt leads back to timed)
import type { EventPayload, Job } from "../../model/rpc/job";

export type Waiting =
  /** An earlier job has its order key. */
  | { kind: "blocked" }
  /** A delay or a retry. It keeps this state after its time has come. */
  | { kind: "timed"; at: number }
  | { kind: "ready" };

/** A replay took its place, or its request was erased, while it was being sent. */
export type Withdrawal = "superseded" | "erased";

/** It has been given out for an attempt, and the outcome has not been applied yet. */
export interface Leased {
  kind: "leased";
  /** What its row says, and where it returns to if it is not sent. */
  from: Waiting;
  attemptSeq: number;
  withdrawn?: Withdrawal;
}

export type JobState = Waiting | Leased;

export interface Entry<State extends JobState = JobState> {
  job: Job;
  state: State;
  /** Set while it has no row. A job that is sent soon after it arrives never gets one. */
  freshSince?: number;
  /** Undefined until it is loaded, and null if it turned out to be gone. */
  payload?: EventPayload | null;
}

export const BLOCKED: Waiting = { kind: "blocked" };
export const READY: Waiting = { kind: "ready" };

export const isLeased = (entry: Entry): entry is Entry<Leased> => entry.state.kind === "leased";

export const waitingOf = ({ state }: Entry): Waiting =>
  state.kind === "leased" ? state.from : state;

export const unblocked = ({ due = 0 }: Job, now: number): Waiting =>
  due > now ? { kind: "timed", at: due } : READY;

/** Keys belong to their connection. */
export const orderKeyOf = ({ connectionId, orderKey }: Job): string | null =>
  orderKey === undefined ? null : `${connectionId} ${orderKey}`;

export const fairKeyOf = ({ connectionId, fairKey = "" }: Job): string =>
  `${connectionId} ${fairKey}`;

/** A connection has two shares of its destination: for live traffic, and for bulk replays. */
export const sharesOf = (connectionId: string): [live: string, bulk: string] => [
  `${connectionId}/live/`,
  `${connectionId}/bulk/`,
];

export const shareOf = ({ connectionId, replay }: Job): string =>
  `${connectionId}/${replay?.kind === "bulk" ? "bulk" : "live"}/`;
