// The one owner of a destination's unfinished events. It decides what is sent when, and is the only
// writer of an event's status once it has been handed over. It is synchronous and makes no calls:
// the dispatcher does what it decides, and tells it the outcomes.
//
// Every job that was accepted is on disk until its final status is in the outbox. Tokens and the
// leases of others are on disk before anything is sent, as an object's output waits for its writes.
// An outcome that is lost with the object's memory only makes its job be sent again.

import type { PullAnswer, Receipt } from "../../model/rpc/delivery-calls";
import {
  type Dispatch,
  LEASE_MS,
  type LiveStatus,
  type Outcome,
  type Visit,
} from "../../model/rpc/dispatch";
import type { EventPayload, Handover, Stream } from "../../model/rpc/job";
import { seqToMs } from "../../model/syntax/ids";
import { afterAttempt, afterEdit } from "./breaker";
import type { Entry, Withdrawal } from "./entry";
import type { Events } from "./events";
import { Grants } from "./grants";
import type { KeyCount } from "./job-table";
import type { Holder, Lease, Leases } from "./leases";
import { pullOutcome } from "./outcome";
import { Preparation } from "./preparation";
import { Reports } from "./reports";
import { applyLate } from "./results";
import type { SchedulerSettings } from "./settings";
import { type Host, SchedulerStore } from "./store";
import { expire, outdated, startSweeps } from "./sweeps";
import { tokensLeft } from "./token-bucket";
import type { Wake } from "./turns";

/** After a fault of our own, such as R2 being down. */
const REST_MS = 500;
/** Jobs that grow too old in quick succession are ended together. */
const EXPIRY_SLACK_MS = 100;
const RETURNED: Outcome = { kind: "returned" };

export class Scheduler {
  readonly reports: Reports;
  readonly preparation: Preparation;
  readonly #store: SchedulerStore;
  readonly #events: Events;
  readonly #leases: Leases;
  readonly #grants: Grants;
  #nextExpiry = Infinity;

  constructor(
    host: Host,
    settings: SchedulerSettings,
    private readonly now: () => number = () => Date.now(),
  ) {
    this.#store = new SchedulerStore(host, settings, now);
    this.#events = this.#store.events;
    this.#leases = this.#store.leases;
    this.#grants = new Grants(this.#events, this.#leases, this.#store.keyLimits);
    this.reports = new Reports(this.#store, this.#grants);
    this.preparation = new Preparation(this.#store, this.#grants);
    this.apply(settings);
  }

  /** Call `advance` after this. */
  apply(settings: SchedulerSettings): void {
    const { state } = this.#events;
    const basis = { address: settings.address, cooldown: settings.breaker?.cooldown ?? null };
    state.breaker = afterEdit(state.breaker, state.breakerBasis ?? basis, basis);
    state.breakerBasis = basis;
    this.#events.settings = settings;
    this.#store.oldestNewSeq = 0;
  }

  /** Does what time and the settings call for. */
  advance(isReachable: boolean): void {
    const [events, store, now] = [this.#events, this.#store, this.now()];
    events.isReachable = isReachable;
    for (const holder of this.#leases.holders.values())
      if (holder.expiresAt <= now) this.#dismiss(holder);
    const ids = outdated(events);
    if (ids.length > 0) store.change(() => startSweeps(events, ids));
    if (this.#expiryAt <= now) {
      this.#nextExpiry = store.change(() => expire(events, events.settings.maxAge as number));
      store.oldestNewSeq = Infinity;
    }
    this.#grants.refill(now);
  }

  /** The jobs must have the keys that the connection's rules now give. */
  accept(handover: Handover<EventPayload>): void {
    this.#store.noteWaiting(handover.arrivals);
    this.#store.change(() => this.#events.accept(handover));
  }

  cancel(
    id: string,
    seqs: number[],
    reason?: Withdrawal,
  ): Record<"cancelled" | "inFlight", number[]> {
    const { cancelled, leased } = this.#store.change(() => this.#events.cancel(id, seqs, reason));
    const seqsOf = (entries: Entry[]): number[] => entries.map(({ job }) => job.seq);
    return { cancelled: seqsOf(cancelled), inFlight: seqsOf(leased) };
  }

  /** Requests for the object to send itself. */
  grant(wanted: number): Dispatch[][] {
    const requests = this.#grant(this.#leases.own, wanted, false);
    const spent = this.#events.settings.rate || this.#events.isTripped;
    if (requests.length > 0 && (spent || this.#store.keyLimits.hasUnsaved)) this.save();
    return requests;
  }

  /** Frees the slot at once. The rest is done by the next change. */
  report(attemptSeq: number, outcome: Outcome): void {
    const lease = this.#leases.get(attemptSeq);
    if (lease) this.#close(lease, outcome);
  }

  save(): void {
    this.#store.change(() => {});
  }

  /** Takes a courier's results, renews its leases and grants it more. Safe to repeat. */
  visit({ courierId: id, turn, reports, sending, lanes, wanted = 0 }: Visit): Dispatch[][] {
    const leases = this.#leases;
    const late = reports.filter(({ attemptSeq }) => !leases.get(attemptSeq));
    for (const { attemptSeq, outcome } of reports) this.report(attemptSeq, outcome);
    const expiresAt = this.now() + LEASE_MS;
    const holder =
      turn > (leases.holders.get(id)?.turn ?? 0) &&
      leases.holder({ id, kind: "courier", lanes: lanes ?? sending.length, turn, expiresAt });
    // What it was granted and does not hold was lost on the way, or has been given up.
    const held = new Set(sending);
    for (const lease of holder ? leases.of(holder) : [])
      if (!held.has(lease.entry.state.attemptSeq)) this.#close(lease, RETURNED);
    const grant = (): Dispatch[][] => (holder ? this.#grant(holder, wanted, this.#isUnpaced) : []);
    if (late.length + leases.results.length === 0) return this.#saved(grant());
    return this.#store.change(() => {
      for (const report of late) applyLate(this.#events, report);
      return grant();
    });
  }

  /** Leases jobs to a consumer, one request each. Together they take one slot. */
  pull(id: string, limit: number, leaseMs: number): Dispatch[] {
    const expiresAt = this.now() + leaseMs;
    const holder = this.#leases.holder({ id, kind: "consumer", lanes: 1, turn: 0, expiresAt });
    const requests = this.#grant(holder, limit, true);
    if (requests.length === 0) this.#leases.holders.delete(id);
    return this.#saved(requests).flat();
  }

  /** Ends consumers' leases. Returns how many of the receipts named one that was still open. */
  answer(answers: [Receipt, PullAnswer][]): number {
    const now = this.now();
    const valid = answers.filter(([{ pullId, attemptSeq }, answer]) => {
      const lease = this.#leases.get(attemptSeq);
      const holder = lease?.request.holder;
      if (!lease || holder?.kind !== "consumer" || holder.id !== pullId) return false;
      if (holder.expiresAt <= now) return false;
      this.#close(lease, pullOutcome(answer, now - seqToMs(attemptSeq)));
      if (holder.requests.size === 0) this.#leases.holders.delete(pullId);
      return true;
    });
    if (valid.length > 0) this.save();
    return valid.length;
  }

  wake(): Wake {
    const { isOverdue, at } = this.#grants.wake(this.now());
    const { pausedUntil } = this.#events.settings;
    const unpauseAt = pausedUntil > this.now() ? pausedUntil : Infinity;
    return { isOverdue, at: Math.min(at, this.#leases.nextExpiry, this.#expiryAt, unpauseAt) };
  }

  /** How many more requests may be open, and if any, how many are ready. */
  get demand(): { room: number; waiting: number } {
    const room = this.#grants.room(this.now());
    return { room, waiting: room > 0 ? this.#grants.waiting(this.now()) : 0 };
  }

  get hasJobToGrant(): boolean {
    return this.#expiryAt > this.now() && this.#grants.hasJobToGrant(this.now());
  }

  requestsOf(courierId: string): number {
    return this.#leases.holders.get(courierId)?.requests.size ?? 0;
  }

  get inFlight(): number {
    return this.#leases.slots;
  }

  /** Outcomes that are in memory only. */
  get unsaved(): number {
    return this.#leases.results.length;
  }

  /** When the oldest open request was granted. */
  get oldestLeaseAt(): number {
    return this.#leases.all().next().value?.request.startedAt ?? Infinity;
  }

  handed(id: string): Record<Stream, number> {
    const { routed = 0, replayed = 0 } = this.#events.state.accounts[id] ?? {};
    return { routed, replayed };
  }

  status(): Omit<LiveStatus, "tunnelConnected"> {
    const { state, settings, isTripped: open } = this.#events;
    const { rate } = settings;
    return {
      inFlight: this.inFlight,
      rate,
      tokensLeft: rate && tokensLeft(state.spends, rate, this.now()),
      breaker: settings.breaker ? { ...state.breaker, open } : null,
    };
  }

  longestKeys(id: string, limit: number): KeyCount[] {
    const { table, fresh } = this.#events.backlog;
    const keys = [...fresh].flatMap(({ job }) => (job.connectionId === id && job.fairKey) || []);
    return table.longestKeys(id, keys, limit);
  }

  #grant(holder: Holder, wanted: number, beyondLanes: boolean): Dispatch[][] {
    if (this.#expiryAt <= this.now()) return [];
    return this.#grants.grant(holder, wanted, beyondLanes);
  }

  #saved(requests: Dispatch[][]): Dispatch[][] {
    if (requests.length > 0) this.save();
    return requests;
  }

  #close(lease: Lease, outcome: Outcome): void {
    const { state, settings } = this.#events;
    this.#leases.close(lease, outcome);
    this.#store.keyLimits.countLeased(lease.entry.job, -1);
    if (outcome.kind === "unsent") this.#grants.notBefore = this.now() + REST_MS;
    if (outcome.kind !== "attempt" || lease.request.isCounted) return;
    lease.request.isCounted = true;
    state.breaker = afterAttempt(state.breaker, settings.breaker, outcome, this.now());
  }

  /** A silent courier has not sent its jobs, as far as is known. A silent consumer has failed. */
  #dismiss(holder: Holder): void {
    for (const lease of this.#leases.of(holder)) {
      const latency = holder.expiresAt - seqToMs(lease.entry.state.attemptSeq);
      this.#close(
        lease,
        holder.kind === "consumer" ? pullOutcome({ kind: "expired" }, latency) : RETURNED,
      );
    }
    this.#leases.holders.delete(holder.id);
    if (this.unsaved > 0) this.save();
  }

  /** A request that is leased ahead starts at no known time, so no limit may depend on that. */
  get #isUnpaced(): boolean {
    const { settings, state } = this.#events;
    if (settings.rate || settings.batching || state.breaker.failures > 0) return false;
    return !settings.connections.values().some(({ keyLimits }) => keyLimits);
  }

  get #expiryAt(): number {
    const { maxAge } = this.#events.settings;
    if (maxAge === null) return Infinity;
    const at = Math.min(this.#nextExpiry, seqToMs(this.#store.oldestNewSeq) + maxAge);
    return at + EXPIRY_SLACK_MS;
  }
}
