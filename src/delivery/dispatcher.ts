// Does what the scheduler decides. It sends on lanes of its own, so a lone webhook makes no further
// hop, and calls for couriers when the limits allow more than those lanes can carry. Of the
// object's six connections, one is the reporter's, one is for other calls, and four are lanes.
import { type Env, numericVariable } from "../env";
import {
  AHEAD_MS,
  type Assignment,
  type Dispatch,
  type Report,
  type Target,
  type Visit,
} from "../model/rpc/dispatch";
import type { Alarm } from "../runtime/alarm";
import { nameOf } from "../runtime/object-name";
import type { SubrequestBudget } from "../runtime/subrequest-budget";
import { pollUntil, type Serial, sleep, Timer } from "../runtime/waiting";
import { Recruiter } from "./couriers/recruiter";
import { Deadlines } from "./deadlines";
import { KINDS } from "./kinds";
import type { DestinationKind } from "./kinds/kind";
import { Preparer } from "./preparer";
import { Reporter } from "./reporter";
import { Scheduler } from "./scheduler/scheduler";
import { send } from "./send";
import type { DestinationSettings } from "./settings";
import type { Tunnel } from "./tunnel";

export interface Surroundings {
  env: Env;
  ctx: DurableObjectState;
  alarm: Alarm;
  budget: SubrequestBudget;
  tunnel: Tunnel;
  /** Reads of settings and payloads take turns on one connection. */
  reads: Serial;
}

/** How long outcomes may wait for a change that saves them for free: if few, and if many. */
const SAVE_MS = { few: 250, many: 50 };
const MANY_OUTCOMES = 8;
/** An outcome after so long without one is saved at once, so that a crash does not repeat it. */
const QUIET_MS = 1000;
/** Assumed until a request has ended. */
const FIRST_LATENCY_MS = 500;
/** While there is work, the alarm is never further off, in case the object dies. */
const WATCHDOG_MS = 8000;
/** Longer waits are left to the alarm, so that the object can be put to sleep. */
const MAX_TIMER_MS = 5000;

export class Dispatcher {
  readonly scheduler: Scheduler;
  readonly reporter: Reporter;
  readonly preparer: Preparer;
  /** Called after each look at the schedule. */
  readonly listeners = new Set<() => void>();
  readonly #recruiter: Recruiter;
  readonly #courierLanes: number;
  readonly #timer = new Timer(() => this.schedule());
  readonly #saveTimer = new Timer(() => this.#saveOutcomes());
  readonly #deadlines = new Deadlines();
  #ownSends = 0;
  /** When the latest of them ended. */
  #endedAt = 0;
  /** Of recent requests. */
  #latency = FIRST_LATENCY_MS;
  /** Until then a courier may start a request that it leased ahead. */
  #aheadUntil = 0;
  #phase: "running" | "draining" | "stopped" = "running";

  constructor(
    private readonly around: Surroundings,
    public settings: DestinationSettings,
  ) {
    const { env, ctx } = around;
    const [id, again] = [nameOf(ctx), (): void => this.schedule()];
    this.#courierLanes = numericVariable(env, "COURIER_LANES");
    this.scheduler = new Scheduler(ctx, settings);
    this.reporter = new Reporter(around, id, this.scheduler.reports, again);
    this.preparer = new Preparer(around, id, this.scheduler, settings, again);
    this.#recruiter = new Recruiter(around, id, this.#courierLanes, this);
    this.scheduler.advance(this.isReachable);
  }

  get kind(): DestinationKind {
    return KINDS[this.settings.type];
  }

  get isReachable(): boolean {
    return !this.kind.needsTunnel || this.around.tunnel.isConnected;
  }

  get isRunning(): boolean {
    return this.#phase === "running";
  }

  apply(settings: DestinationSettings): void {
    this.settings = settings;
    this.preparer.apply(settings);
    this.scheduler.apply(settings);
    this.scheduler.advance(this.isReachable);
  }

  /** Resolves once no request can start under earlier settings. */
  async leasesAheadLapsed(): Promise<void> {
    if (this.#aheadUntil > Date.now()) await sleep(this.#aheadUntil - Date.now());
  }

  async drain(patienceMs: number): Promise<void> {
    this.#phase = "draining";
    await pollUntil(() => this.scheduler.inFlight === 0 || !this.kind.prepare, 50, patienceMs);
    this.#saveOutcomes();
  }

  stop(): void {
    this.#phase = "stopped";
    this.#timer.cancel();
    this.#saveTimer.cancel();
    this.reporter.stop();
    this.preparer.stop();
  }

  visit(visit: Visit): Assignment {
    this.#note(visit.reports);
    const target = this.kind.sentBy === "couriers" ? this.#target() : null;
    const requests = this.scheduler.visit(target ? visit : { ...visit, wanted: 0 });
    const held = this.scheduler.requestsOf(visit.courierId);
    this.#recruiter.roster.visited(visit, held, Date.now());
    if (requests.at(-1)?.[0]?.ahead) this.#aheadUntil = Date.now() + AHEAD_MS;
    this.schedule();
    return { target, dispatches: this.#withSourceAuth(requests.flat()) };
  }

  /** Does whatever is to be done now, and arranges to be called again when there may be more. */
  schedule(): void {
    if (this.#phase === "stopped") return;
    const { scheduler, preparer } = this;
    const { alarm, budget } = this.around;
    this.#timer.cancel();
    if (scheduler.unsaved === 0) this.#saveTimer.cancel();
    scheduler.advance(this.isReachable);
    this.#fillLanes();
    for (const listener of this.listeners) listener();
    const recruitAt = this.#recruit();
    preparer.start();
    const hasReports = this.reporter.schedule();

    const now = Date.now();
    const { isOverdue, at } = scheduler.wake();
    const retryAt = preparer.notBefore > now ? preparer.notBefore : Infinity;
    const wakeAt = Math.min(at, recruitAt, retryAt);
    const isSoon = wakeAt - now <= MAX_TIMER_MS;
    if (isSoon) this.#timer.after(wakeAt - now);
    // Jobs that wait for a consumer need no watching: its next pull wakes the object.
    const isSending = this.kind.sentBy !== "consumer" && (isOverdue || scheduler.inFlight > 0);
    const isBusy = isSending || isSoon || hasReports || preparer.isCalling;
    alarm.noLaterThan(budget.spent ? now : isBusy ? now + WATCHDOG_MS : wakeAt);
  }

  #target(): Target | null {
    const credentials = this.preparer.credentials.current;
    const { type, config, signing } = this.settings;
    return credentials && this.isRunning ? { type, config, credentials, signing } : null;
  }

  get #lanes(): number {
    if (this.kind.sentBy === "couriers") return Math.max(1, this.#courierLanes - 1);
    return this.kind.sentBy === "object" ? Infinity : 0;
  }

  get freeLanes(): number {
    return this.#lanes - this.#ownSends - Number(this.#recruiter.queueCall === "late");
  }

  #recruit(): number {
    const { scheduler } = this;
    const isFull = this.kind.sentBy === "couriers" && this.freeLanes <= 0;
    if (!isFull || !this.#target() || this.around.budget.spent) return Infinity;
    const { waiting, room } = scheduler.demand;
    if (waiting === 0) return Infinity;
    // A request that is still open shows that the receiver has become slow.
    const latencyMs = Math.max(this.#latency, Date.now() - scheduler.oldestLeaseAt - AHEAD_MS);
    return this.#recruiter.recruit({ waiting, room, latencyMs });
  }

  #fillLanes(): void {
    const target = this.#target();
    if (!target || this.freeLanes <= 0 || this.around.budget.spent) return;
    for (const dispatches of this.scheduler.grant(this.freeLanes))
      void this.#send(target, this.#withSourceAuth(dispatches));
  }

  async #send(target: Target, dispatches: Dispatch[]): Promise<void> {
    const { env, budget, tunnel } = this.around;
    const { scheduler } = this;
    this.#ownSends++;
    budget.countSubrequests(1 + 2 * dispatches.filter(({ payload }) => payload?.object_key).length);
    if (dispatches.some(({ payload }) => payload === undefined)) budget.countStorageCall();
    const context = { env, target, tunnel: tunnel.transport };
    const reports = await send(context, dispatches, this.#deadlines);
    this.#ownSends--;
    if (this.#phase === "stopped") return;
    this.#note(reports);
    for (const { attemptSeq, outcome } of reports) scheduler.report(attemptSeq, outcome);
    const before = this.#ownSends;
    // Under a rate limit every grant is a write, so the timer gathers them.
    if (!this.settings.rate) this.#fillLanes();
    const isIdle = this.#ownSends === before;
    const isAwaited = reports.some(
      ({ job, outcome }) => outcome.kind !== "attempt" || outcome.error || job.orderKey,
    );
    const saveMs = SAVE_MS[scheduler.unsaved < MANY_OUTCOMES ? "few" : "many"];
    const isLone = Date.now() - this.#endedAt > QUIET_MS;
    this.#endedAt = Date.now();
    this.#saveTimer.after((isAwaited || isLone) && isIdle ? 0 : saveMs);
    const looksNow = isIdle && (this.#ownSends === 0 || scheduler.demand.waiting > 0);
    this.#timer.after(looksNow ? 0 : SAVE_MS.many);
  }

  #saveOutcomes(): void {
    if (this.scheduler.unsaved === 0) return;
    this.scheduler.save();
    this.schedule();
  }

  #note(reports: Report[]): void {
    for (const { outcome } of reports) {
      if (outcome.kind !== "attempt") continue;
      this.#latency += (outcome.latency - this.#latency) / 4;
      if (outcome.status === 401) this.preparer.credentials.refused();
    }
  }

  #withSourceAuth(dispatches: Dispatch[]): Dispatch[] {
    if (this.settings.batching) return dispatches;
    for (const dispatch of dispatches)
      dispatch.sourceAuth = this.settings.connections.get(dispatch.job.connectionId)?.sourceAuth;
    return dispatches;
  }
}
