// The entries of a source's log that lie beyond a connection's cursor. Ingress offers new entries
// with its wake-ups, each offer naming the entry before it, so a connection that keeps up reads
// nothing from D1. The log is the truth: whatever is held here may be dropped at any time.
import type { Env } from "../env";
import type { LoggedEntry, Offer } from "../model/rpc/log-entry";
import { batchMemory, ROUTING_CEILING } from "../runtime/memory-budget";
import { READ_BYTES, readLog } from "../store/log/read";
import { weightOfAll } from "../store/payloads";

const ROOM_PATIENCE_MS = 5000;

/** The entries that follow `cursor` without a gap, and the offers that lie beyond one. */
export function joinOffers(
  offers: Offer[],
  cursor: number,
): { entries: LoggedEntry[]; beyondGap: Offer[] } {
  const sorted = offers.toSorted((a, b) => a.previous - b.previous);
  const entries: LoggedEntry[] = [];
  for (const [position, offer] of sorted.entries()) {
    const reached = entries.at(-1)?.seq ?? cursor;
    if (offer.previous > reached) return { entries, beyondGap: sorted.slice(position) };
    for (const entry of offer.entries) if (entry.seq > reached) entries.push(entry);
  }
  return { entries, beyondGap: [] };
}

export class LogReader {
  readonly #offersShare = batchMemory.share(ROUTING_CEILING);
  readonly #entriesShare = batchMemory.share(ROUTING_CEILING);
  #offers: Offer[] = [];
  #entries: LoggedEntry[] = [];
  /** D1 may have entries that were not offered. */
  #mustRead = false;

  constructor(private readonly env: Env) {}

  get hasWork(): boolean {
    return this.isBehind || this.#offers.length > 0;
  }

  /** More is waiting than what ingress has just offered. */
  get isBehind(): boolean {
    return this.#mustRead || this.#entries.length > 0;
  }

  /** May be called at any time. Without offers, or without room for them, D1 is read. */
  notify(offers?: Offer[]): void {
    const bytes = weightOfAll(offers?.flatMap(({ entries }) => entries) ?? []);
    if (offers && this.#offersShare.bytes < READ_BYTES && this.#offersShare.tryGrow(bytes)) {
      this.#offers.push(...offers);
    } else this.#mustRead = true;
  }

  /** Drops the payloads that are in memory. With `mustRead`, what still exists is read again. */
  reset(mustRead: boolean): void {
    this.#holdOffers([]);
    this.#holdEntries([]);
    this.#mustRead = mustRead;
  }

  /**
   * The next entries, from memory if it can. If there are none, `emptyThrough` may say how far the
   * log has nothing. `read` wraps the call to D1, and `through` is where that may stop.
   */
  async next(
    { sourceId, cursor, through }: { sourceId: string; cursor: number; through?: number },
    read: <Result>(call: Promise<Result>) => Promise<Result>,
  ): Promise<{ entries: LoggedEntry[]; emptyThrough?: number }> {
    if (this.#entries.length === 0) {
      const { entries, beyondGap } = joinOffers(this.#offers, cursor);
      // Offers come from several places, so a gap gets one batch's time to close.
      this.#mustRead ||= entries.length === 0 && beyondGap.length > 0;
      this.#holdOffers(entries.length > 0 ? beyondGap : []);
      this.#holdEntries(entries);
    }
    if (this.#entries.length > 0 || !this.#mustRead) return { entries: this.#entries };

    await this.#entriesShare.grow(READ_BYTES, ROOM_PATIENCE_MS);
    this.#mustRead = false;
    const { entries, last, isAll } = await read(
      readLog(this.env, sourceId, cursor, through ?? Number.MAX_SAFE_INTEGER),
    );
    this.#mustRead ||= !isAll || through !== undefined;
    this.#holdEntries(entries);
    return { entries, emptyThrough: last ?? through };
  }

  /** The cursor has moved. */
  pass(through: number): void {
    this.#holdEntries(this.#entries.filter(({ seq }) => seq > through));
  }

  #holdOffers(offers: Offer[]): void {
    this.#offers = offers;
    this.#offersShare.resize(weightOfAll(offers.flatMap(({ entries }) => entries)));
  }

  #holdEntries(entries: LoggedEntry[]): void {
    this.#entries = entries;
    this.#entriesShare.resize(weightOfAll(entries));
  }
}
