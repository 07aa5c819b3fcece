// Where a connection's next events come from: the log, and event replays.
import type { Env } from "../env";
import type { Job } from "../model/job";
import type { RetryKind, Trigger } from "../model/vocabulary";
import { EVENT_PART, type EventFacet, IS_WAITING, type RequestFacet } from "../store/facets";
import { EVENTS, laneRows, withLanes } from "../store/lanes";
import {
  detailOf,
  type LoggedEntry,
  type Offer,
  READ_BYTES,
  READ_ROWS,
  readRequests,
} from "../store/log";
import { type EventRow, UNROUTED } from "../store/outcomes";
import type { Parcel } from "../store/parcels";
import { weightOf } from "../store/payloads";
import { all, sql } from "../store/sql";
import type { Candidate } from "./decide";

const TRIGGERS: Record<RetryKind, Trigger> = { single: "MANUAL", bulk: "BULK_RETRY" };

const parcelOf = ({ id, head, body, size, object_key }: LoggedEntry): Parcel => ({
  request_id: id,
  head,
  body,
  size,
  object_key,
});

/** Null for a replay that is meant for other connections. */
export function candidateOf(connectionId: string, entry: LoggedEntry): Candidate | null {
  const job: Job = {
    connectionId,
    seq: entry.seq,
    requestSeq: entry.seq,
    trigger: "INITIAL",
    attempts: [],
  };
  if (entry.origin_seq) {
    if (detailOf(entry).connection_ids?.includes(connectionId) === false) return null;
    const kind = (JSON.parse(entry.facet) as RequestFacet)[2] ?? "single";
    job.trigger = TRIGGERS[kind];
    job.replay = {
      kind,
      originSeq: entry.origin_seq,
      operationId: entry.operation_id ?? undefined,
    };
  }
  return { job, parcel: parcelOf(entry), receivedAt: entry.ingested_at };
}

/** Entries that ingress passed along with its wake-ups. */
export class Offers {
  #offers: Offer[] = [];
  #bytes = 0;

  get isEmpty(): boolean {
    return this.#offers.length === 0;
  }

  /** Refuses when it holds too much; the entries are then read from D1. */
  add(offer: Offer): boolean {
    if (this.#bytes > READ_BYTES) return false;
    this.#offers.push(offer);
    for (const entry of offer.entries) this.#bytes += weightOf(entry);
    return true;
  }

  /** Empties itself. `complete` is false if there were further entries, beyond a gap. */
  take(after: number): { entries: LoggedEntry[]; complete: boolean } {
    const offers = this.#offers.sort((a, b) => a.previous - b.previous);
    this.#offers = [];
    this.#bytes = 0;
    const entries: LoggedEntry[] = [];
    for (const offer of offers) {
      const reached = entries.at(-1)?.seq ?? after;
      if (offer.previous > reached) return { entries, complete: false };
      for (const entry of offer.entries) if (entry.seq > reached) entries.push(entry);
    }
    return { entries, complete: true };
  }
}

function jobOf(row: EventRow): Job {
  const [status, responseStatus, error, kind] = JSON.parse(row.facet) as EventFacet;
  const attempts: number[] = JSON.parse(row.attempts);
  return {
    connectionId: row.connection_id,
    seq: row.seq,
    requestSeq: row.request_seq,
    trigger: status === "HOLD" ? "UNPAUSE" : kind ? TRIGGERS[kind] : "INITIAL",
    attempts,
    due: row.next_attempt_at ?? undefined,
    payloadSeq: row.payload_seq ?? undefined,
    last: attempts.length > 0 ? { status: responseStatus, error } : undefined,
    replay: kind
      ? {
          kind,
          originSeq: row.origin_seq as number,
          parentSeq: row.parent_seq ?? undefined,
          operationId: row.operation_id ?? undefined,
        }
      : undefined,
  };
}

/** Events that wait in D1 for their destination to learn of them: event replays, and after a restore all. */
export async function readReplays(
  db: D1Database,
  connectionId: string,
  after: number,
  adoptThrough: number,
): Promise<Job[]> {
  const facets =
    after < adoptThrough ? IS_WAITING : sql`${IS_WAITING} AND ${EVENT_PART.retryKind} IS NOT NULL`;
  const filter = { ledger: EVENTS, owners: sql`id = ${connectionId}`, facets };
  const rows = await all<EventRow>(
    db,
    sql`${withLanes(filter)} SELECT * FROM events WHERE connection_id = ${connectionId} AND seq IN (
        SELECT t.seq FROM ${laneRows(filter)} WHERE t.seq > ${after} AND (t.seq % 2 = 1 OR t.seq <= ${adoptThrough})
        ORDER BY t.seq LIMIT ${READ_ROWS}
      ) ORDER BY seq`,
  );
  return rows.map(jobOf);
}

/** The first of these jobs with their requests' payloads, as many as one read gives. Empty if the first has none. */
export async function withRequests(env: Env, jobs: Job[]): Promise<Candidate[]> {
  const parcels = new Map<number, Parcel>();
  for (const seqs of [
    jobs.map((job) => job.requestSeq),
    jobs.slice(0, 1).map((job) => job.requestSeq),
  ]) {
    const { value: rows = [] } = await readRequests(env, seqs).next();
    for (const row of rows) parcels.set(row.seq, parcelOf(row));
    if (parcels.has(seqs[0] as number)) break;
  }
  const candidates: Candidate[] = [];
  for (const job of jobs) {
    const parcel = parcels.get(job.requestSeq);
    if (!parcel) break;
    const routed = job.payloadSeq !== UNROUTED;
    candidates.push({
      job: routed ? job : { ...job, payloadSeq: undefined },
      parcel,
      receivedAt: null,
      routed,
    });
  }
  return candidates;
}
