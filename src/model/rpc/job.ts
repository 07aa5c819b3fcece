// What a connection object hands to a destination object. Old and new code overlap during a
// deploy, so a release may add optional fields to these, and not change the others.

import type { ErrorCode, IgnoredReason, RetryKind, Trigger } from "../vocabulary";
import type { Payload } from "./log-entry";

/** What an event sends. */
export interface EventPayload extends Payload {
  request_id: string;
}

export interface JobKeys {
  /** Jobs of a connection with the same one are sent one at a time. */
  orderKey?: string;
  /** Jobs of a connection with different ones take turns. */
  fairKey?: string;
}

/** An event that has not finished. */
export interface Job extends JobKeys {
  connectionId: string;
  seq: number;
  requestSeq: number;
  /** Of its first attempt. */
  trigger: Trigger;
  /** The `seq` of each attempt so far. */
  attempts: number[];
  /** Not to be sent before this time. */
  due?: number;
  /** Set when what is sent is the output of the executions with this `seq`. */
  payloadSeq?: number;
  replay?: {
    kind: RetryKind;
    originSeq: number;
    parentSeq?: number;
    operationId?: string;
    /** Its delivery id is its own event id, and not its origin's. */
    newDeliveryId?: true;
  };
  /** How its latest attempt ended. */
  last?: { status: number | null; error: ErrorCode | null; message?: string };
  /** Attempts that used no retry: probes of an open breaker, and batches that were halved. */
  spared?: number;
  /** The most jobs that it may share a request with, itself included. */
  batchLimit?: number;
}

/** How an event ends without an attempt. */
export interface Ending {
  status: "FAILED" | "CANCELLED";
  error?: ErrorCode;
  message?: string;
  ignored?: IgnoredReason;
  duplicateOfSeq?: number;
}

export const GONE: Ending = {
  status: "FAILED",
  error: "PAYLOAD_UNAVAILABLE",
  message: "The payload is no longer stored",
};

/** Requests from the log, or event replays. Each is handed over in order of `seq`. */
export type Stream = "routed" | "replayed";

export interface Arrival<Parcel> {
  job: Job;
  ending?: Ending;
  /** Saves the destination a read, if it can send soon. */
  parcel?: Parcel;
}

/** Safe to repeat: the destination ignores what is not beyond the `through` of an earlier one. */
export interface Handover<Parcel> {
  generation: string;
  connectionId: string;
  stream: Stream;
  through: number;
  arrivals: Arrival<Parcel>[];
}
