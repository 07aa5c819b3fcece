import type { Ending, Handover } from "../model/job";
import type { WaitingStatus } from "../model/vocabulary";
import type { CursorTuple } from "../store/outcomes";
import type { Parcel } from "../store/parcels";
import { Backlog } from "./backlog";
import { isOpen } from "./breaker";
import { BLOCKED, type Item, lineOf, READY } from "./job-table";
import { Outbox } from "./outbox";
import { type DestinationSettings, type Route, UNKNOWN_ROUTE } from "./settings";
import { emptyState, type Mode, type State } from "./state";

const SWEEP_ROWS = 1000;
const SUPERSEDED: Ending = {
  status: "CANCELLED",
  message: "It was retried by hand, and its replay takes its place",
};

/**
 * A destination's unfinished events and what D1 is to be told about them. After the hand-over this is the only writer
 * of an event's status. Everything here is synchronous, and every change goes through `change`.
 */
export class Book {
  readonly state: State;
  readonly backlog: Backlog;
  readonly outbox: Outbox;

  constructor(
    private readonly ctx: DurableObjectState,
    public settings: DestinationSettings,
    /** A CLI destination without a client. */
    public unreachable: boolean,
  ) {
    const saved = ctx.storage.kv.get<State>("state");
    const isCurrent = saved?.generation === settings.generation;
    this.state = isCurrent
      ? saved
      : { ...emptyState(settings.generation), spends: saved?.spends ?? [] };
    this.backlog = new Backlog(ctx.storage);
    this.outbox = new Outbox(ctx.storage, () => this.nextStamp());
    const restore = (): void =>
      this.announce(this.backlog.restore(Object.keys(this.state.accounts), this.state.fresh));
    if (!isCurrent) {
      this.change(() => {
        this.backlog.clear();
        this.outbox.confirm({ through: Number.MAX_SAFE_INTEGER, rows: this.outbox.rows });
      });
    } else if (Object.keys(this.state.fresh).length > 0) this.change(restore);
    else restore();
  }

  /** One transaction. If it fails, memory no longer matches the disk, so the object starts afresh from the disk. */
  change<Result>(apply: () => Result): Result {
    try {
      return this.ctx.storage.transactionSync(() => {
        const result = apply();
        this.outbox.write();
        this.state.fresh = this.backlog.freshJobs();
        this.ctx.storage.kv.put("state", this.state);
        return result;
      });
    } catch (error) {
      this.ctx.abort(`A change failed: ${error}`);
      throw error;
    }
  }

  nextStamp(): number {
    this.state.stamp = Math.max(this.state.stamp + 1, Date.now() * 1000);
    return this.state.stamp;
  }

  route(connectionId: string): Route {
    return this.settings.routes.get(connectionId) ?? UNKNOWN_ROUTE;
  }

  readonly isOpen = (connectionId: string): boolean => {
    const { paused, closed } = this.route(connectionId);
    return !paused && !closed && !this.state.accounts[connectionId]?.closing;
  };

  get isSweeping(): boolean {
    return Object.values(this.state.accounts).some(({ sweep }) => sweep);
  }

  accept({ connectionId, stream, through, arrivals }: Handover<Parcel>): void {
    const now = Date.now();
    const { paused, closed } = this.route(connectionId);
    this.change(() => {
      const account = this.state.accounts[connectionId] ?? {
        routed: 0,
        replayed: 0,
        mode: this.#modeOf(connectionId),
      };
      this.state.accounts[connectionId] = account;
      const items: Item[] = [];
      const parents: number[] = [];
      for (const { job, ending = closed, parcel } of arrivals) {
        if (job.seq <= account[stream]) continue;
        if (ending) this.outbox.event(job, ending.status, ending);
        else items.push({ job, slot: READY, stored: false, arrivedAt: now, parcel });
        if (job.replay?.parentSeq) parents.push(job.replay.parentSeq);
      }
      account[stream] = Math.max(account[stream], through);
      this.announce(this.backlog.add(items, now, paused));
      if (parents.length === 0) return;
      for (const item of this.cancel(connectionId, parents, SUPERSEDED).inFlight)
        item.superseded = true;
    });
  }

  /** Within a change. */
  cancel(
    connectionId: string,
    seqs: number[],
    ending: Ending,
  ): { cancelled: Item[]; inFlight: Item[] } {
    const items = this.backlog.find(connectionId, seqs);
    const cancelled = items.filter(({ inFlight }) => !inFlight);
    this.#end(cancelled, ending);
    return { cancelled, inFlight: items.filter(({ inFlight }) => inFlight) };
  }

  /** How a job that has failed an attempt must end, if it may not be retried. */
  endingOf(item: Item): Ending | null {
    const { connectionId, seq } = item.job;
    const closing = this.state.accounts[connectionId]?.closing;
    if (item.superseded) return SUPERSEDED;
    return closing && seq <= closing.through ? closing.ending : this.route(connectionId).closed;
  }

  /** Within a change: tells D1 the present status of jobs. It skips those for which that is no news. */
  announce(items: Item[]): void {
    const now = Date.now();
    for (const item of items) this.outbox.event(item.job, this.#statusOf(item, now));
  }

  /** Starts a sweep of each connection whose jobs have to end or to show another status. */
  review(): void {
    const changed = Object.entries(this.state.accounts).filter(([id, account]) => {
      return (
        this.#modeOf(id) !== account.mode ||
        (this.route(id).closed && !account.closing && this.#hasJobs(id))
      );
    });
    if (changed.length === 0) return;
    this.change(() => {
      this.announce(this.backlog.spill(Number.POSITIVE_INFINITY));
      for (const [id, account] of changed) {
        const [mode, ending] = [this.#modeOf(id), this.route(id).closed];
        if (ending)
          account.closing = { ending, through: Math.max(account.routed, account.replayed) };
        // What shows as SCHEDULED is about to be sent anyway, and rewriting it would only cost rows.
        if (ending || account.mode !== "gated" || mode !== "flowing")
          account.sweep = [id, BLOCKED, 0];
        account.mode = mode;
      }
    });
  }

  /** Within a change: takes one sweep a page further. */
  sweep(): void {
    const [id, account] = Object.entries(this.state.accounts).find(([, { sweep }]) => sweep) ?? [];
    if (!id || !account?.sweep) return;
    const page = this.backlog.after(id, account.sweep, SWEEP_ROWS);
    const last = page.at(-1);
    account.sweep =
      last && page.length === SWEEP_ROWS ? [lineOf(last.job), last.slot, last.job.seq] : undefined;
    const { closing } = account;
    if (!account.sweep) account.closing = undefined;
    const waiting = page.filter(({ inFlight }) => !inFlight);
    const ends = (item: Item): boolean => closing !== undefined && item.job.seq <= closing.through;
    const staying = waiting.filter((item) => !ends(item));
    const now = Date.now();
    const newlyHeld = staying.filter(
      (item) => item.job.trigger !== "UNPAUSE" && this.#statusOf(item, now) === "HOLD",
    );
    for (const { job } of newlyHeld) job.trigger = "UNPAUSE";
    this.backlog.rewrite(newlyHeld);
    this.announce(staying);
    if (closing) this.#end(waiting.filter(ends), closing.ending);
  }

  /** How far each connection's events are in the outbox or in D1, where that is further than D1 knows. */
  cursors(): CursorTuple[] {
    return Object.entries(this.state.accounts).flatMap(([id, account]): CursorTuple[] => {
      const routed = Math.min(
        account.routed,
        (this.state.fresh[id]?.[0] ?? Number.POSITIVE_INFINITY) - 1,
      );
      const recorded = this.settings.routes.get(id)?.recorded;
      return recorded && (routed > recorded[0] || account.replayed > recorded[1])
        ? [[id, routed, account.replayed]]
        : [];
    });
  }

  #end(items: Item[], ending: Ending): void {
    for (const { job } of items) this.outbox.event(job, ending.status, ending);
    this.announce(this.backlog.finish(items, Date.now(), false));
  }

  #hasJobs(connectionId: string): boolean {
    return (
      connectionId in this.state.fresh ||
      this.backlog.after(connectionId, [connectionId, BLOCKED, 0], 1).length > 0
    );
  }

  get #isGated(): boolean {
    const { rate, config } = this.settings;
    return rate !== null || this.unreachable || isOpen(this.state.breaker, config.circuit_breaker);
  }

  #modeOf(connectionId: string): Mode {
    if (this.route(connectionId).paused) return "paused";
    return this.#isGated ? "gated" : "flowing";
  }

  #statusOf({ job, slot, inFlight }: Item, now: number): WaitingStatus {
    if (inFlight) return "QUEUED";
    const isUntried = job.attempts.length === 0;
    const waits = slot === BLOCKED || slot > now || !isUntried || this.#isGated;
    if (this.route(job.connectionId).paused && (!waits || (isUntried && job.trigger === "UNPAUSE")))
      return "HOLD";
    return waits ? "SCHEDULED" : "QUEUED";
  }
}
