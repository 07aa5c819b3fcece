// What a connection's next events are made from: entries of the log, and event replays.
import type { Env } from "../env";
import type { Job } from "../model/job";
import type { LoggedEntry, RoutingDetail } from "../model/log-entry";
import type { RequestFacet } from "../store/facets";
import { detailOf, readRequests } from "../store/log";
import { UNROUTED } from "../store/outcomes";
import type { Parcel } from "../store/parcels";
import { RETRY_TRIGGERS } from "../store/routing";
import { type Epoch, type Epochs, epochOf } from "./epochs";

/** An event to be. `parcel` is its request's payload. */
export interface Candidate {
  job: Job;
  parcel: Parcel;
  /** From when a delay counts. An event replay has none, and is not delayed anew. */
  delayFrom?: number;
  /** The time of receipt by which it is deduplicated. A retry has none, and skips that rule. */
  dedupAt?: number;
  /** Its filters and transformations have run before, and only its job's fields are needed. */
  routed?: boolean;
}

const parcelOf = ({ id, head, body, size, object_key }: LoggedEntry): Parcel => ({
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
    const kind = (JSON.parse(entry.facet) as RequestFacet)[2] ?? "single";
    job.trigger = RETRY_TRIGGERS[kind];
    job.replay = { kind, originSeq: origin_seq, operationId: entry.operation_id ?? undefined };
  }
  return { job, parcel: parcelOf(entry), delayFrom: ingested_at, dedupAt };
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
  const parcels = new Map<number, Parcel>();
  const all = jobs.map((job) => job.requestSeq);
  // A read goes in order of requests, so it may end before it reaches the first job's.
  for (const seqs of [all, all.slice(0, 1)]) {
    const { value: rows = [] } = await readRequests(env, seqs).next();
    for (const row of rows) parcels.set(row.seq, parcelOf(row));
    if (parcels.has(seqs[0] as number)) break;
  }
  const candidates: Candidate[] = [];
  for (const job of jobs) {
    const parcel = parcels.get(job.requestSeq);
    if (!parcel) break;
    const routed = job.payloadSeq !== UNROUTED;
    candidates.push({ job: routed ? job : { ...job, payloadSeq: undefined }, parcel, routed });
  }
  return candidates;
}
