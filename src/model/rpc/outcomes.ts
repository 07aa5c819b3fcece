// What a destination reports of its events and attempts. History stores them under these names.
// A `seq` is a time in microseconds. A field without a value is left out.
import type { ErrorCode, EventStatus, IgnoredReason, RetryKind, Trigger } from "../vocabulary";

/** `payload_seq` of an event whose rules have yet to run to their end: it must not be sent. */
export const UNROUTED = 0;

export interface EventState {
  /** Its request's, which is even. An event replay has an odd one. */
  seq: number;
  request_seq: number;
  status: EventStatus;
  /** The destination's clock. A state never replaces one with a later stamp. */
  stamp: number;
  response_status?: number;
  error_code?: ErrorCode;
  failure_message?: string;
  ignored_reason?: IgnoredReason;
  duplicate_of_seq?: number;
  next_attempt_at?: number;
  /** Set when what is sent is the output of the executions with this `seq`. */
  payload_seq?: number;
  /** For a replay: the original request. With the connection, it names the delivery. */
  origin_seq?: number;
  /** For an event replay: the event that was retried. */
  parent_seq?: number;
  retry_kind?: RetryKind;
  operation_id?: string;
  /** For a replay: it was sent under a delivery id of its own. */
  new_delivery_id?: true;
}

export interface AttemptState {
  seq: number;
  number: number;
  trigger: Trigger;
  latency: number;
  response_status?: number;
  /** Set exactly when it failed. */
  error_code?: ErrorCode;
  method: string;
  url: string;
  /** The reply, or without one, why. */
  body?: string;
}

export interface ReportedEvent extends EventState {
  connection_id: string;
  attempt_seqs: number[];
}

export interface ReportedAttempt extends AttemptState {
  connection_id: string;
  event_seq: number;
  /** Its event's, which saves a search. */
  origin_seq?: number;
}

/** How far History has a connection's events, once it has the report. */
export interface ReportedCursor {
  connection_id: string;
  routed_seq: number;
  replayed_seq: number;
}

/** An attempt comes with its event, or in a later report. */
export interface OutcomeReport {
  events: ReportedEvent[];
  attempts: ReportedAttempt[];
  cursors: ReportedCursor[];
}
