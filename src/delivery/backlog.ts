import type { Job } from "../model/job";
import {
  BLOCKED,
  type Item,
  JobTable,
  lineOf,
  linesOf,
  orderKeyOf,
  type Position,
  READY,
} from "./job-table";
import { Line } from "./line";

/** Jobs that are in memory only: their `seq`s by connection. Saved with the object's state, a row for them all. */
export type FreshJobs = Record<string, number[]>;

const MAX_FRESH = 4000;

/** Its `seq` and connection say all there is to say about it. */
const isPlain = (job: Job): boolean =>
  job.trigger === "INITIAL" &&
  job.attempts.length === 0 &&
  !job.replay &&
  !job.payloadSeq &&
  job.orderKey === undefined;

const slotOf = ({ due = 0 }: Job, now: number): number => (due > now ? due : READY);

/** A destination's unfinished jobs: which is next, on which line, and which wait for an earlier one of their key. */
export class Backlog {
  readonly #table: JobTable;
  readonly #lines = new Map<string, Line>();
  /** Lines that may have jobs. The first has the next turn. */
  readonly #turns = new Set<Line>();
  /** In order of arrival. */
  readonly #fresh = new Set<Item>();

  constructor(storage: DurableObjectStorage) {
    this.#table = new JobTable(storage);
  }

  /** Picks up where the last instance of the object left off. */
  restore(connectionIds: string[], fresh: FreshJobs): Item[] {
    for (const id of connectionIds)
      for (const name of linesOf(id)) this.#turns.add(this.#line(id, name));
    const items = Object.entries(fresh).flatMap(([connectionId, seqs]) =>
      seqs.map((seq): Item => {
        const job: Job = { connectionId, seq, requestSeq: seq, trigger: "INITIAL", attempts: [] };
        return { job, slot: READY, stored: false };
      }),
    );
    this.#table.put(items);
    return items;
  }

  clear(): void {
    this.#table.clear();
  }

  get hasFresh(): boolean {
    return this.#fresh.size > 0;
  }

  get hasQueued(): boolean {
    for (const line of this.#turns) if (line.queued > 0) return true;
    return false;
  }

  get oldestFreshAt(): number {
    return this.#fresh.values().next().value?.arrivedAt ?? Number.POSITIVE_INFINITY;
  }

  freshJobs(): FreshJobs {
    const fresh: FreshJobs = {};
    for (const { job } of this.#fresh) {
      const seqs = fresh[job.connectionId] ?? [];
      fresh[job.connectionId] = seqs;
      seqs.push(job.seq);
    }
    return fresh;
  }

  /** Sets each item's slot. Returns those that went into the table. */
  add(items: Item[], now: number, paused: boolean): Item[] {
    const inUse = this.#table.keysInUse(items.flatMap(({ job }) => orderKeyOf(job) ?? []));
    const toStore: Item[] = [];
    if (!paused) this.#catchUp(items);
    for (const item of items) {
      const key = orderKeyOf(item.job);
      item.slot = key !== null && inUse.has(key) ? BLOCKED : slotOf(item.job, now);
      if (key !== null) inUse.add(key);
      const queued = this.#enter(item, !paused);
      if (queued && isPlain(item.job) && this.#fresh.size < MAX_FRESH) this.#fresh.add(item);
      else toStore.push(item);
    }
    this.#table.put(toStore);
    return toStore;
  }

  /** Gives rows to the fresh jobs that arrived before a time, and returns them. */
  spill(arrivedBefore: number): Item[] {
    const items: Item[] = [];
    for (const item of this.#fresh) {
      if ((item.arrivedAt ?? 0) >= arrivedBefore) break;
      this.#fresh.delete(item);
      items.push(item);
    }
    this.#table.put(items);
    return items;
  }

  /** The next job whose parcel is loaded, from the open line whose turn it is. */
  take(
    now: number,
    isOpen: (connectionId: string) => boolean,
    readyFirst: boolean,
  ): Item | undefined {
    for (const line of this.#turns) {
      if (!isOpen(line.connectionId)) continue;
      const item = line.peek(now, readyFirst);
      if (!item && line.nextAt === Number.POSITIVE_INFINITY) this.#turns.delete(line);
      if (item?.parcel === undefined) continue;
      line.take(item);
      if (this.#turns.size > 1) {
        this.#turns.delete(line);
        this.#turns.add(line);
      }
      return item;
    }
    return undefined;
  }

  /** Takes the given jobs out of turn. */
  seize(connectionId: string, seqs: number[]): Item[] {
    const items = this.find(connectionId, seqs);
    for (const item of items) this.#lineOf(item).held.set(item.job.seq, item);
    this.#dequeue(items);
    return items;
  }

  putBack(item: Item): void {
    const line = this.#lineOf(item);
    line.putBack(item);
    this.#turns.add(line);
  }

  /** The open lines that may have jobs, with their queues filled. */
  openLines(now: number, isOpen: (connectionId: string) => boolean): Line[] {
    const lines = [...this.#turns].filter((line) => isOpen(line.connectionId));
    for (const line of lines) line.peek(now, false);
    return lines;
  }

  /** For jobs that were taken, and whose `due` has been set. */
  reschedule(items: Item[]): void {
    this.#forget(items);
    for (const item of items) {
      item.slot = item.job.due as number;
      this.#enter(item, false);
    }
    this.#table.put(items);
  }

  /** Ends jobs, taken or not. Returns those that were next behind them, and may now go. */
  finish(items: Item[], now: number, wereTaken: boolean): Item[] {
    if (!wereTaken) this.#dequeue(items);
    this.#forget(items);
    const freedKeys = items.flatMap(({ job, slot }) =>
      slot === BLOCKED ? [] : (orderKeyOf(job) ?? []),
    );
    const next = this.#table.firstOf(freedKeys);
    this.#table.remove(next);
    this.#catchUp(next);
    for (const item of next) {
      item.slot = slotOf(item.job, now);
      this.#enter(item, true);
    }
    this.#table.put(next);
    return next;
  }

  /** Saves a change to the jobs themselves. */
  rewrite(items: Item[]): void {
    this.#table.put(items);
  }

  has(item: Item): boolean {
    return this.#lineOf(item).held.get(item.job.seq) === item;
  }

  find(connectionId: string, seqs: number[]): Item[] {
    const lines = linesOf(connectionId).map((name) => this.#line(connectionId, name));
    const held = new Map(
      seqs.map((seq) => [seq, lines[0]?.held.get(seq) ?? lines[1]?.held.get(seq)]),
    );
    const others = [...held].flatMap(([seq, item]) => (item ? [] : seq));
    const inMemory = [...held.values()].filter((item) => item !== undefined);
    return others.length > 0 ? [...inMemory, ...this.#table.find(connectionId, others)] : inMemory;
  }

  /** A connection's stored jobs, page by page. */
  after(connectionId: string, position: Position, limit: number): Item[] {
    return this.#table
      .after(connectionId, position, limit)
      .map((item) => this.#lineOf(item).held.get(item.job.seq) ?? item);
  }

  /** Before jobs enter, never between: a line that read the table then would miss the rows still to be written. */
  #catchUp(items: Item[]): void {
    for (const line of new Set(items.map((item) => this.#lineOf(item)))) line.fillIfEmpty();
  }

  /** Returns whether the job is now in its line's queue. */
  #enter(item: Item, mayQueue: boolean): boolean {
    const line = this.#lineOf(item);
    const queued = mayQueue && item.slot === READY && line.hasRoom;
    line.add(item, queued);
    this.#turns.add(line);
    return queued;
  }

  #forget(items: Item[]): void {
    this.#table.remove(items);
    for (const item of items) {
      this.#fresh.delete(item);
      this.#lineOf(item).held.delete(item.job.seq);
    }
  }

  #dequeue(items: Item[]): void {
    for (const [line, own] of Map.groupBy(items, (item) => this.#lineOf(item)))
      line.dequeue(new Set(own));
  }

  #lineOf({ job }: Item): Line {
    return this.#line(job.connectionId, lineOf(job));
  }

  #line(connectionId: string, name: string): Line {
    let line = this.#lines.get(name);
    if (!line) {
      line = new Line(connectionId, name, this.#table);
      this.#lines.set(name, line);
    }
    return line;
  }
}
