// All requests and objects of an isolate share its memory, so they share one budget for payloads.
// Whoever is about to hold many bytes takes a share first, counted as they will be in memory:
// inflated, parsed and copied. The budget has two parts, so that large bodies can never crowd out
// ordinary webhooks. Never wait for a share of one part while holding another share of it.
import { ISOLATE_BYTES, MIB, WAIT_UNTIL_MS } from "./platform-limits";
import { pollUntil } from "./waiting";

export class OutOfRoom extends Error {}

export interface Share {
  readonly bytes: number;
  /** Takes so many more bytes, if there is room now. */
  tryGrow(bytes: number): boolean;
  /** Waits for room for so many more bytes, or throws OutOfRoom. */
  grow(bytes: number, patienceMs: number): Promise<void>;
  /** Says what is in fact held. Zero gives the share back. */
  resize(bytes: number): void;
}

interface Holding {
  bytes: number;
  ceiling: number;
  /** A request that is cancelled, or an object that is reset, never gives its share back. */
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
   * An empty share. Shares with the same `ceiling` stay within it together, which leaves the rest
   * to others. So that those that grow side by side cannot block each other, the largest of them
   * may go on to the limit. A share that is alone always has room.
   */
  share(ceiling = this.limit): Share {
    const own: Holding = { bytes: 0, ceiling, lapsesAt: 0 };
    const resize = (bytes: number): void => {
      own.bytes = bytes;
      own.lapsesAt = Date.now() + WAIT_UNTIL_MS;
      if (bytes > 0) this.#holdings.add(own);
      else this.#holdings.delete(own);
    };
    const tryGrow = (bytes: number): boolean => {
      resize(own.bytes);
      if (!this.#hasRoom(own, bytes)) return false;
      resize(own.bytes + bytes);
      return true;
    };
    return {
      get bytes() {
        return own.bytes;
      },
      tryGrow,
      resize,
      async grow(bytes, patienceMs) {
        if (tryGrow(bytes) || (await pollUntil(() => tryGrow(bytes), 5, patienceMs))) return;
        throw new OutOfRoom("Too many payloads are in memory");
      },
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
      share.resize(0);
    }
  }

  #hasRoom(own: Holding, bytes: number): boolean {
    const { held } = this;
    if (held === own.bytes || held + bytes <= own.ceiling) return true;
    if (held + bytes > this.limit) return false;
    const alike = [...this.#holdings].filter(({ ceiling }) => ceiling === own.ceiling);
    if (alike.every((other) => other.bytes <= own.bytes)) return true;
    return alike.reduce((sum, other) => sum + other.bytes, bytes) <= own.ceiling;
  }
}

/** Code, the sandbox, requests that are being verified, and garbage not yet collected. */
const UNCOUNTED_BYTES = 56 * MIB;

/** For batches of small payloads, on their way to the log or from it. */
export const batchMemory = new MemoryBudget(24 * MIB);
/** Routing can read the log again, so it leaves room for webhooks that are not stored yet. */
export const ROUTING_CEILING = 16 * MIB;

/** For large bodies. */
export const isolateMemory = new MemoryBudget(ISOLATE_BYTES - UNCOUNTED_BYTES - batchMemory.limit);
/** Uploads go at their senders' pace, so they leave room for routing and delivery. */
export const UPLOADS_CEILING = isolateMemory.limit / 2;
