// One queue: the jobs of one share that have the same fair key. Only its front is in memory, so
// memory does not grow with a backlog. Every job of its own that is neither in memory nor blocked
// is accounted for by `#hasMoreReady` or `#nextDue`.
import { type Entry, waitingOf } from "./entry";
import type { JobTable } from "./job-table";

const MAX_READY = 2000;
/** Jobs that fall due in quick succession are read, and get their payloads, together. */
const GATHER_MS = 30;

export class JobQueue {
  /** The `seq` of each of its jobs that is leased. */
  readonly leased = new Set<number>();
  #ready: Entry[] = [];
  #due: Entry[] = [];
  #hasMoreReady: boolean;
  /** No timed job in the table is to be sent before this. */
  #nextDue: number;

  constructor(
    readonly connectionId: string,
    readonly key: string,
    private readonly name: string,
    private readonly table: JobTable,
    /** All of its connection's jobs in memory, by `seq`. */
    private readonly inMemory: Map<number, Entry>,
    rows: { mayBeReady: boolean; mayBeTimed: boolean },
  ) {
    this.#hasMoreReady = rows.mayBeReady;
    this.#nextDue = rows.mayBeTimed ? 0 : Infinity;
  }

  /** Of its front. */
  get length(): number {
    return this.#ready.length + this.#due.length;
  }

  /** From when it has a job to send. */
  get nextAt(): number {
    return this.length > 0 || this.#hasMoreReady ? 0 : this.#nextDue;
  }

  /** Jobs that have fallen due go first, as they are older. */
  *[Symbol.iterator](): Generator<Entry> {
    yield* this.#due;
    yield* this.#ready;
  }

  /** The probes of a breaker take `readyFirst`, or they would all be the same job. */
  head(readyFirst: boolean): Entry | undefined {
    return readyFirst ? (this.#ready[0] ?? this.#due[0]) : (this.#due[0] ?? this.#ready[0]);
  }

  /** Call before adding: reading the table between additions would miss rows still unwritten. */
  catchUp(depth: number): void {
    if (this.#hasMoreReady && this.#ready.length === 0) this.#fillReady(depth);
  }

  /** Returns whether the job is now in the front. If not, it needs a row to be read from. */
  add(entry: Entry, mayStay: boolean): boolean {
    const state = waitingOf(entry);
    if (state.kind === "timed") this.#nextDue = Math.min(this.#nextDue, state.at);
    if (state.kind !== "ready") return false;
    this.#hasMoreReady ||= !mayStay || this.#ready.length >= MAX_READY;
    if (!this.#hasMoreReady) this.#hold(this.#ready, [entry]);
    return !this.#hasMoreReady;
  }

  putBack(entry: Entry): void {
    this.#listOf(entry).unshift(entry);
  }

  /** Takes a job out of the front, if it is there. */
  remove(entry: Entry): void {
    const list = this.#listOf(entry);
    const position = list.indexOf(entry);
    if (position === 0) list.shift();
    else if (position > 0) list.splice(position, 1);
  }

  /** Reads from the table if the front has fewer than `depth` jobs. */
  fill(now: number, depth: number): void {
    if (this.#hasMoreReady && this.#ready.length < depth) this.#fillReady(2 * depth);
    if (this.#nextDue <= now && this.#due.length < depth) this.#fillDue(now, 2 * depth);
  }

  #fillReady(limit: number): void {
    this.takeReady(this.table.ready(this.name, this.#seqsBeside(this.#ready), limit), limit);
  }

  /** Takes what a read of its next `limit` ready jobs gave. */
  takeReady(entries: Entry[], limit: number): void {
    this.#hasMoreReady = entries.length === limit;
    this.#hold(this.#ready, entries);
  }

  #fillDue(now: number, limit: number): void {
    const entries = this.table.due(this.name, this.#seqsBeside(this.#due), now, limit);
    this.#hold(this.#due, entries);
    const notBefore = entries.length > 0 ? now + GATHER_MS : 0;
    this.#nextDue =
      entries.length === limit ? now : Math.max(this.table.nextDue(this.name, now), notBefore);
  }

  #seqsBeside(list: Entry[]): number[] {
    return [...this.leased, ...list.map(({ job }) => job.seq)];
  }

  #listOf(entry: Entry): Entry[] {
    return waitingOf(entry).kind === "timed" ? this.#due : this.#ready;
  }

  #hold(list: Entry[], entries: Entry[]): void {
    for (const entry of entries) this.inMemory.set(entry.job.seq, entry);
    list.push(...entries);
  }
}
