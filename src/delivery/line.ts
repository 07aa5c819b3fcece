import { weightOf } from "../store/payloads";
import { BLOCKED, type Item, type JobTable, READY } from "./job-table";

const FILL_ROWS = 400;
const MAX_READY = 2000;
const MAX_PARCEL_BYTES = 4 * 2 ** 20;
/** Parcels are loaded while this many of the next jobs still have theirs, so that sending does not stall. */
const LOOK_AHEAD = 64;
/** Jobs that fall due in quick succession are read, and get their parcels, together. */
const GATHER_MS = 30;

/** The front of one line of jobs, in memory. The rest is in the table, so memory does not grow with a backlog. */
export class Line {
  /** By `seq`: those in the two queues, and those that have been taken and not yet settled. */
  readonly held = new Map<number, Item>();
  #ready: Item[] = [];
  #due: Item[] = [];
  /** The table may have ready jobs beyond the queue. */
  #overflowed = true;
  /** No timed job beyond the queue is to be sent before this. */
  #nextDue = 0;

  constructor(
    readonly connectionId: string,
    private readonly name: string,
    private readonly table: JobTable,
  ) {}

  get queued(): number {
    return this.#ready.length + this.#due.length;
  }

  /** Whether a ready job that is added now stays in memory. */
  get hasRoom(): boolean {
    return !this.#overflowed && this.#ready.length < MAX_READY;
  }

  /** When `peek` next gives a job. */
  get nextAt(): number {
    return this.queued > 0 || this.#overflowed ? 0 : this.#nextDue;
  }

  fillIfEmpty(): void {
    if (this.#overflowed && this.#ready.length === 0) this.#fillReady();
  }

  /** Unless it is `queued`, a ready job is read back from there in its turn. */
  add(item: Item, queued: boolean): void {
    if (item.slot === BLOCKED) return;
    if (item.slot !== READY) this.#nextDue = Math.min(this.#nextDue, item.slot);
    else if (!queued) this.#overflowed = true;
    else {
      if (item.parcel && this.#ready.length * weightOf(item.parcel) > MAX_PARCEL_BYTES)
        item.parcel = undefined;
      this.held.set(item.job.seq, item);
      this.#ready.push(item);
    }
  }

  /** Jobs that have fallen due go first, as they are older; but probes of a breaker must not all be the same job. */
  peek(now: number, readyFirst: boolean): Item | undefined {
    if (this.#overflowed && this.#ready.length < LOOK_AHEAD) this.#fillReady();
    if (this.#nextDue <= now && this.#due.length < LOOK_AHEAD) this.#fillDue(now);
    return readyFirst ? (this.#ready[0] ?? this.#due[0]) : (this.#due[0] ?? this.#ready[0]);
  }

  /** Takes what `peek` gave. It stays held until it is dropped or put back. */
  take(item: Item): void {
    (item.slot === READY ? this.#ready : this.#due).shift();
  }

  putBack(item: Item): void {
    (item.slot === READY ? this.#ready : this.#due).unshift(item);
  }

  /** Takes jobs out of the queues, wherever they stand. */
  dequeue(items: ReadonlySet<Item>): void {
    this.#ready = this.#ready.filter((item) => !items.has(item));
    this.#due = this.#due.filter((item) => !items.has(item));
  }

  /** The next jobs that have no parcel yet, if one of them is soon to be sent. */
  unloaded(): Item[] {
    const lacks = (item: Item): boolean => item.parcel === undefined;
    for (const queue of [this.#due, this.#ready]) {
      let bytes = 0;
      for (let position = 0; position < LOOK_AHEAD && bytes < MAX_PARCEL_BYTES / 2; position++) {
        const item = queue[position];
        if (!item) break;
        if (lacks(item)) return queue.slice(position, position + FILL_ROWS).filter(lacks);
        if (item.parcel) bytes += weightOf(item.parcel);
      }
    }
    return [];
  }

  #fillReady(): void {
    const items = this.table.ready(this.name, [...this.held.keys()], FILL_ROWS);
    this.#overflowed = items.length === FILL_ROWS;
    this.#hold(this.#ready, items);
  }

  #fillDue(now: number): void {
    const except = [...this.held.keys()];
    const due = this.table.timed(this.name, except, now, FILL_ROWS);
    this.#hold(this.#due, due);
    const notBefore = due.length > 0 ? now + GATHER_MS : 0;
    this.#nextDue =
      due.length === FILL_ROWS ? now : Math.max(this.table.nextDue(this.name, now), notBefore);
  }

  #hold(queue: Item[], items: Item[]): void {
    for (const item of items) this.held.set(item.job.seq, item);
    queue.push(...items);
  }
}
