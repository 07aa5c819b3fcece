// Chooses the jobs of the next requests and leases them, within every limit.
import type { Dispatch } from "../../model/rpc/dispatch";
import { seqToMs } from "../../model/syntax/ids";
import { MIB } from "../../runtime/platform-limits";
import { weightOf } from "../../store/payloads";
import { type Entry, type Leased, orderKeyOf } from "./entry";
import type { Events } from "./events";
import type { JobQueue } from "./job-queue";
import type { KeyLimits } from "./key-limits";
import type { Holder, Leases } from "./leases";
import { allowance, allowanceAt } from "./limits";
import type { Batching } from "./settings";
import { spend } from "./token-bucket";
import { inTurn, nextJob, nextWake, type Wake } from "./turns";

/** Leases are saved in the state's row. */
const MAX_LEASED_JOBS = 5000;
/** What one answer to a courier or a pull may carry, besides its first request. */
const MAX_GRANT_BYTES = 4 * MIB;

/** About what a job adds to a batch. The sender counts exactly. */
const itemBytes = ({ payload }: Entry): number =>
  payload ? payload.head.length + payload.size + 300 : 0;

export class Grants {
  /** No request starts before this: after a fault of our own, or while expired jobs are ended. */
  notBefore = 0;

  constructor(
    private readonly events: Events,
    private readonly leases: Leases,
    private readonly keyLimits: KeyLimits,
  ) {}

  /** When the rate limit and the breaker next allow a request. */
  get allowedAt(): number {
    return Math.max(this.notBefore, allowanceAt(this.events.settings, this.events.state));
  }

  /** How many more requests may be open now. */
  room(now: number): number {
    return Math.max(0, Math.min(this.#allowance(now), this.#freeSlots));
  }

  refill(now: number): void {
    for (const share of this.#shares())
      share.refill(now, this.events.payloads.jobs, this.keyLimits);
  }

  /** The jobs in memory that may be sent, in about the order in which they will be. */
  upcoming(now: number): Generator<Entry> {
    const hasRoom = (queue: JobQueue): boolean => this.keyLimits.hasRoom(queue, now);
    return inTurn(this.#shares().map((share) => inTurn(Iterator.from(share).filter(hasRoom))));
  }

  /** How many requests the jobs in memory make, as far as there are tokens for them. */
  waiting(now: number): number {
    if (this.#batchAt(now) > now) return 0;
    const size = this.events.settings.batching?.max_events ?? 1;
    let jobs = 0;
    for (const share of this.#shares())
      for (const queue of share) if (this.keyLimits.hasRoom(queue, now)) jobs += queue.length;
    return Math.min(this.#allowance(now), Math.ceil(jobs / size));
  }

  hasJobToGrant(now: number): boolean {
    const hasRoom = this.room(now) > 0 && this.leases.jobs < MAX_LEASED_JOBS;
    return hasRoom && this.#next(now, false) !== undefined;
  }

  wake(now: number): Wake {
    const shares = [...this.#shares()];
    const batchAt = this.#batchAt(now);
    const queueAt = (queue: JobQueue): number => {
      const waitsForBatch = queue.length > 0 && batchAt < Infinity;
      return Math.max(waitsForBatch ? batchAt : queue.nextAt, this.keyLimits.allowedAt(queue));
    };
    const queuesAt = shares.flatMap((share) => [share.listsAt(now), ...[...share].map(queueAt)]);
    return nextWake(queuesAt, this.allowedAt, now);
  }

  /** With `beyondLanes`, the holder may be given more requests than it can have open. */
  grant(holder: Holder, wanted: number, beyondLanes: boolean): Dispatch[][] {
    const { events, leases } = this;
    const { state, settings } = events;
    const now = events.now();
    const isProbe = events.isTripped;
    const most = Math.min(wanted, this.#allowance(now));
    const requests: Dispatch[][] = [];
    let [slots, bytes] = [this.#freeSlots, 0];
    while (requests.length < most && bytes < MAX_GRANT_BYTES && leases.jobs < MAX_LEASED_JOBS) {
      const ahead = holder.requests.size >= holder.lanes;
      if (ahead ? !beyondLanes || slots < 0 : slots <= 0) break;
      const entries = this.#takeRequest(now, isProbe);
      if (entries.length === 0) break;
      leases.open(holder, entries, isProbe, now);
      slots -= Number(!ahead);
      const batch = entries[0]?.state.attemptSeq as number;
      requests.push(
        entries.map(({ job, state: { attemptSeq }, payload }) => ({
          attemptSeq,
          batch,
          job,
          payload,
          ahead,
        })),
      );
      if (holder === leases.own) continue;
      for (const entry of entries) {
        if (entry.payload) bytes += weightOf(entry.payload);
        entry.payload = undefined;
      }
    }
    if (requests.length === 0) return requests;
    if (settings.rate) state.spends = spend(state.spends, settings.rate, now, requests.length);
    if (isProbe)
      state.breaker = { ...state.breaker, nextProbeAt: now + (settings.breaker?.cooldown ?? 0) };
    return requests;
  }

  #takeRequest(now: number, isProbe: boolean): Entry<Leased>[] {
    const { batching } = this.events.settings;
    let entry = this.#next(now, isProbe);
    if (!entry) {
      this.refill(now);
      entry = this.#next(now, isProbe);
    }
    if (!entry || this.#batchAt(now) > now) return [];
    return batching ? this.#takeBatch(entry, batching, now) : [this.#lease(entry, now)];
  }

  #takeBatch(first: Entry, { max_events, max_bytes }: Batching, now: number): Entry<Leased>[] {
    const { backlog } = this.events;
    const batch: Entry<Leased>[] = [];
    let [limit, bytes] = [max_events, 0];
    const add = (entry: Entry, size: number): boolean => {
      const ownLimit = Math.min(limit, entry.job.batchLimit ?? limit);
      if (batch.length > 0 && (batch.length >= ownLimit || bytes + size > max_bytes)) return false;
      [limit, bytes] = [ownLimit, bytes + size];
      batch.push(this.#lease(entry, now));
      return true;
    };
    for (let entry: Entry | undefined = first; entry && add(entry, itemBytes(entry));)
      entry = this.#next(now, false);
    // What room is left goes to the jobs behind those of an order key. The sender loads them.
    for (const head of [...batch]) {
      for (const entry of backlog.behind(head, limit - batch.length)) {
        const { connectionId, fairKey: key = "", due = 0 } = entry.job;
        const mayGo = due <= now && this.keyLimits.hasRoom({ connectionId, key }, now);
        if (entry.state.kind !== "blocked" || !mayGo || !add(entry, itemBytes(head))) break;
      }
    }
    return batch;
  }

  /** When the next batch is full or has waited enough. Never, while payloads are being loaded. */
  #batchAt(now: number): number {
    const { batching } = this.events.settings;
    if (!batching) return 0;
    let [jobs, bytes, oldest] = [0, 0, Infinity];
    const orderKeys: string[] = [];
    for (const entry of this.upcoming(now)) {
      const { seq, due = 0, batchLimit } = entry.job;
      if (entry.payload === undefined) return Infinity;
      bytes += itemBytes(entry);
      if (++jobs >= batching.max_events || bytes >= batching.max_bytes || batchLimit) return 0;
      oldest = Math.min(oldest, Math.max(seqToMs(seq), due));
      const key = orderKeyOf(entry.job);
      if (key !== null) orderKeys.push(key);
    }
    const at = oldest + batching.max_wait;
    const lacking = batching.max_events - jobs;
    return at > now && this.events.backlog.table.hasBlocked(orderKeys, lacking) ? 0 : at;
  }

  #next(now: number, readyFirst: boolean): Entry | undefined {
    return nextJob(this.#shares(), (queue: JobQueue) => {
      const head = queue.head(readyFirst && !this.events.settings.batching);
      const loaded = head?.payload === undefined ? queue.head(false) : head;
      return loaded?.payload !== undefined && this.keyLimits.hasRoom(queue, now)
        ? loaded
        : undefined;
    });
  }

  #lease(entry: Entry, now: number): Entry<Leased> {
    this.keyLimits.spendToken(entry.job, now);
    this.keyLimits.countLeased(entry.job, 1);
    return this.events.backlog.lease(entry, this.events.nextStamp());
  }

  #shares(): ReturnType<Events["backlog"]["shares"]> {
    return this.events.backlog.shares(this.events.isOpen);
  }

  #allowance(now: number): number {
    return now < this.notBefore ? 0 : allowance(this.events.settings, this.events.state, now);
  }

  get #freeSlots(): number {
    return this.events.settings.maxConcurrency - this.leases.slots;
  }
}
