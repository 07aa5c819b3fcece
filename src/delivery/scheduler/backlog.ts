// A destination's unfinished jobs. Each is on disk, as a row or as a fresh job, and those that are
// next or leased are in memory too. Of the jobs with one order key, all but one are blocked.
//
//   backlog ─▶ shares (two per connection) ─▶ queues (one per fair key) ─▶ jobs
import type { Job } from "../../model/rpc/job";
import {
  BLOCKED,
  type Entry,
  isLeased,
  type Leased,
  orderKeyOf,
  READY,
  shareOf,
  sharesOf,
  unblocked,
  waitingOf,
} from "./entry";
import { Fresh } from "./fresh";
import type { JobQueue } from "./job-queue";
import { JobTable } from "./job-table";
import { Share } from "./share";
import { decodeFresh, type FreshJobs } from "./state";

/** How many jobs of a share are kept in memory, at least, if it has them. */
export const DEPTH = 256;

export class Backlog {
  readonly table: JobTable;
  readonly fresh = new Fresh();
  readonly #inMemory = new Map<string, Map<number, Entry>>();
  readonly #shares = new Map<string, Share>();
  /** The shares that may have jobs. The first has the next turn. */
  readonly #turns = new Set<Share>();

  constructor(storage: DurableObjectStorage) {
    this.table = new JobTable(storage);
  }

  /** Picks up where the object left off. Returns the jobs that were fresh, which now have rows. */
  restore(connectionIds: string[], fresh: FreshJobs): Entry[] {
    for (const id of connectionIds) this.reload(id);
    const entries = Object.entries(fresh).flatMap(([id, jobs]) =>
      jobs.map((saved) => ({ job: decodeFresh(id, saved), state: READY })),
    );
    this.table.put(entries);
    return entries;
  }

  /** Forgets what is in memory of a connection that has no fresh and no leased job. */
  reload(connectionId: string): void {
    this.#inMemory.delete(connectionId);
    for (const name of sharesOf(connectionId)) {
      this.#turns.delete(this.#shares.get(name) as Share);
      this.#shares.delete(name);
      this.#turns.add(this.#share(connectionId, name));
    }
  }

  /** In turn. */
  *shares(isOpen: (connectionId: string) => boolean): Generator<Share> {
    for (const share of this.#turns) {
      if (share.isEmpty) this.#turns.delete(share);
      else if (isOpen(share.connectionId)) yield share;
    }
  }

  *inMemory(): Generator<Entry> {
    for (const entries of this.#inMemory.values()) yield* entries.values();
  }

  /** Sets each entry's state. Returns those that got a row. */
  add(entries: Entry[], now: number, mayStay: boolean): Entry[] {
    const inUse = this.table.keysInUse(entries.flatMap(({ job }) => orderKeyOf(job) ?? []));
    if (mayStay) this.#catchUp(entries);
    const needRows = entries.filter((entry) => {
      const key = orderKeyOf(entry.job);
      const isBlocked = key !== null && (inUse.has(key) || this.fresh.orderKeys.has(key));
      entry.state = isBlocked ? BLOCKED : unblocked(entry.job, now);
      if (key !== null) inUse.add(key);
      return !this.#enter(entry, mayStay) || !this.fresh.add(entry, now);
    });
    this.table.put(needRows);
    return needRows;
  }

  /** Gives rows to the fresh jobs that arrived before a time, and returns them. */
  spill(arrivedBefore: number): Entry[] {
    if (this.fresh.since >= arrivedBefore) return [];
    const entries = [...this.fresh].filter(({ freshSince = 0 }) => freshSince < arrivedBefore);
    for (const entry of entries) this.fresh.remove(entry);
    this.table.put(entries);
    return entries;
  }

  /** Sends a job's queue and its share to the back. */
  endTurn({ job }: Entry): void {
    const share = this.#shareOf(job);
    share.endTurn(share.queue(job.fairKey));
    if (this.#turns.size > 1) this.#turns.delete(share);
    this.#turns.add(share);
  }

  lease(entry: Entry, attemptSeq: number): Entry<Leased> {
    const { job } = entry;
    const queue = this.#queueOf(job);
    queue.remove(entry);
    queue.leased.add(job.seq);
    this.#entriesOf(job.connectionId).set(job.seq, entry);
    this.endTurn(entry);
    entry.state = { kind: "leased", from: waitingOf(entry), attemptSeq };
    return entry as Entry<Leased>;
  }

  /** For a leased job that was not sent. */
  putBack(entry: Entry): void {
    const queue = this.#queueOf(entry.job);
    queue.leased.delete(entry.job.seq);
    entry.state = waitingOf(entry);
    if (entry.state.kind === "blocked") this.#forget(entry);
    else queue.putBack(entry);
  }

  /** For leased jobs whose `due` has been set. */
  reschedule(entries: Entry[]): void {
    for (const entry of entries) {
      const isBlocked = waitingOf(entry).kind === "blocked";
      this.fresh.remove(entry);
      this.#forget(entry);
      entry.state = isBlocked ? BLOCKED : { kind: "timed", at: entry.job.due as number };
      this.#enter(entry, false);
    }
    this.table.put(entries);
  }

  /** Ends jobs. Returns those that were next behind them, and are no longer blocked. */
  finish(entries: Entry[], now: number): Entry[] {
    for (const entry of entries) this.#forget(entry);
    this.table.remove(entries.filter((entry) => !this.fresh.remove(entry)));
    const next = entries
      .flatMap((entry) =>
        waitingOf(entry).kind === "blocked" ? [] : (orderKeyOf(entry.job) ?? []),
      )
      .flatMap((key) => this.#current(this.table.withKey(key, 1)))
      .filter((entry) => waitingOf(entry).kind === "blocked");
    this.#catchUp(next);
    for (const entry of next) {
      if (isLeased(entry)) entry.state.from = unblocked(entry.job, now);
      else {
        entry.state = unblocked(entry.job, now);
        this.#enter(entry, true);
      }
    }
    this.table.put(next);
    return next;
  }

  has(entry: Entry): boolean {
    return this.#entriesOf(entry.job.connectionId).get(entry.job.seq) === entry;
  }

  find(connectionId: string, seqs: number[]): Entry[] {
    const known = this.#entriesOf(connectionId);
    const wanted = [...new Set(seqs)];
    const others = wanted.filter((seq) => !known.has(seq));
    return [
      ...wanted.flatMap((seq) => known.get(seq) ?? []),
      ...this.table.find(connectionId, others),
    ];
  }

  /** A page of a connection's jobs that have rows, oldest first. */
  after(connectionId: string, seq: number, limit: number): Entry[] {
    return this.#current(this.table.after(connectionId, seq, limit));
  }

  /** The jobs that are blocked behind one, in order. */
  behind({ job }: Entry, limit: number): Entry[] {
    const key = orderKeyOf(job);
    if (key === null || limit <= 0) return [];
    const entries = this.#current(this.table.withKey(key, limit + 1));
    return entries.filter((entry) => entry.job.seq !== job.seq).slice(0, limit);
  }

  /** Rows as they are in memory, where they are. */
  #current(rows: Entry[]): Entry[] {
    return rows.map((row) => this.#entriesOf(row.job.connectionId).get(row.job.seq) ?? row);
  }

  #catchUp(entries: Entry[]): void {
    for (const { job } of entries) this.#shareOf(job).catchUp(job.fairKey, DEPTH);
  }

  /** Returns whether the job is now in the front of its queue. */
  #enter(entry: Entry, mayStay: boolean): boolean {
    const share = this.#shareOf(entry.job);
    this.#turns.add(share);
    return share.add(entry, mayStay);
  }

  #forget(entry: Entry): void {
    const { job } = entry;
    if (!this.#entriesOf(job.connectionId).delete(job.seq)) return;
    const queue = this.#queueOf(job);
    if (!queue.leased.delete(job.seq)) queue.remove(entry);
  }

  #queueOf(job: Job): JobQueue {
    return this.#shareOf(job).queue(job.fairKey);
  }

  #shareOf(job: Job): Share {
    return this.#share(job.connectionId, shareOf(job));
  }

  #share(connectionId: string, name: string): Share {
    const share =
      this.#shares.get(name) ??
      new Share(connectionId, name, this.table, this.#entriesOf(connectionId));
    this.#shares.set(name, share);
    return share;
  }

  #entriesOf(connectionId: string): Map<number, Entry> {
    const entries = this.#inMemory.get(connectionId) ?? new Map();
    this.#inMemory.set(connectionId, entries);
    return entries;
  }
}
