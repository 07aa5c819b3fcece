// Which jobs have their payloads in memory: those that are next, within the object's own limit and
// what the isolate can spare. Any other payload is loaded again when its turn comes near.
import { batchMemory } from "../../runtime/memory-budget";
import { MIB } from "../../runtime/platform-limits";
import { weightOf } from "../../store/payloads";
import { type Backlog, DEPTH } from "./backlog";
import { type Entry, isLeased } from "./entry";
import type { Batching } from "./settings";

const MAX_BYTES = 6 * MIB;
/** For all the destinations of an isolate. Beyond it, each keeps a short window. */
const CEILING = 8 * MIB;
const WINDOW_BYTES = { usual: 2 * MIB, short: MIB / 8 };
export const MAX_LOAD = 500;

const bytesOf = ({ payload }: Entry): number => (payload ? weightOf(payload) : 0);

export class PayloadWindow {
  readonly #share = batchMemory.share(CEILING);
  #isShort = false;

  constructor(
    private readonly backlog: Backlog,
    private readonly batching: () => Batching | null,
  ) {}

  /** How many jobs ahead are loaded, so that sending does not stall. */
  get jobs(): number {
    return Math.max(DEPTH, this.batching()?.max_events ?? 0);
  }

  get #bytes(): number {
    const bytes = WINDOW_BYTES[this.#isShort ? "short" : "usual"];
    return Math.max(bytes, this.batching()?.max_bytes ?? 0);
  }

  /** Gives back to the isolate what has been sent. */
  release(): void {
    if (this.#share.bytes > 0) this.#share.resize(this.#held());
  }

  /** New jobs keep the payloads that came with them, if there is room. */
  admit(arrivals: Entry[]): void {
    const bytes = arrivals.reduce((sum, entry) => sum + bytesOf(entry), 0);
    this.#share.resize(this.#held());
    if (this.#share.bytes + bytes <= MAX_BYTES && this.#share.tryGrow(bytes)) return;
    for (const entry of arrivals) entry.payload = undefined;
  }

  /** The jobs to load, if the window lacks a payload. `upcoming` is in order of sending. */
  lacking(upcoming: Iterable<Entry>): Entry[] {
    const [maxJobs, maxBytes] = [this.jobs, this.#bytes];
    const lacking: Entry[] = [];
    let [jobs, bytes] = [0, 0];
    for (const entry of upcoming) {
      if (entry.payload === undefined) lacking.push(entry);
      bytes += bytesOf(entry);
      jobs++;
      if (lacking.length === 0 && (jobs >= maxJobs || bytes >= maxBytes)) break;
      if (lacking.length === MAX_LOAD || jobs >= 4 * maxJobs) break;
    }
    return lacking;
  }

  /** After a load: drops the payloads outside the window, if there are too many. */
  shed(upcoming: Iterable<Entry>): void {
    const held = this.#held();
    this.#share.resize(0);
    this.#isShort = !this.#share.tryGrow(held);
    if (!this.#isShort && held <= MAX_BYTES) return;
    const kept = new Set<Entry>();
    let bytes = 0;
    for (const entry of upcoming) {
      if (kept.size >= this.jobs || bytes >= this.#bytes) break;
      kept.add(entry);
      bytes += bytesOf(entry);
    }
    for (const entry of this.backlog.inMemory()) if (!kept.has(entry)) entry.payload = undefined;
    this.#share.resize(bytes);
  }

  #held(): number {
    let bytes = 0;
    for (const entry of this.backlog.inMemory()) if (!isLeased(entry)) bytes += bytesOf(entry);
    return bytes;
  }
}
