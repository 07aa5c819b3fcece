// The three kinds of stored record. Their fields are the archive's format (docs/storage.md), so a
// release may add optional ones and not change the others. A `seq` is a time in microseconds.

import type { RoutingDetail } from "../../model/rpc/log-entry";
import type { AttemptState, EventState } from "../../model/rpc/outcomes";
import type { LogLine } from "../../model/schemas/history";
import {
  isWaiting,
  type RejectionCause,
  type RequestStatus,
  type RetryKind,
} from "../../model/vocabulary";

/** A record's place: its source or connection, and its `seq`. */
export interface Key {
  owner: string;
  seq: number;
}

export interface RequestDetail extends RoutingDetail {
  cause?: RejectionCause;
  message?: string;
  /** At which a rejected request arrived; some providers sign it. */
  url?: string;
  /** The request that this one replays. */
  parent_id?: string;
}

/** Its payload is stored beside it. */
export interface StoredRequest {
  /** Even, and rising within a source. */
  seq: number;
  id: string;
  status: RequestStatus;
  verified: boolean;
  ingested_at: number;
  retry_kind?: RetryKind;
  /** For a replay: the request as it first arrived. */
  origin_seq?: number;
  operation_id?: string;
  detail?: RequestDetail;
  /** Where its body is, if that is an R2 object of its own. */
  object_key?: string;
}

export interface StoredEvent extends EventState {
  request_id: string;
  attempts: AttemptState[];
  /** When it last changed, if the state with its `stamp` only said the same again. */
  changed_seq?: number;
  /** A failure that someone has decided to leave. */
  dismissed?: true;
  /** A replay that is sent under its own id, not its delivery's. */
  new_delivery_id?: true;
}

/** All events of one connection that came of one webhook: the first, and its replays. */
export interface Delivery {
  /** The original request's. */
  seq: number;
  /** In order of `seq`. */
  events: StoredEvent[];
}

/** The transformations that ran for one event. Their outputs are stored beside it, as a list. */
export interface Transformed {
  /** The event's. */
  seq: number;
  request_seq: number;
  request_id: string;
  steps: { transformation_id: string; error?: string; logs: LogLine[] }[];
  /** Outputs that are R2 objects of their own. */
  object_keys?: string[];
}

export const originOf = (record: { seq: number; origin_seq?: number }): number =>
  record.origin_seq ?? record.seq;

const SHOWN = [
  "status",
  "response_status",
  "error_code",
  "next_attempt_at",
  "payload_seq",
] as const;

const bySeq = (a: { seq: number }, b: { seq: number }): number => a.seq - b.seq;

/**
 * In any order and however often: a success is final, and an older state never replaces a newer.
 */
export function applyState(delivery: Delivery, state: EventState, requestId: string): void {
  const position = delivery.events.findIndex(({ seq }) => seq === state.seq);
  const known = delivery.events[position];
  if (!known) {
    delivery.events.push({ ...state, request_id: requestId, attempts: [] });
    delivery.events.sort(bySeq);
    return;
  }
  const isFinal = known.status === "SUCCESSFUL";
  if (isFinal === (state.status === "SUCCESSFUL") ? state.stamp <= known.stamp : isFinal) return;
  const { request_id, attempts, dismissed, new_delivery_id } = known;
  const isSame = SHOWN.every((field) => state[field] === known[field]);
  const changed_seq = isSame ? (known.changed_seq ?? known.stamp) : undefined;
  const kept = { request_id, attempts, dismissed, new_delivery_id, changed_seq };
  delivery.events[position] = { ...state, ...kept };
}

export function addAttempt(event: StoredEvent, attempt: AttemptState): void {
  if (event.attempts.some(({ seq }) => seq === attempt.seq)) return;
  event.attempts.push(attempt);
  event.attempts.sort(bySeq);
}

/** Whether a replay has succeeded or is under way. */
export const isCovered = ({ events }: Delivery): boolean =>
  events.some(
    ({ retry_kind, status }) => retry_kind && (status === "SUCCESSFUL" || isWaiting(status)),
  );

/** The one failure of a delivery that someone still has to deal with: its latest. */
export function unresolvedOf(delivery: Delivery): StoredEvent | undefined {
  const latest = delivery.events.findLast(({ status }) => status === "FAILED");
  return latest && !latest.dismissed && !isCovered(delivery) ? latest : undefined;
}
