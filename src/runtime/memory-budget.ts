// All requests and objects of an isolate share its memory, so they share one budget for payloads.
// Whoever is about to hold many bytes takes a share first, counted as they will be in memory:
// inflated, parsed and copied. Never wait for one share while holding another.
import { ISOLATE_BYTES, WAIT_UNTIL_MS } from "./platform-limits";
import { pollUntil } from "./waiting";

export class OutOfRoom extends Error {}

export interface Share {
  /** Waits for room for so many more bytes, or throws OutOfRoom. */
  grow(bytes: number, patienceMs: number): Promise<void>;
  release(): void;
}

interface Holding {
  bytes: number;
  /** A request that is cancelled never gets to release its share. */
  lapsesAt: number;
}

export class MemoryBudget {
  readonly #holdings = new Set<Holding>();

  constructor(readonly limit: number) {}

  get held(): number {
    const now = Date.now();
    let held = 0;
    for (const holding of this.#holdings) {
      if (holding.lapsesAt < now) this.#holdings.delete(holding);
      else held += holding.bytes;
    }
    return held;
  }

  /**
   * An empty share, which may grow while all shares together stay within `ceiling`. A lower
   * ceiling leaves the rest to others. So that shares that grow side by side cannot block each
   * other, the largest may go on to the limit, and one that is alone always has room.
   */
  share(ceiling = this.limit): Share {
    const own: Holding = { bytes: 0, lapsesAt: 0 };
    const take = (bytes: number): boolean => {
      const others = this.held - (this.#holdings.has(own) ? own.bytes : 0);
      const isLargest = [...this.#holdings].every((other) => other.bytes <= own.bytes);
      const room = (isLargest ? this.limit : ceiling) - others - own.bytes;
      if (others > 0 && bytes > room) return false;
      own.bytes += bytes;
      own.lapsesAt = Date.now() + WAIT_UNTIL_MS;
      this.#holdings.add(own);
      return true;
    };
    return {
      async grow(bytes, patienceMs) {
        if (take(bytes) || (await pollUntil(() => take(bytes), 5, patienceMs))) return;
        throw new OutOfRoom("Too many large bodies are in memory");
      },
      release: () => void this.#holdings.delete(own),
    };
  }

  /** Runs `work` once there is room, or throws OutOfRoom. */
  async use<Result>(
    bytes: number,
    patienceMs: number,
    work: () => Promise<Result>,
  ): Promise<Result> {
    const share = this.share();
    await share.grow(bytes, patienceMs);
    try {
      return await work();
    } finally {
      share.release();
    }
  }
}

/** The other half is for code, the sandbox, small requests and garbage not yet collected. */
export const isolateMemory = new MemoryBudget(ISOLATE_BYTES / 2);
