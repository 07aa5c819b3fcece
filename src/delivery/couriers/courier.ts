// An invocation may wait on only six connections, so a destination that needs more borrows them
// from couriers. A courier works one shift: it visits the destination object, which takes its
// results, renews its leases and gives it more. If the receiver is quick, it leases more requests
// than it has lanes, so that a few visits a second are enough.
import { destinationObject, type Env, numericVariable } from "../../env";
import { logError } from "../../log";
import {
  AHEAD_MS,
  type Assignment,
  type Dispatch,
  LEASE_MS,
  type Report,
  type Target,
} from "../../model/rpc/dispatch";
import { randomText } from "../../model/syntax/ids";
import { sleep, within } from "../../runtime/waiting";
import { Deadlines } from "../deadlines";
import { KINDS } from "../kinds";
import { send } from "../send";

/** Queues reconsiders how many consumers to run only when one finishes. */
export const QUEUE_SHIFT_MS = 2000;
const STAND_IN_SHIFT_MS = 20_000;
/** Within an invocation's 1,000 calls to D1 and 10,000 subrequests. */
const SHIFT_REQUESTS = { single: 2000, batch: 100 };
const VISIT_MS = { idle: 200, busy: 300, renewing: 2000 };
const IDLE_MS = 500;
const MAX_AHEAD = 100;
const CALL_TIMEOUT_MS = 3000;
const RETRY_MS = 200;
/** It gives its sends up before the destination gives its leases to someone else. */
const CUT_OFF_MS = LEASE_MS - 1000;
const GIVE_UP_MS = 60_000;

interface HeldRequest {
  target: Target;
  dispatches: Dispatch[];
  startBy: number;
}

/** `standIn` is the number of the object that it runs in. Without it, the Queue has started it. */
export const runCourier = (env: Env, destinationId: string, standIn?: number): Promise<void> =>
  new Courier(env, destinationId, standIn).work();

class Courier {
  readonly #id = randomText(12);
  readonly #lanes: number;
  readonly #open = new Set<HeldRequest>();
  readonly #reports: Report[] = [];
  #waiting: HeldRequest[] = [];
  #deadlines = new Deadlines();
  #cutOff: ReturnType<typeof setTimeout> | undefined;
  #shiftEndsAt: number;
  #turn = 0;
  #requests = 0;
  #lastBusyAt = Date.now();
  /** Of recent successes. */
  #latency = Infinity;
  #onResult = (): void => {};

  constructor(
    private readonly env: Env,
    private readonly destinationId: string,
    private readonly standIn: number | undefined,
  ) {
    this.#lanes = numericVariable(env, "COURIER_LANES");
    this.#shiftEndsAt = Date.now() + (standIn === undefined ? QUEUE_SHIFT_MS : STAND_IN_SHIFT_MS);
  }

  async work(): Promise<void> {
    for (let renewedAt = Date.now(); Date.now() - renewedAt < GIVE_UP_MS;) {
      const calledAt = Date.now();
      const isLeaving = calledAt >= this.#shiftEndsAt || this.#isIdleSince(calledAt - IDLE_MS);
      if (isLeaving) this.#shiftEndsAt = 0;
      try {
        const gotAll = await this.#visit(calledAt, isLeaving);
        renewedAt = calledAt;
        if (isLeaving && this.#isIdleSince(Infinity)) break;
        await this.#untilNextVisit(calledAt, gotAll);
      } catch (error) {
        logError("courier.visit_failed", error, { destination_id: this.destinationId });
        if (isLeaving && this.#isIdleSince(Infinity)) break;
        await sleep(RETRY_MS);
      }
    }
    clearTimeout(this.#cutOff);
  }

  #isIdleSince(time: number): boolean {
    const holds = this.#open.size + this.#waiting.length + this.#reports.length;
    return holds === 0 && this.#lastBusyAt < time;
  }

  /** Returns whether it got as much as it asked for. */
  async #visit(calledAt: number, isLeaving: boolean): Promise<boolean> {
    this.#waiting = this.#waiting.filter(({ startBy }) => startBy > calledAt);
    const held = [...this.#open, ...this.#waiting];
    const wanted = isLeaving ? 0 : Math.max(0, this.#lanes + this.#ahead - held.length);
    const reports = [...this.#reports];
    const visiting = destinationObject(this.env, this.destinationId).visit({
      courierId: this.#id,
      turn: ++this.#turn,
      reports,
      sending: held.flatMap(({ dispatches }) => dispatches.map(({ attemptSeq }) => attemptSeq)),
      lanes: this.#lanes,
      wanted,
      isLeaving,
      standIn: this.standIn,
    });
    const { target, dispatches }: Assignment = await within(CALL_TIMEOUT_MS, visiting);
    this.#reports.splice(0, reports.length);
    clearTimeout(this.#cutOff);
    this.#cutOff = setTimeout(() => this.#abandon(), calledAt + CUT_OFF_MS - Date.now());
    const requests = Map.groupBy(dispatches, ({ batch }) => batch);
    for (const own of requests.values()) {
      const startBy = calledAt + (own[0]?.ahead ? AHEAD_MS : CUT_OFF_MS);
      this.#waiting.push({ target: target as Target, dispatches: own, startBy });
    }
    this.#requests += requests.size;
    const sendsBatches = target && KINDS[target.type].batching?.(target.config);
    if (this.#requests >= SHIFT_REQUESTS[sendsBatches ? "batch" : "single"]) this.#shiftEndsAt = 0;
    this.#fillLanes();
    return requests.size >= wanted;
  }

  /** As many requests as its lanes get through between two visits, and half as many again. */
  get #ahead(): number {
    if (this.#latency > AHEAD_MS / 2) return 0;
    return Math.min(MAX_AHEAD, Math.ceil((1.5 * VISIT_MS.busy * this.#lanes) / this.#latency));
  }

  #fillLanes(): void {
    while (this.#open.size < this.#lanes) {
      const request = this.#waiting.shift();
      if (!request) return;
      if (request.startBy > Date.now()) void this.#send(request);
    }
  }

  async #send(request: HeldRequest): Promise<void> {
    const { target, dispatches } = request;
    this.#open.add(request);
    const reports = await send({ env: this.env, target }, dispatches, this.#deadlines);
    this.#open.delete(request);
    this.#reports.push(...reports);
    this.#lastBusyAt = Date.now();
    const outcome = reports[0]?.outcome;
    if (outcome?.kind === "attempt" && !outcome.error) {
      const latency = Math.max(1, outcome.latency);
      this.#latency = this.#latency === Infinity ? latency : (3 * this.#latency + latency) / 4;
    } else {
      // The destination may want to stop, so it decides afresh about the rest.
      this.#latency = Infinity;
      this.#waiting = this.#waiting.filter(({ dispatches }) => !dispatches[0]?.ahead);
    }
    this.#fillLanes();
    this.#onResult();
  }

  #abandon(): void {
    this.#deadlines.abandon();
    this.#deadlines = new Deadlines();
  }

  async #untilNextVisit(calledAt: number, gotAll: boolean): Promise<void> {
    const waitMs = (): number => {
      const hasResults = this.#reports.length > 0;
      if (this.#waiting.length > 0) return VISIT_MS.busy;
      // The next job of an order key waits for the report of this one.
      const isAwaited = this.#reports.some(({ job }) => job.orderKey !== undefined);
      if (hasResults && (gotAll || isAwaited)) return 0;
      const isLooking = this.#open.size < this.#lanes && this.#shiftEndsAt > 0;
      return hasResults || isLooking ? VISIT_MS.idle : VISIT_MS.renewing;
    };
    for (let left = calledAt + waitMs() - Date.now(); left > 0;) {
      const { promise, resolve } = Promise.withResolvers<boolean>();
      const timer = setTimeout(() => resolve(true), left);
      this.#onResult = () => resolve(false);
      const isTime = await promise;
      clearTimeout(timer);
      left = isTime ? 0 : calledAt + waitMs() - Date.now();
    }
  }
}
