import { type Entry, orderKeyOf } from "./entry";
import { encodeFresh, type FreshJobs } from "./state";

/** Bounds the state's row, in units of a job that is saved as its `seq` alone. */
const MAX_WEIGHT = 8000;
const WHOLE_JOB_WEIGHT = 16;

const weightOf = ({ job }: Entry): number => (encodeFresh(job) === job ? WHOLE_JOB_WEIGHT : 1);

/**
 * The jobs that have just arrived and are about to be sent. They have no rows and History has not
 * heard of them: they are saved with the state, in one row for them all.
 */
export class Fresh {
  /** In order of arrival. */
  readonly #entries = new Set<Entry>();
  readonly orderKeys = new Set<string | null>();
  #weight = 0;

  [Symbol.iterator](): SetIterator<Entry> {
    return this.#entries.values();
  }

  /** When the oldest arrived. */
  get since(): number {
    return this.#entries.values().next().value?.freshSince ?? Infinity;
  }

  /** Returns false for a job that needs a row. */
  add(entry: Entry, now: number): boolean {
    const { job } = entry;
    if (job.replay || job.attempts.length > 0 || this.#weight >= MAX_WEIGHT) return false;
    entry.freshSince = now;
    this.#entries.add(entry);
    this.#weight += weightOf(entry);
    this.orderKeys.add(orderKeyOf(job));
    return true;
  }

  /** Returns whether it was fresh. */
  remove(entry: Entry): boolean {
    if (!this.#entries.delete(entry)) return false;
    entry.freshSince = undefined;
    this.#weight = this.#entries.size === 0 ? 0 : this.#weight - weightOf(entry);
    this.orderKeys.delete(orderKeyOf(entry.job));
    return true;
  }

  encode(): FreshJobs {
    const saved: FreshJobs = {};
    for (const { job } of this.#entries) {
      const own = saved[job.connectionId] ?? [];
      saved[job.connectionId] = own;
      own.push(encodeFresh(job));
    }
    return saved;
  }
}
