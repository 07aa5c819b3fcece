// A share: the queues of one connection's live traffic, or of its bulk replays. There is one queue
// per fair key, and they take turns. Keys may be too many for memory, so a pass over the table
// brings them in a few hundred at a time, and drops those that have nothing to send. A key that has
// jobs is always in memory, ahead of the pass, or due no earlier than `#unlistedAt`.
import { type Entry, waitingOf } from "./entry";
import { JobQueue } from "./job-queue";
import type { JobTable } from "./job-table";
import type { KeyLimits } from "./key-limits";

const MAX_QUEUES = 500;
/** With fewer keys than this that can send, a pass brings in more. */
const MIN_SENDING = MAX_QUEUES / 2;
/** A key may have a single job, and it takes this many jobs to fill one load of payloads. */
const KEYS_PER_READ = 500;
/** About 2 MB. */
const KEYS_PER_LISTING = 20_000;
const MIN_DEPTH = 4;
/** A pass that finds many keys idle is not repeated at once. */
const REST_MS_PER_IDLE_KEY = 0.5;

interface Pass {
  /** The keys that are to be brought in next. */
  listed: string[];
  /** Where the next listing starts. */
  after?: string;
}

export class Share {
  /** By key. The first has the next turn. */
  readonly #queues = new Map<string, JobQueue>();
  #unlistedAt = 0;
  #pass: Pass | null = null;
  #passNotBefore = 0;
  #hasRoomToList = true;

  constructor(
    readonly connectionId: string,
    private readonly name: string,
    private readonly table: JobTable,
    private readonly inMemory: Map<number, Entry>,
  ) {}

  [Symbol.iterator](): MapIterator<JobQueue> {
    return this.#queues.values();
  }

  get isEmpty(): boolean {
    return this.#queues.size === 0 && !this.#hasUnlisted;
  }

  /** When `refill` has further keys to bring in. */
  listsAt(now: number): number {
    if (this.#pass) return this.#hasRoomToList ? now + 1 : Infinity;
    return Math.max(this.#unlistedAt, this.#passNotBefore, now + 1);
  }

  queue(key = ""): JobQueue {
    return this.#queues.get(key) ?? this.#open(key, this.#hasUnlisted);
  }

  /** See JobQueue. */
  catchUp(key: string | undefined, depth: number): void {
    if (this.#admits(key)) this.queue(key).catchUp(this.#depthOfEach(depth));
  }

  /** See JobQueue. */
  add(entry: Entry, mayStay: boolean): boolean {
    const [key, state] = [entry.job.fairKey, waitingOf(entry)];
    if (state.kind === "blocked") return false;
    if (this.#admits(key)) return this.queue(key).add(entry, mayStay);
    this.#unlistedAt = Math.min(this.#unlistedAt, state.kind === "timed" ? state.at : 0);
    return false;
  }

  endTurn(queue: JobQueue): void {
    if (this.#queues.size === 1) return;
    this.#queues.delete(queue.key);
    this.#queues.set(queue.key, queue);
  }

  /** Reads the fronts of its queues, about `depth` jobs in all, and takes a pass a step further. */
  refill(now: number, depth: number, limits: KeyLimits): void {
    if (!this.#pass && Math.max(this.#unlistedAt, this.#passNotBefore) <= now) {
      this.#pass = { listed: [] };
      this.#unlistedAt = Infinity;
    }
    const each = this.#depthOfEach(depth);
    const isCrowded = this.#pass !== null && this.#queues.size >= MIN_SENDING;
    let sending = 0;
    for (const queue of this) {
      // While other keys wait to be brought in, a long queue has had its turn.
      if (!isCrowded) queue.fill(now, each);
      if (queue.length > 0 && limits.hasRoom(queue, now)) sending++;
      else if (queue.leased.size > 0) continue;
      else if (queue.nextAt === Infinity) this.#queues.delete(queue.key);
      else if (isCrowded) this.#drop(queue, now, limits);
    }
    this.#hasRoomToList = sending < MIN_SENDING;
    if (this.#pass && this.#hasRoomToList) this.#list(this.#pass, now, depth);
  }

  #list(pass: Pass, now: number, depth: number): void {
    if (pass.listed.length === 0) {
      const listed = this.table.keysOf(this.name, pass.after, KEYS_PER_LISTING);
      pass.after = listed.length === KEYS_PER_LISTING ? listed.at(-1)?.key : undefined;
      // By age, so that the payloads that are needed together lie in the same chunks.
      pass.listed = listed.sort((a, b) => a.seq - b.seq).map(({ key }) => key);
    }
    const keys = pass.listed.splice(0, KEYS_PER_READ).filter((key) => !this.#queues.has(key));
    if (pass.listed.length === 0 && pass.after === undefined) this.#pass = null;
    const names = keys.map((key) => this.name + key);
    const timed = this.table.withTimedJobs(names);
    const opened = keys.map((key) => this.#open(key, true, timed.has(this.name + key)));
    const each = this.#depthOfEach(depth);
    const ready = this.table.firstReady(this.connectionId, names, 2 * each);
    const byKey = Map.groupBy(ready, ({ job }) => job.fairKey ?? "");
    for (const queue of opened) {
      queue.takeReady(byKey.get(queue.key) ?? [], 2 * each);
      queue.fill(now, each);
    }
  }

  #drop(queue: JobQueue, now: number, limits: KeyLimits): void {
    const front = [...queue];
    if (front.some(({ freshSince }) => freshSince !== undefined)) return;
    for (const { job } of front) this.inMemory.delete(job.seq);
    this.#queues.delete(queue.key);
    const at = Math.max(queue.nextAt, limits.allowedAt(queue));
    this.#unlistedAt = Math.min(this.#unlistedAt, at);
    if (at > now) this.#passNotBefore = Math.max(this.#passNotBefore, now) + REST_MS_PER_IDLE_KEY;
  }

  #open(key: string, mayBeReady: boolean, mayBeTimed = mayBeReady): JobQueue {
    const { connectionId, name, table, inMemory } = this;
    const queue = new JobQueue(connectionId, key, name + key, table, inMemory, {
      mayBeReady,
      mayBeTimed,
    });
    this.#queues.set(key, queue);
    return queue;
  }

  get #hasUnlisted(): boolean {
    return this.#pass !== null || this.#unlistedAt < Infinity;
  }

  #admits(key = ""): boolean {
    return this.#queues.size < MAX_QUEUES || this.#queues.has(key);
  }

  #depthOfEach(depth: number): number {
    return Math.max(MIN_DEPTH, Math.ceil(depth / Math.max(1, this.#queues.size)));
  }
}
