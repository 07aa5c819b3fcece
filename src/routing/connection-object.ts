import { DurableObject } from "cloudflare:workers";
import type { Env } from "../env";
import { logError } from "../log";
import type { ConnectionCalls } from "../model/rpc/inbound-calls";
import type { Offer } from "../model/rpc/log-entry";
import { Alarm } from "../runtime/alarm";
import { isSingleIsolate } from "../runtime/local-runtime";
import { nameOf } from "../runtime/object-name";
import { Pace } from "../runtime/pace";
import { SubrequestBudget } from "../runtime/subrequest-budget";
import { Serial, sleep } from "../runtime/waiting";
import { Router } from "./router";
import { RouterStorage } from "./storage";

/** Settings are pushed on every change. This only catches up with a database that was rewound. */
const SETTINGS_MAX_AGE_MS = 60_000;
const RETRY_MS = 1000;
/** A batch is billed about the same whatever its size, so steady traffic goes in few of them. */
const BATCH_INTERVAL_MS = 250;
const UNPACED_BATCHES = 20;

/** One per connection: follows the log, applies the rules, and holds the dedup keys. */
export class ConnectionObject extends DurableObject<Env> implements ConnectionCalls {
  readonly #storage = new RouterStorage(this.ctx.storage);
  readonly #id = nameOf(this.ctx);
  readonly #alarm = new Alarm(this.ctx.storage);
  readonly #budget = new SubrequestBudget();
  readonly #router = new Router(this.env, this.#storage, this.#id, this.#budget);
  readonly #turns = new Serial();
  readonly #pace = new Pace(BATCH_INTERVAL_MS, UNPACED_BATCHES);
  #refreshedAt = 0;
  #running = false;
  /** Set when routing has stopped with work left, for the alarm to go on. */
  #resumeAt = 0;
  #expiryIsSet = false;

  wake(offers?: Offer[]): void {
    this.#budget.renew();
    this.#router.notify(offers);
    if (this.#running || Date.now() < this.#resumeAt) return;
    this.#running = true;
    void this.#run();
  }

  async catchUp(patienceMs: number): Promise<boolean> {
    this.wake();
    const deadline = Date.now() + patienceMs;
    while (await this.#turns.run(async () => this.#router.isBehind)) {
      if (Date.now() >= deadline) return false;
      await sleep(2);
    }
    return true;
  }

  async refresh(): Promise<void> {
    this.#budget.renew();
    await this.#turns.run(() => this.#refresh());
    this.wake();
  }

  async forget(seqs: number[]): Promise<void> {
    await this.#turns.run(async () => {
      this.#storage.keys.forget(seqs);
      this.#router.reread();
    });
    this.wake();
  }

  async mayRun(transformationId: string): Promise<boolean> {
    return this.#storage.mentions(transformationId) && !(await this.catchUp(RETRY_MS));
  }

  override async alarm(): Promise<void> {
    this.#alarm.rang();
    this.#resumeAt = 0;
    this.#expiryIsSet = false;
    // Keys count by time of receipt, so they stay for as long as routing is behind.
    const now = Date.now();
    if (await this.catchUp(RETRY_MS)) this.#storage.keys.dropExpired(this.#router.dedupWindow, now);
    await this.#scheduleExpiry();
  }

  async #refresh(): Promise<void> {
    const now = Date.now();
    this.#refreshedAt = (await this.#router.refresh()) ? now : 0;
  }

  async #run(): Promise<void> {
    try {
      while (this.#router.hasWork) {
        const { events, restMs } = await this.#turns.run(async () => {
          if (Date.now() - this.#refreshedAt > SETTINGS_MAX_AGE_MS) await this.#refresh();
          return this.#router.step();
        });
        if (restMs !== undefined || this.#budget.spent) return this.#resumeIn(restMs ?? 0);
        if (events === 0) continue;
        await this.#scheduleExpiry();
        const pauseMs = this.#pauseAfter(events);
        if (pauseMs > 0 && !this.#router.isBehind) await sleep(pauseMs);
      }
    } catch (error) {
      logError("routing.interrupted", error, { connection_id: this.#id });
      this.#refreshedAt = 0;
      this.#resumeIn(RETRY_MS);
    } finally {
      this.#running = false;
    }
  }

  #pauseAfter(events: number): number {
    return isSingleIsolate(this.env) ? 0 : this.#pace.after(events, Date.now());
  }

  /** Goes on from an alarm, which is a new invocation with limits of its own. */
  #resumeIn(ms: number): void {
    this.#resumeAt = Date.now() + ms;
    this.#alarm.noLaterThan(this.#resumeAt);
  }

  async #scheduleExpiry(): Promise<void> {
    const at = this.#storage.keys.nextExpiry(this.#router.dedupWindow);
    if (this.#expiryIsSet || at === undefined) return;
    this.#expiryIsSet = true;
    if ((await this.ctx.storage.getAlarm()) !== null) return;
    this.#alarm.noLaterThan(Math.max(at, Date.now() + SETTINGS_MAX_AGE_MS));
  }
}
