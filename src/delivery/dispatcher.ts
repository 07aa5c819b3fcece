import { type Env, numericVariable } from "../env";
import { logError } from "../log";
import type { Alarm } from "../runtime/alarm";
import type { Allowance } from "../runtime/allowance";
import { nameOf } from "../runtime/object-name";
import { pollUntil, type Serial, Timer, within } from "../runtime/waiting";
import { loadParcels, type ParcelKey } from "../store/parcels";
import { Book } from "./book";
import { afterEdit } from "./breaker";
import { CredentialCache } from "./credentials";
import { Deadlines } from "./deadlines";
import type { Assignment, Dispatch, Outcome, Target, Visit } from "./dispatch";
import { overHttp, toNowhere } from "./http";
import type { Item } from "./job-table";
import { Leases } from "./leases";
import type { Line } from "./line";
import { Recorder } from "./recorder";
import { send, type Transport } from "./send";
import type { DestinationSettings } from "./settings";
import type { Tunnel } from "./tunnel";

export interface Surroundings {
  env: Env;
  ctx: DurableObjectState;
  alarm: Alarm;
  allowance: Allowance;
  tunnel: Tunnel;
  /** Reads and Queue messages take turns on one connection; the recorder has another, and sends have the rest. */
  errands: Serial;
}

/** Results are written together, unless nothing else is going on or an ordered job waits for one. */
const SETTLE_MS = 50;
const DENSE_RESULTS = 8;
/** While there is work, the alarm is never further off, in case the object dies. */
const WATCHDOG_MS = 8000;
/** Longer waits are left to the alarm, so that the object can be put to sleep. */
const MAX_TIMER_MS = 5000;
const RETRY_MS = 500;
const CALL_TIMEOUT_MS = 10_000;
const TICKET_PATIENCE_MS = 2000;
const MAX_TICKETS = 20;

/**
 * Keeps a destination's sends going. It sends on lanes of its own, so a delivery needs no Queue hop and survives a
 * Queues outage, and calls for couriers through the Queue when its limits allow more than those lanes can carry.
 */
export class Dispatcher {
  readonly book: Book;
  readonly leases: Leases;
  readonly recorder: Recorder;
  readonly #id: string;
  readonly #courierLanes: number;
  readonly #timer = new Timer(() => this.tend());
  readonly #deadlines = new Deadlines();
  #credentials: CredentialCache;
  #ownSends = 0;
  #errandIsOut = false;
  #errandNotBefore = 0;
  #tickets = { pending: 0, until: 0 };
  /** A call to the Queue that is no longer waited for still holds a connection, which the lanes have to spare. */
  #queueIsLate = false;
  #stopped = false;
  #draining = false;

  constructor(
    private readonly around: Surroundings,
    settings: DestinationSettings,
  ) {
    const { env, ctx } = around;
    this.#id = nameOf(ctx);
    this.#courierLanes = numericVariable(env, "COURIER_LANES");
    this.#credentials = new CredentialCache(settings.auth);
    this.book = new Book(ctx, settings, settings.type === "CLI" && !around.tunnel.isConnected);
    this.leases = new Leases(this.book);
    this.recorder = new Recorder(around, this.#id, this.book, this.leases, () => this.tend());
  }

  apply(settings: DestinationSettings): void {
    if (JSON.stringify(settings.auth) !== JSON.stringify(this.#credentials.auth)) {
      this.#credentials = new CredentialCache(settings.auth);
    }
    const { state, settings: before } = this.book;
    this.book.settings = settings;
    const breaker = afterEdit(state.breaker, before.config, settings.config);
    if (breaker !== state.breaker) this.book.change(() => (state.breaker = breaker));
  }

  async drain(patienceMs: number): Promise<void> {
    this.#draining = true;
    await pollUntil(() => this.leases.inFlight === 0, SETTLE_MS, patienceMs);
    this.leases.settle();
  }

  stop(): void {
    this.#stopped = true;
    this.#timer.cancel();
    this.recorder.stop();
  }

  visit(visit: Visit): Assignment {
    if (visit.turn === 1) this.#tickets.pending--;
    if (visit.reports.some(({ outcome }) => isRefusal(outcome))) this.#credentials.refused();
    const target = this.book.settings.type === "HTTP" ? this.#target() : null;
    const dispatches = this.leases.visit(target ? visit : { ...visit, freeLanes: 0 });
    this.tend();
    const now = Date.now();
    const soon =
      target !== null &&
      this.leases.room(now) > 0 &&
      this.#openLines(now).some(({ queued }) => queued > 0);
    return { target, dispatches, soon };
  }

  /** Does whatever is to be done now, and arranges to be called again when there may be more. */
  tend(): void {
    if (this.#stopped) return;
    const { book, leases, recorder } = this;
    const { alarm, allowance, tunnel } = this.around;
    this.#timer.cancel();
    book.unreachable = book.settings.type === "CLI" && !tunnel.isConnected;
    leases.settle();
    book.review();
    this.#fillLanes();
    recorder.schedule();

    const now = Date.now();
    const lines = this.#openLines(now);
    this.#runErrand(lines, now);
    const jobAt = Math.max(
      Math.min(...lines.map(({ nextAt }) => nextAt)),
      leases.roomAt,
      this.#errandNotBefore,
    );
    // A job that could go now and has not is waiting for a lane or an errand, and the end of either tends again.
    const wakeAt = Math.min(jobAt > now ? jobAt : Number.POSITIVE_INFINITY, leases.expiresAt);
    if (wakeAt - now <= MAX_TIMER_MS) this.#timer.after(wakeAt - now);
    const isBusy =
      jobAt <= now || leases.inFlight > 0 || recorder.hasWork || wakeAt - now <= MAX_TIMER_MS;
    alarm.noLaterThan(allowance.spent ? now : isBusy ? now + WATCHDOG_MS : wakeAt);
  }

  #openLines(now: number): Line[] {
    return this.book.unreachable ? [] : this.book.backlog.openLines(now, this.book.isOpen);
  }

  #target(): Target | null {
    const credentials = this.#credentials.current;
    const { config, signing } = this.book.settings;
    return credentials && !this.#draining ? { config, credentials, signing } : null;
  }

  get #freeLanes(): number {
    const usesConnections = this.book.settings.type === "HTTP";
    const lanes = Math.max(1, this.#courierLanes - 1 - Number(this.#queueIsLate));
    return (usesConnections ? lanes : Number.POSITIVE_INFINITY) - this.#ownSends;
  }

  #fillLanes(): void {
    const target = this.#target();
    if (!target || this.around.allowance.spent) return;
    const transports = { HTTP: overHttp, CLI: this.around.tunnel.transport, MOCK_API: toNowhere };
    for (const dispatch of this.leases.grant(this.#freeLanes, null)) {
      void this.#send(target, dispatch, transports[this.book.settings.type]);
    }
  }

  async #send(target: Target, dispatch: Dispatch, transport: Transport): Promise<void> {
    const { env, allowance } = this.around;
    const { leases } = this;
    this.#ownSends++;
    allowance.countSubrequests(dispatch.parcel?.object_key ? 3 : 1);
    const outcome = await send(env, target, dispatch, transport, this.#deadlines);
    this.#ownSends--;
    if (this.#stopped) return;
    if (isRefusal(outcome)) this.#credentials.refused();
    leases.report(dispatch.attemptSeq, outcome);
    const inFlight = leases.inFlight;
    // Under a rate limit every grant is a write, so grants are left to the timer, which gathers them.
    if (!this.book.settings.rate) this.#fillLanes();
    const laneIsIdle = leases.inFlight === inFlight;
    const othersWait = dispatch.job.orderKey !== undefined || this.book.backlog.hasQueued;
    const isQuiet = inFlight === 0 && leases.unsettled < DENSE_RESULTS;
    this.#timer.after(laneIsIdle && (isQuiet || othersWait) ? 0 : SETTLE_MS);
  }

  /** Starts the most pressing call that sending depends on. */
  #runErrand(lines: Line[], now: number): void {
    if (this.#errandIsOut || now < this.#errandNotBefore || this.around.allowance.spent) return;
    const queued = lines.reduce((sum, line) => sum + line.queued, 0);
    const room = Math.min(this.leases.room(now), queued);
    const wantsCouriers =
      this.book.settings.type === "HTTP" && this.#freeLanes <= 0 && !this.#queueIsLate;
    const pending = now < this.#tickets.until ? Math.max(0, this.#tickets.pending) : 0;
    const tickets = wantsCouriers
      ? Math.min(Math.ceil(room / this.#courierLanes), MAX_TICKETS) - pending
      : 0;
    // The first of every line, then the second of every line: a long line must not keep the others waiting.
    const unloaded = lines
      .flatMap((line) => line.unloaded().map((item, position) => ({ item, position })))
      .sort((a, b) => a.position - b.position)
      .slice(0, 500);

    let errand: () => Promise<void>;
    if (room > 0 && !this.#credentials.current) errand = () => this.#credentials.renew();
    else if (tickets > 0) errand = () => this.#callCouriers(tickets, pending);
    else if (unloaded.length > 0) errand = () => this.#load(unloaded.map(({ item }) => item));
    else return;
    this.#errandIsOut = true;
    this.around.allowance.countStorageCall();
    void this.around.errands
      .run(errand)
      .catch((error) => {
        logError("delivery.load_failed", error, { destination_id: this.#id });
        this.#errandNotBefore = Date.now() + RETRY_MS;
      })
      .then(() => {
        this.#errandIsOut = false;
        this.tend();
      });
  }

  async #load(items: Item[]): Promise<void> {
    const keys = items.map(
      ({ job }): ParcelKey => [job.connectionId, job.requestSeq, job.payloadSeq ?? null],
    );
    const parcels = await within(CALL_TIMEOUT_MS, loadParcels(this.around.env, keys));
    for (const [position, parcel] of parcels.entries()) (items[position] as Item).parcel = parcel;
  }

  /** Tickets that go unanswered are sent again after a while. Without the Queue, sending is only slower. */
  async #callCouriers(count: number, pending: number): Promise<void> {
    this.#tickets = { pending: pending + count, until: Date.now() + TICKET_PATIENCE_MS };
    const messages = Array.from({ length: count }, () => ({
      body: { type: "courier" as const, destinationId: this.#id },
    }));
    let isAnswered = false;
    const sending = this.around.env.WORK.sendBatch(messages).finally(() => {
      isAnswered = true;
      this.#queueIsLate = false;
    });
    try {
      await within(RETRY_MS, sending);
    } catch (error) {
      logError("delivery.ticket_failed", error, { destination_id: this.#id });
      this.#queueIsLate = !isAnswered;
      await pollUntil(() => this.#freeLanes >= 0, SETTLE_MS, CALL_TIMEOUT_MS);
    }
  }
}

const isRefusal = (outcome: Outcome): boolean =>
  outcome.kind === "attempt" && outcome.status === 401;
