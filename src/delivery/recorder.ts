import type { Env } from "../env";
import { logError } from "../log";
import type { Allowance } from "../runtime/allowance";
import { Batcher } from "../runtime/batcher";
import { Serial, Timer, within } from "../runtime/waiting";
import { type OutcomeReport, recordOutcomes } from "../store/outcomes";
import type { Book } from "./book";
import type { Leases } from "./leases";
import { DELIVERY_BYTES } from "./outbox";

/** D1 hears of an unfinished event only once it is this old, so most events are written once, with their result. */
const GRACE_MS = 200;
const FIRST_WRITE_MS = 10;
/** All destinations share D1's one thread, so the longer a write takes, the longer the rest after it. */
const REST = { minMs: 100, maxMs: 2000, perMsOfWriting: 5 };
const RETRY_MS = 1000;
const CALL_TIMEOUT_MS = 15_000;

/** Destinations that share an isolate share their writes. */
const batcher = new Batcher<OutcomeReport>({ maxBytes: DELIVERY_BYTES, lingerMs: 80 });

/** Copies a destination's outbox to D1, in batches, and keeps it while D1 is down. */
export class Recorder {
  readonly #turns = new Serial();
  readonly #timer = new Timer(() => void this.#writeInBackground());
  #notBefore = 0;
  #writing = false;
  #stopped = false;

  constructor(
    private readonly around: { env: Env; ctx: DurableObjectState; allowance: Allowance },
    private readonly destinationId: string,
    private readonly book: Book,
    private readonly leases: Leases,
    private readonly afterWrite: () => void,
  ) {}

  get hasWork(): boolean {
    return this.#hasWorkNow || this.book.backlog.hasFresh || this.leases.hasUnannounced;
  }

  get #hasWorkNow(): boolean {
    return this.book.outbox.rows > 0 || this.book.isSweeping || this.book.cursors().length > 0;
  }

  schedule(): void {
    if (this.#writing || this.#stopped || this.around.allowance.spent) return;
    const earliest = this.#notBefore - Date.now();
    if (this.#hasWorkNow) this.#timer.after(Math.max(FIRST_WRITE_MS, earliest));
    else if (this.hasWork) this.#timer.after(Math.max(GRACE_MS, earliest));
  }

  /** Resolves once D1 has everything that has happened so far. */
  async flush(): Promise<void> {
    while (!(await this.#turns.run(() => this.#write(Number.POSITIVE_INFINITY, false))));
    this.book.outbox.dropConfirmed();
  }

  stop(): void {
    this.#stopped = true;
    this.#timer.cancel();
  }

  async #writeInBackground(): Promise<void> {
    this.#writing = true;
    try {
      const startedAt = Date.now();
      const wroteAll = await this.#turns.run(() => this.#write(Date.now() - GRACE_MS, true));
      const restMs = Math.min(
        Math.max(REST.perMsOfWriting * (Date.now() - startedAt), REST.minMs),
        REST.maxMs,
      );
      this.#notBefore = wroteAll && !this.book.isSweeping ? Date.now() + restMs : 0;
    } catch (error) {
      logError("delivery.record_failed", error, { destination_id: this.destinationId });
      this.#notBefore = Date.now() + RETRY_MS;
    }
    this.#writing = false;
    if (!this.#stopped) this.afterWrite();
  }

  /** Returns whether that emptied the outbox. */
  async #write(unfinishedBefore: number, inBackground: boolean): Promise<boolean> {
    if (this.#stopped) return true;
    const { book, leases } = this;
    leases.settle();
    const lingering = leases.takeUnannounced(unfinishedBefore);
    // A sweep adds a page per write, and waits while D1 is not keeping up.
    const sweepsNow = inBackground && book.isSweeping && book.outbox.rows < 50;
    if (lingering.length > 0 || sweepsNow || book.backlog.oldestFreshAt < unfinishedBefore) {
      book.change(() => {
        book.announce(
          [...new Set([...book.backlog.spill(unfinishedBefore), ...lingering])].filter(
            ({ stored }) => stored,
          ),
        );
        if (sweepsNow) book.sweep();
      });
    }
    const delivery = book.outbox.read();
    const cursors = delivery.isAll ? book.cursors() : [];
    if (delivery.rows === 0 && cursors.length === 0) return true;
    const { env, ctx, allowance } = this.around;
    const report = { ...delivery, cursors };
    const write = (reports: OutcomeReport[]): Promise<void> => recordOutcomes(env.DB, reports);
    allowance.countStorageCall();
    await within(
      CALL_TIMEOUT_MS,
      inBackground ? batcher.submit(ctx, report, delivery.bytes, write) : write([report]),
    );
    if (this.#stopped) return true;
    book.outbox.confirm(delivery);
    for (const [id, ...recorded] of cursors) book.route(id).recorded = recorded;
    return delivery.isAll;
  }
}
