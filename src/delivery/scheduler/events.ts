// A destination's events as History sees them: their arrival, their status and their end. Whatever
// changes a job here also puts its event in the outbox, so the two cannot drift apart.
import type { Ending, EventPayload, Handover } from "../../model/rpc/job";
import type { ReportedCursor } from "../../model/rpc/outcomes";
import type { WaitingStatus } from "../../model/vocabulary";
import { Backlog } from "./backlog";
import { isTripped } from "./breaker";
import { type Entry, isLeased, READY, type Withdrawal } from "./entry";
import { Outbox, type Records } from "./outbox";
import { PayloadWindow } from "./payload-window";
import { type ConnectionSettings, type SchedulerSettings, UNKNOWN_CONNECTION } from "./settings";
import type { Account, Mode, State } from "./state";

export const WITHDRAWALS: Record<Withdrawal, Ending> = {
  superseded: {
    status: "CANCELLED",
    message: "It was retried by hand, and its replay takes its place",
  },
  erased: { status: "CANCELLED" },
};

export class Events {
  readonly backlog: Backlog;
  readonly outbox: Outbox;
  readonly payloads: PayloadWindow;
  /** False for a CLI destination without a client. */
  isReachable = true;

  constructor(
    storage: DurableObjectStorage,
    readonly state: State,
    unreported: Records[],
    public settings: SchedulerSettings,
    readonly now: () => number,
  ) {
    this.backlog = new Backlog(storage);
    this.payloads = new PayloadWindow(this.backlog, () => this.settings.batching);
    this.outbox = new Outbox(storage, unreported, () => this.nextStamp());
  }

  nextStamp(): number {
    this.state.stamp = Math.max(this.state.stamp + 1, this.now() * 1000);
    return this.state.stamp;
  }

  connection(id: string): ConnectionSettings {
    return this.settings.connections.get(id) ?? UNKNOWN_CONNECTION;
  }

  /** Whether its jobs may be sent. */
  readonly isOpen = (id: string): boolean => {
    const account = this.state.accounts[id];
    if (!this.isReachable || account?.closing || account?.rekeyedTo !== undefined) return false;
    return !this.#isPaused(id) && !this.connection(id).closed;
  };

  get isTripped(): boolean {
    return isTripped(this.state.breaker, this.settings.breaker);
  }

  modeOf(id: string): Mode {
    if (this.#isPaused(id)) return "paused";
    return this.#isGated(id) ? "gated" : "flowing";
  }

  accept({ connectionId: id, stream, through, arrivals }: Handover<EventPayload>): void {
    const { closed, keyScope } = this.connection(id);
    const account = this.state.accounts[id] ?? {
      routed: 0,
      replayed: 0,
      mode: this.modeOf(id),
      keyScope,
    };
    this.state.accounts[id] = account;
    const isPaused = this.#isPaused(id);
    const entries: Entry[] = [];
    const parents: number[] = [];
    for (const { job, ending = closed, parcel: payload } of arrivals) {
      if (job.seq <= account[stream]) continue;
      if (isPaused) job.trigger = "UNPAUSE";
      if (ending) this.outbox.event(job, ending.status, ending);
      else entries.push({ job, state: READY, payload });
      if (job.replay?.parentSeq) parents.push(job.replay.parentSeq);
      if (account.rekeyedTo) account.rekeyedTo = Math.min(account.rekeyedTo, job.seq - 1);
    }
    account[stream] = Math.max(account[stream], through);
    this.payloads.admit(entries);
    const mayStay = !isPaused && account.rekeyedTo === undefined;
    this.announce(this.backlog.add(entries, this.now(), mayStay));
    if (parents.length > 0) this.cancel(id, parents, "superseded");
  }

  /** Ends those that are waiting. With a reason, those that are leased get no further attempt. */
  cancel(id: string, seqs: number[], reason?: Withdrawal): { cancelled: Entry[]; leased: Entry[] } {
    const entries = this.backlog.find(id, seqs);
    const cancelled = entries.filter((entry) => !isLeased(entry));
    const leased = entries.filter(isLeased);
    for (const { state } of leased)
      if (reason && state.withdrawn !== "erased") state.withdrawn = reason;
    this.end(cancelled, WITHDRAWALS[reason ?? "erased"]);
    return { cancelled, leased };
  }

  end(entries: Entry[], ending: Ending): void {
    for (const { job } of entries) this.outbox.event(job, ending.status, ending);
    this.announce(this.backlog.finish(entries, this.now()));
  }

  /** How a leased job must end if its attempt does not, or null if it may go on. */
  endingOf({ job, state }: Entry): Ending | null {
    if (state.kind === "leased" && state.withdrawn) return WITHDRAWALS[state.withdrawn];
    const closing = this.state.accounts[job.connectionId]?.closing;
    if (closing && job.seq <= closing.through) return closing.ending;
    return this.connection(job.connectionId).closed;
  }

  /** Tells History the present status of jobs. */
  announce(entries: Entry[]): void {
    for (const entry of entries)
      if (entry.freshSince === undefined) this.outbox.event(entry.job, this.statusOf(entry));
  }

  statusOf({ job, state }: Entry): WaitingStatus {
    if (state.kind === "leased") return "QUEUED";
    const isUntried = job.attempts.length === 0;
    const isEarly = state.kind === "blocked" || (state.kind === "timed" && state.at > this.now());
    const waits = isEarly || !isUntried || this.#isGated(job.connectionId);
    const wasHeld = isUntried && job.trigger === "UNPAUSE";
    if (this.#isPaused(job.connectionId) && (!waits || wasHeld)) return "HOLD";
    return waits ? "SCHEDULED" : "QUEUED";
  }

  /** How far each connection's events have been put in the outbox, if History has less. */
  cursors(): ReportedCursor[] {
    const unannounced = new Map<string, number>();
    for (const { job } of this.backlog.fresh)
      if (!unannounced.has(job.connectionId)) unannounced.set(job.connectionId, job.seq);
    return this.accounts().flatMap(([id, { routed, replayed }]) => {
      const routed_seq = Math.min(routed, (unannounced.get(id) ?? Infinity) - 1);
      const recorded = this.settings.connections.get(id)?.recorded;
      const isAhead = recorded && (routed_seq > recorded.routed || replayed > recorded.replayed);
      return isAhead ? { connection_id: id, routed_seq, replayed_seq: replayed } : [];
    });
  }

  accounts(): [connectionId: string, Account][] {
    return Object.entries(this.state.accounts);
  }

  #isPaused(id: string): boolean {
    const { pausedUntil } = this.settings;
    return this.connection(id).paused || (pausedUntil > 0 && pausedUntil > this.now());
  }

  #isGated(id: string): boolean {
    const hasRate = Boolean(this.settings.rate ?? this.connection(id).keyLimits?.rate);
    return hasRate || !this.isReachable || this.isTripped;
  }
}
