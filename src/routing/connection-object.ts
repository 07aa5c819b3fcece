import { DurableObject } from "cloudflare:workers";
import type { Env } from "../env";
import { logError } from "../log";
import { Alarm } from "../runtime/alarm";
import { Allowance } from "../runtime/allowance";
import { nameOf } from "../runtime/object-name";
import { Serial, sleep } from "../runtime/waiting";
import type { Offer } from "../store/log";
import { Router } from "./router";

/** Settings are pushed on every change. This only catches up with a database that was rewound. */
const SETTINGS_MAX_AGE_MS = 60_000;
/** While batches of this size keep coming, a short pause makes them larger and cheaper. */
const DENSE_EVENTS = 8;
const LINGER_MS = 15;
const RETRY_MS = 1000;
const MIN_SWEEP_INTERVAL_MS = 600_000;

/** One per connection: follows the log, applies the rules, and holds the pause state and the dedup windows. */
export class ConnectionObject extends DurableObject<Env> {
  readonly #id = nameOf(this.ctx);
  readonly #alarm = new Alarm(this.ctx.storage);
  readonly #allowance = new Allowance();
  readonly #router = new Router(this.env, this.ctx.storage, this.#id, this.#allowance);
  readonly #turns = new Serial();
  #refreshedAt = 0;
  #running = false;
  /** Set when routing has stopped with work left, for the alarm to go on. */
  #resumeAt = 0;
  #sweepIsSet = false;

  /** There is something new in the log, or among the replays. Returns without waiting for it to be routed. */
  wake(offers?: Offer[]): void {
    this.#allowance.renew();
    this.#router.notify(offers);
    this.#start();
  }

  /** Wakes, and waits a while for routing to catch up. Returns whether it has. */
  async catchUp(patienceMs: number): Promise<boolean> {
    this.wake();
    const deadline = Date.now() + patienceMs;
    while (await this.#turns.run(async () => this.#router.isBehind)) {
      if (Date.now() >= deadline) return false;
      await sleep(2);
    }
    return true;
  }

  /** Reads the settings from D1. They hold from the moment that this returns. */
  async refresh(): Promise<void> {
    this.#allowance.renew();
    await this.#turns.run(() => this.#refresh());
    this.wake();
  }

  /** Forgets what was derived from requests that are being erased. */
  async forget(seqs: number[]): Promise<void> {
    await this.#turns.run(async () => {
      this.#router.claims.forget(seqs);
      this.#router.reread();
    });
    this.wake();
  }

  override async alarm(): Promise<void> {
    this.#alarm.rang();
    this.#resumeAt = 0;
    this.#sweepIsSet = false;
    // Claims expire on the time of receipt, so they stay for as long as routing is behind.
    const now = Date.now();
    const caughtUp = await this.catchUp(RETRY_MS);
    if (
      caughtUp &&
      !this.#router.claims.sweep(now - this.#router.dedupWindow - MIN_SWEEP_INTERVAL_MS / 2)
    ) {
      this.#alarm.noLaterThan(Date.now());
    }
    await this.#scheduleSweep();
  }

  async #refresh(): Promise<void> {
    const now = Date.now();
    this.#refreshedAt = (await this.#router.refresh()) ? now : 0;
  }

  #start(): void {
    if (this.#running) return;
    if (Date.now() < this.#resumeAt) return;
    this.#running = true;
    void this.#run();
  }

  async #run(): Promise<void> {
    try {
      while (this.#router.hasWork) {
        const { events, restMs } = await this.#turns.run(async () => {
          if (Date.now() - this.#refreshedAt > SETTINGS_MAX_AGE_MS) await this.#refresh();
          return this.#router.step();
        });
        if (restMs !== undefined || this.#allowance.spent) return this.#resumeIn(restMs ?? 0);
        if (events > 0) await this.#scheduleSweep();
        if (events >= DENSE_EVENTS && !this.#router.isBehind) await sleep(LINGER_MS);
      }
    } catch (error) {
      logError("routing.interrupted", error, { connection_id: this.#id });
      this.#refreshedAt = 0;
      this.#resumeIn(RETRY_MS);
    } finally {
      this.#running = false;
    }
  }

  /** Goes on from an alarm, which is a new invocation with limits of its own. */
  #resumeIn(ms: number): void {
    this.#resumeAt = Date.now() + ms;
    this.#alarm.noLaterThan(this.#resumeAt);
  }

  async #scheduleSweep(): Promise<void> {
    if (this.#sweepIsSet || this.#router.claims.isEmpty) return;
    this.#sweepIsSet = true;
    if ((await this.ctx.storage.getAlarm()) !== null) return;
    this.#alarm.noLaterThan(Date.now() + Math.max(this.#router.dedupWindow, MIN_SWEEP_INTERVAL_MS));
  }
}
