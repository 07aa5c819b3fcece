// Who has been given which jobs. A holder (the object itself, a courier, or one pull) has requests,
// and a request has one job or a batch. A holder has at most `lanes` requests open, so those that
// it holds beyond that take no slot of the concurrency limit.
import type { Outcome } from "../../model/rpc/dispatch";
import type { Entry, Leased } from "./entry";
import type { SavedHolder } from "./state";

export interface Holder extends Omit<SavedHolder, "requests" | "kind"> {
  kind: SavedHolder["kind"] | "object";
  requests: Set<LeasedRequest>;
}

export interface LeasedRequest {
  holder: Holder;
  /** Those without an outcome yet. */
  entries: Set<Entry<Leased>>;
  size: number;
  isProbe: boolean;
  /** Jitters the retries of all its jobs alike, so that they can share a batch again. */
  random: number;
  startedAt: number;
  /** Whether the breaker has counted it. */
  isCounted?: boolean;
  /** Whether History has been told that its jobs are being sent. */
  isAnnounced?: boolean;
}

export interface Lease {
  entry: Entry<Leased>;
  request: LeasedRequest;
}

export type Result = Lease & { outcome: Outcome };

export class Leases {
  /** Its sends end with the object, so its leases neither expire nor are saved. */
  readonly own: Holder = {
    id: "",
    kind: "object",
    lanes: Infinity,
    turn: 0,
    expiresAt: Infinity,
    requests: new Set(),
  };
  readonly holders = new Map([[this.own.id, this.own]]);
  /** By `attemptSeq`, oldest first. */
  readonly #open = new Map<number, Lease>();
  /** Their slots are free again. They are applied in batches. */
  readonly results: Result[] = [];

  get jobs(): number {
    return this.#open.size;
  }

  get slots(): number {
    let slots = 0;
    for (const { lanes, requests } of this.holders.values())
      slots += Math.min(lanes, requests.size);
    return slots;
  }

  get nextExpiry(): number {
    const busy = [...this.holders.values()].filter(({ requests }) => requests.size > 0);
    return Math.min(...busy.map(({ expiresAt }) => expiresAt));
  }

  all(): MapIterator<Lease> {
    return this.#open.values();
  }

  get(attemptSeq: number): Lease | undefined {
    return this.#open.get(attemptSeq);
  }

  holder(fields: Omit<Holder, "requests">): Holder {
    const holder = Object.assign(this.holders.get(fields.id) ?? { requests: new Set() }, fields);
    this.holders.set(fields.id, holder as Holder);
    return holder as Holder;
  }

  open(holder: Holder, entries: Entry<Leased>[], isProbe: boolean, now: number): void {
    const request: LeasedRequest = {
      holder,
      entries: new Set(entries),
      size: entries.length,
      isProbe,
      random: Math.random(),
      startedAt: now,
    };
    holder.requests.add(request);
    for (const entry of entries) this.#open.set(entry.state.attemptSeq, { entry, request });
  }

  close(lease: Lease, outcome: Outcome): void {
    const { entry, request } = lease;
    this.#open.delete(entry.state.attemptSeq);
    request.entries.delete(entry);
    if (request.entries.size === 0) request.holder.requests.delete(request);
    this.results.push({ entry, request, outcome });
  }

  of({ requests }: Holder): Lease[] {
    return [...requests].flatMap((request) =>
      [...request.entries].map((entry) => ({ entry, request })),
    );
  }

  encode(): SavedHolder[] {
    return [...this.holders.values()].flatMap(({ requests, kind, ...holder }): SavedHolder[] => {
      if (kind === "object" || requests.size === 0) return [];
      const saved: SavedHolder["requests"] = [...requests].map(({ entries }) =>
        [...entries].map(({ job, state }) => [state.attemptSeq, job.connectionId, job.seq]),
      );
      return [{ ...holder, kind, requests: saved }];
    });
  }
}
