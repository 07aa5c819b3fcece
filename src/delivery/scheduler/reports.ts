// What History is to be told, and when. A job that is about to be sent is not announced as waiting,
// so most events are written once, with their result.
import type { OutcomeReport } from "../../model/rpc/outcomes";
import type { Entry } from "./entry";
import type { Grants } from "./grants";
import type { LeasedRequest } from "./leases";
import type { SchedulerStore } from "./store";
import { sweep } from "./sweeps";

/** How long a job may go unannounced while jobs are being sent, and while they cannot be. */
const GRACE_MS = { flowing: 1500, stopped: 100 };
/** A sweep waits while History is this far behind. */
const MAX_ROWS_TO_SWEEP = 50;

export interface PendingReport {
  report: OutcomeReport;
  bytes: number;
  /** Whether it leaves nothing behind. */
  isAll: boolean;
  /** Call once History has it. */
  confirm(): void;
}

export class Reports {
  /** The disk has records that History has confirmed. */
  #hasLeftovers = false;

  constructor(
    private readonly store: SchedulerStore,
    private readonly grants: Grants,
  ) {}

  get isSweeping(): boolean {
    return this.store.events.accounts().some(([, { sweptTo }]) => sweptTo !== undefined);
  }

  /** `changes`, or null while more outcomes are about to come. */
  get settledChanges(): number | null {
    const { events, leases } = this.store;
    return leases.jobs > 0 || events.backlog.fresh.since < Infinity ? null : this.changes;
  }

  get changes(): number {
    return this.store.events.outbox.changes + this.store.leases.results.length;
  }

  /** From when there is something to report. */
  get dueAt(): number {
    const { events, leases } = this.store;
    if (leases.results.length > 0 || !events.outbox.isEmpty || this.isSweeping) return 0;
    if (events.cursors().length > 0) return 0;
    const unannounced = leases.all().find(({ request }) => !request.isAnnounced)?.request;
    return Math.min(
      events.backlog.fresh.since + this.#graceMs,
      (unannounced?.startedAt ?? Infinity) + GRACE_MS.flowing,
    );
  }

  /** With `everything`, all waiting jobs are announced, and no sweep goes on. */
  next(maxBytes: number, everything: boolean): PendingReport | null {
    const { events, leases } = this.store;
    const now = events.now();
    events.payloads.release();
    const arrivedBefore = everything ? Infinity : now - this.#graceMs + 1;
    const slow = this.#unannounced(everything ? Infinity : now - GRACE_MS.flowing + 1);
    const sweeps = !everything && this.isSweeping && events.outbox.rows < MAX_ROWS_TO_SWEEP;
    const spills = events.backlog.fresh.since < arrivedBefore;
    if (slow.length + leases.results.length > 0 || sweeps || spills) {
      this.store.change(() => {
        const entries = new Set([...events.backlog.spill(arrivedBefore), ...slow]);
        events.announce([...entries].filter((entry) => events.backlog.has(entry)));
        if (sweeps) sweep(events);
      });
    }
    const { bytes, isAll, through, rows, ...records } = events.outbox.read(maxBytes);
    const cursors = isAll ? events.cursors() : [];
    if (records.events.length + records.attempts.length + cursors.length === 0) return null;
    const confirm = (): void => {
      events.outbox.confirm({ through, rows });
      this.#hasLeftovers = true;
      for (const { connection_id: id, routed_seq: routed, replayed_seq: replayed } of cursors)
        events.connection(id).recorded = { routed, replayed };
    };
    return { report: { ...records, cursors }, bytes, isAll, confirm };
  }

  /** Removes what History has confirmed from the disk, without waiting for the next change. */
  dropConfirmed(): void {
    if (this.#hasLeftovers) this.store.change(() => {});
    this.#hasLeftovers = false;
  }

  get #graceMs(): number {
    const { events } = this.store;
    const isStopped =
      !events.isReachable || this.grants.allowedAt > events.now() + GRACE_MS.flowing;
    return isStopped ? GRACE_MS.stopped : GRACE_MS.flowing;
  }

  /** The jobs of requests that began before a time. Each is returned once. */
  #unannounced(before: number): Entry[] {
    const requests = new Set<LeasedRequest>();
    for (const { request } of this.store.leases.all())
      if (!request.isAnnounced && request.startedAt < before) requests.add(request);
    for (const request of requests) request.isAnnounced = true;
    return [...requests].flatMap(({ entries }) => [...entries]);
  }
}
