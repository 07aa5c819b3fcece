// What a connection's next events are made from: entries of the log, and event replays.
import type { Env } from "../env";
import type { EventPayload, Job } from "../model/rpc/job";
import type { LoggedEntry, RoutingDetail } from "../model/rpc/log-entry";
import { UNROUTED } from "../model/rpc/outcomes";
import type { RetryKind, Trigger } from "../model/vocabulary";
import { detailOf, parseFacet } from "../store/log/entries";
import { loadPayloads } from "../store/records/payloads";
import type { EventView } from "../store/records/subjects";
import { type Epoch, type Epochs, epochOf } from "./epochs";

/** An event to be. `payload` is its request's. */
export interface Candidate {
  job: Job;
  payload: EventPayload;
  /** From when a delay counts. An event replay has none, and is not delayed anew. */
  delayFrom?: number;
  /** The time of receipt by which it is deduplicated. A retry has none, and skips that rule. */
  dedupAt?: number;
  /** Its filters and transformations have run before, and only its job's fields are needed. */
  routed?: boolean;
}

const RETRY_TRIGGERS: Record<RetryKind, Trigger> = { single: "MANUAL", bulk: "BULK_RETRY" };

const payloadOf = ({ id, head, body, size, object_key }: LoggedEntry): EventPayload => ({
  request_id: id,
  head,
  body,
  size,
  object_key,
});

function candidateOf(connectionId: string, entry: LoggedEntry, dedupAt?: number): Candidate {
  const { seq, origin_seq, ingested_at } = entry;
  const job: Job = { connectionId, seq, requestSeq: seq, trigger: "INITIAL", attempts: [] };
  if (origin_seq) {
    const kind = parseFacet(entry.facet).retry_kind ?? "single";
    job.trigger = RETRY_TRIGGERS[kind];
    job.replay = {
      kind,
      originSeq: origin_seq,
      operationId: entry.operation_id ?? undefined,
      newDeliveryId: detailOf(entry).new_delivery_id,
    };
  }
  return { job, payload: payloadOf(entry), delayFrom: ingested_at, dedupAt };
}

export interface Run {
  /** Undefined if there are no candidates. */
  epoch?: Epoch;
  candidates: Candidate[];
  /** The last entry that is either among the candidates or makes no event. */
  through: number;
}

/** The first entries that fall under one epoch, with `limit` candidates at most. */
export function nextRun(
  connection: { id: string; createdAt: number; epochs: Epochs },
  entries: LoggedEntry[],
  limit: number,
): Run {
  const run: Run = { candidates: [], through: 0 };
  for (const entry of entries) {
    const { spooled, connection_ids, received_at }: RoutingDetail = detailOf(entry);
    const epoch = epochOf(connection.epochs, connection.createdAt, entry, spooled === true);
    if (epoch?.active && connection_ids?.includes(connection.id) !== false) {
      run.epoch ??= epoch;
      if (run.epoch !== epoch || run.candidates.length === limit) break;
      const dedupAt = entry.origin_seq ? received_at : entry.ingested_at;
      run.candidates.push(candidateOf(connection.id, entry, dedupAt));
    }
    run.through = entry.seq;
  }
  return run;
}

/** The first of these jobs with their requests, as many as one read gives. Empty if it is gone. */
export async function withRequests(env: Env, jobs: Job[]): Promise<Candidate[]> {
  const keys = jobs.map((job) => ({ owner: job.connectionId, request_seq: job.requestSeq }));
  const payloads = await loadPayloads(env, keys);
  const candidates: Candidate[] = [];
  for (const [position, job] of jobs.entries()) {
    const payload = payloads[position];
    if (!payload) break;
    const routed = job.payloadSeq !== UNROUTED;
    candidates.push({ job: routed ? job : { ...job, payloadSeq: undefined }, payload, routed });
  }
  return candidates;
}

/** The job of an event that waits in History. */
export function jobOf(event: EventView): Job {
  const { retry_kind: kind, attempt_seqs: attempts } = event;
  const last = { status: event.response_status ?? null, error: event.error_code ?? null };
  return {
    connectionId: event.owner,
    seq: event.seq,
    requestSeq: event.request_seq,
    trigger: event.status === "HOLD" ? "UNPAUSE" : kind ? RETRY_TRIGGERS[kind] : "INITIAL",
    attempts,
    due: event.next_attempt_at,
    payloadSeq: event.payload_seq,
    last: attempts.length > 0 ? last : undefined,
    replay: kind && {
      kind,
      originSeq: event.origin_seq as number,
      parentSeq: event.parent_seq,
      operationId: event.operation_id,
      newDeliveryId: event.new_delivery_id,
    },
  };
}
