import { GONE, type Job } from "../model/job";
import { nextRetryDelay } from "../rules/retry";
import type { Book } from "./book";
import { afterAttempt, isOpen, isOutage } from "./breaker";
import {
  type Attempt,
  type Dispatch,
  LEASE_MS,
  type Outcome,
  type Report,
  type Visit,
} from "./dispatch";
import type { Item } from "./job-table";
import { nextTokenAt, spend, tokensLeft } from "./token-bucket";

interface Lease {
  attemptSeq: number;
  item: Item;
  /** Null for the object's own sends, which end with it and so need not be saved. */
  courierId: string | null;
  isProbe: boolean;
  announced?: boolean;
}

/** Bounds an event's attempts through a long outage. */
const MAX_SPARED = 100;
/** After a fault of our own, such as R2 being down. */
const REST_MS = 500;

/** Who may send what, within the rate limit, the concurrency limit and the breaker; and what follows from results. */
export class Leases {
  readonly #open = new Map<number, Lease>();
  /** Their lanes are free again. They are written in batches. */
  #unsettled: [Lease, Outcome][] = [];
  #restUntil = 0;

  constructor(private readonly book: Book) {
    for (const [courierId, { leases }] of Object.entries(book.state.couriers)) {
      for (const [attemptSeq, connectionId, seq] of leases) {
        for (const item of book.backlog.seize(connectionId, [seq])) {
          item.inFlight = true;
          this.#open.set(attemptSeq, { attemptSeq, item, courierId, isProbe: this.#isTripped });
        }
      }
    }
  }

  get inFlight(): number {
    return this.#open.size;
  }

  get unsettled(): number {
    return this.#unsettled.length;
  }

  get #isTripped(): boolean {
    return isOpen(this.book.state.breaker, this.book.settings.config.circuit_breaker);
  }

  /** How many sends may start now. */
  room(now: number): number {
    const { state, settings, unreachable } = this.book;
    if (unreachable || now < this.#restUntil) return 0;
    const tokens = settings.rate
      ? tokensLeft(state.spends, settings.rate, now)
      : Number.POSITIVE_INFINITY;
    const probes = this.#isTripped
      ? Number(now >= state.breaker.nextProbeAt)
      : Number.POSITIVE_INFINITY;
    return Math.max(0, Math.min(settings.config.max_concurrency - this.#open.size, tokens, probes));
  }

  /** Time alone makes no room before this. */
  get roomAt(): number {
    const { state, settings, unreachable } = this.book;
    if (unreachable) return Number.POSITIVE_INFINITY;
    const tokenAt = settings.rate ? nextTokenAt(state.spends, settings.rate) : 0;
    return Math.max(this.#restUntil, tokenAt, this.#isTripped ? state.breaker.nextProbeAt : 0);
  }

  /** Spent tokens are on disk before anything is sent: the object's output waits for its writes. */
  grant(wanted: number, courierId: string | null): Dispatch[] {
    const { book } = this;
    const now = Date.now();
    const isProbe = this.#isTripped;
    const dispatches: Dispatch[] = [];
    for (let left = Math.min(wanted, this.room(now)); left > 0; left--) {
      const item = book.backlog.take(now, book.isOpen, isProbe);
      if (!item) break;
      const attemptSeq = book.nextStamp();
      const { job, parcel = null } = item;
      item.inFlight = true;
      this.#open.set(attemptSeq, { attemptSeq, item, courierId, isProbe });
      dispatches.push({
        attemptSeq,
        job,
        parcel,
        sourceAuth: book.route(job.connectionId).sourceAuth,
      });
    }
    const { rate, config } = book.settings;
    if (dispatches.length > 0 && (rate || isProbe)) {
      book.change(() => {
        if (rate) book.state.spends = spend(book.state.spends, rate, now, dispatches.length);
        if (isProbe)
          book.state.breaker = {
            ...book.state.breaker,
            nextProbeAt: now + (config.circuit_breaker?.cooldown ?? 0),
          };
      });
    }
    return dispatches;
  }

  /** Frees the lane at once. `settle` does the rest. Returns false for a lease that is no longer open. */
  report(attemptSeq: number, outcome: Outcome): boolean {
    const lease = this.#open.get(attemptSeq);
    if (!lease) return false;
    const { state, settings } = this.book;
    this.#open.delete(attemptSeq);
    this.#unsettled.push([lease, outcome]);
    if (outcome.kind === "unsent") this.#restUntil = Date.now() + REST_MS;
    if (outcome.kind === "attempt") {
      state.breaker = afterAttempt(
        state.breaker,
        settings.config.circuit_breaker,
        outcome.status,
        Date.now(),
      );
    }
    return true;
  }

  /** Takes a courier's results, renews its leases and grants it more. Safe to repeat. */
  visit({ courierId, turn, reports, sending, freeLanes }: Visit): Dispatch[] {
    const { book } = this;
    return book.change(() => {
      const late = reports.filter(({ attemptSeq, outcome }) => !this.report(attemptSeq, outcome));
      const isCurrent = turn > (book.state.couriers[courierId]?.turn ?? 0);
      // What it was granted and does not know of was lost on the way.
      if (isCurrent) this.#revoke(courierId, sending);
      this.#settle();
      for (const report of late) this.#acceptLate(report);
      const dispatches = isCurrent ? this.grant(freeLanes, courierId) : [];
      if (isCurrent)
        book.state.couriers[courierId] = { turn, expiresAt: Date.now() + LEASE_MS, leases: [] };
      const courier = book.state.couriers[courierId];
      if (courier) {
        courier.leases = this.#of(courierId).map(({ attemptSeq, item: { job } }) => [
          attemptSeq,
          job.connectionId,
          job.seq,
        ]);
      }
      return dispatches;
    });
  }

  /** Writes the results that have come in, and takes back the leases of couriers that have gone silent. */
  settle(): void {
    const { couriers } = this.book.state;
    const silent = Object.keys(couriers).filter(
      (id) => (couriers[id]?.expiresAt ?? 0) <= Date.now(),
    );
    for (const id of silent) {
      this.#revoke(id, []);
      delete couriers[id];
    }
    if (this.#unsettled.length > 0) this.book.change(() => this.#settle());
  }

  get expiresAt(): number {
    const busy = Object.values(this.book.state.couriers).filter(({ leases }) => leases.length > 0);
    return Math.min(...busy.map(({ expiresAt }) => expiresAt));
  }

  /** Sends that started before a time and that D1 may not yet show as QUEUED. Each is returned once. */
  takeUnannounced(before: number): Item[] {
    const leases = [...this.#open.values()].filter(
      (lease) => !lease.announced && lease.attemptSeq < before * 1000,
    );
    for (const lease of leases) lease.announced = true;
    return leases.map(({ item }) => item);
  }

  get hasUnannounced(): boolean {
    return this.#open.values().some(({ announced }) => !announced);
  }

  #of(courierId: string): Lease[] {
    return [...this.#open.values()].filter((lease) => lease.courierId === courierId);
  }

  #revoke(courierId: string, except: number[]): void {
    for (const lease of this.#of(courierId)) {
      if (except.includes(lease.attemptSeq)) continue;
      this.#open.delete(lease.attemptSeq);
      this.#unsettled.push([lease, { kind: "unsent" }]);
    }
  }

  #settle(): void {
    const { book } = this;
    const now = Date.now();
    const [finished, retrying, returned]: [Item[], Item[], Item[]] = [[], [], []];
    for (const [{ item, attemptSeq, isProbe }, outcome] of this.#unsettled.splice(0)) {
      const { job } = item;
      item.inFlight = false;
      if (outcome.kind === "attempt" && !item.erased) this.#note(job, attemptSeq, outcome);
      if (!book.backlog.has(item)) {
        // A late success has finished it meanwhile.
        if (outcome.kind === "attempt")
          book.outbox.event({ ...job, last: undefined }, "SUCCESSFUL");
        continue;
      }
      const succeeded = outcome.kind === "attempt" && !outcome.error;
      const due =
        outcome.kind === "attempt" && !succeeded ? this.#retryAt(job, outcome, isProbe, now) : null;
      const goesOn = due !== null || outcome.kind === "unsent";
      const ending = outcome.kind === "gone" ? GONE : goesOn ? book.endingOf(item) : null;
      if (!goesOn || ending) {
        book.outbox.event(
          job,
          ending?.status ?? (succeeded ? "SUCCESSFUL" : "FAILED"),
          ending ?? undefined,
        );
        finished.push(item);
      } else if (due === null) returned.push(item);
      else {
        job.due = due;
        retrying.push(item);
      }
    }
    book.backlog.reschedule(retrying);
    for (const item of returned.reverse()) book.backlog.putBack(item);
    book.announce([...retrying, ...returned, ...book.backlog.finish(finished, now, true)]);
  }

  #note(job: Job, attemptSeq: number, attempt: Attempt): void {
    this.book.outbox.attempt(job, attemptSeq, attempt);
    job.attempts = [...job.attempts, attemptSeq];
    job.last = { status: attempt.status, error: attempt.error };
    if (attempt.status === null) job.last.message = attempt.body;
  }

  #retryAt(
    job: Job,
    { status, retryAfter }: Attempt,
    isProbe: boolean,
    now: number,
  ): number | null {
    const spared = job.spared ?? 0;
    if (isProbe && isOutage(status) && spared < MAX_SPARED) {
      job.spared = spared + 1;
      return now;
    }
    const failure = { attemptNumber: job.attempts.length - spared, status, retryAfter };
    const delay = nextRetryDelay(
      this.book.route(job.connectionId).retry,
      failure,
      now,
      Math.random(),
    );
    return delay === null ? null : now + delay;
  }

  /** A result whose lease has expired, or that was reported before. Only a success counts. */
  #acceptLate({ attemptSeq, job: reported, outcome }: Report): void {
    if (outcome.kind !== "attempt" || outcome.error) return;
    const { backlog, outbox } = this.book;
    const items = backlog.find(reported.connectionId, [reported.seq]);
    const job = items[0]?.job ?? reported;
    this.#note(job, attemptSeq, outcome);
    outbox.event(job, "SUCCESSFUL");
    this.book.announce(backlog.finish(items, Date.now(), false));
  }
}
