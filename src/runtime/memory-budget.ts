import { pollUntil } from "./waiting";

/** A request that is cancelled never gets to give its share back, so shares lapse. */
const LAPSE_MS = 30_000;

export class OutOfRoom extends Error {}

/** Bounds the bytes that all requests and objects of an isolate hold at once for one purpose. */
export class MemoryBudget {
  readonly #shares = new Set<{ bytes: number; lapsesAt: number }>();

  constructor(
    private readonly limit: number,
    private readonly patienceMs: number,
  ) {}

  /** Runs `work` once there is room, or throws OutOfRoom. Work that is alone always has room. */
  async use<Result>(bytes: number, work: () => Promise<Result>): Promise<Result> {
    const share = { bytes, lapsesAt: 0 };
    const take = (): boolean => {
      const now = Date.now();
      let held = 0;
      for (const other of this.#shares) {
        if (other.lapsesAt < now) this.#shares.delete(other);
        else held += other.bytes;
      }
      if (held > 0 && held + bytes > this.limit) return false;
      share.lapsesAt = now + LAPSE_MS;
      this.#shares.add(share);
      return true;
    };
    if (!(await pollUntil(take, 5, this.patienceMs)))
      throw new OutOfRoom("Too many large bodies are in memory");
    try {
      return await work();
    } finally {
      this.#shares.delete(share);
    }
  }
}
