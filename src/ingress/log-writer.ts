// Makes batches durable: in D1's log, or in the spool while D1 fails, stalls or is full. The spool
// is an exception and not a mode: a second after the last failure the writer goes back to D1,
// whether or not the spool is empty. Only the writer of a source with an `order` rule first waits
// until nothing of that source is left there.
//
// It runs in an ingest object or in a Worker, so its state is plain data and no promise is shared.
import { type Env, ingestObject } from "../env";
import { logError } from "../log";
import type { Accepted } from "../model/rpc/log-entry";
import { WAIT_UNTIL_MS } from "../runtime/platform-limits";
import { pollUntil, TimedOut, within } from "../runtime/waiting";
import { append } from "../store/log/append";
import { databaseSize, isFull, spool } from "../store/log/spool";
import { drainSpool } from "./drain";
import { wakeReaders } from "./wake";

/** The ingest object that drains the spool. */
const DRAINER = "spool";

const APPEND_TIMEOUT_MS = 2000;
const SPOOL_TIMEOUT_MS = 10_000;
const REST_MS = 1000;
const DRAIN_PATIENCE_MS = 1000;
const DRAIN_STEPS = 10;

export type Background = Pick<ExecutionContext, "waitUntil">;

export class LogWriter {
  /** D1 is left alone until then. */
  #resumeAt = 0;
  #isFull = false;
  /** Whether the spool may hold requests that later ones must not overtake. */
  #isBehind: boolean;
  /** Tells a drain whether something was spooled after it began. */
  #timesSpooled = 0;
  #drainingUntil = 0;

  constructor(private readonly orderedSourceId?: string) {
    this.#isBehind = orderedSourceId !== undefined;
  }

  noteSpooled(): void {
    this.#isBehind = this.orderedSourceId !== undefined;
    this.#timesSpooled++;
  }

  /** Safe to repeat. Throws only if the batch is in neither place. */
  async write(env: Env, ctx: Background, batch: Accepted[]): Promise<"appended" | "spooled"> {
    const isChecked = batch.every(({ unclaimed }) => !unclaimed);
    const triesLog = isChecked && (await this.#mayAppend(env, ctx));
    if (triesLog) {
      try {
        return await this.#append(env, ctx, batch);
      } catch (error) {
        logError("ingress.append_failed", error, { requests: batch.length });
      }
    }
    try {
      await within(SPOOL_TIMEOUT_MS, spool(env, batch, this.orderedSourceId));
    } catch (error) {
      logError("ingress.spool_failed", error, { requests: batch.length });
      if (triesLog || !isChecked) throw error;
      // Out of order is better than refused.
      return await this.#append(env, ctx, batch);
    } finally {
      this.noteSpooled();
    }
    ctx.waitUntil(startDrainer(env));
    return "spooled";
  }

  async #mayAppend(env: Env, ctx: Background): Promise<boolean> {
    if (Date.now() < this.#resumeAt) return false;
    if (this.#isFull) {
      const size = await this.#callDatabase(ctx, databaseSize(env.DB)).catch(() => null);
      if (size === null || this.#noteSize(env, size)) return false;
    }
    if (!this.#isBehind) return true;
    if (Date.now() >= this.#drainingUntil) ctx.waitUntil(this.#drain(env));
    await pollUntil(() => this.#drainingUntil === 0, 2, DRAIN_PATIENCE_MS);
    return !this.#isBehind;
  }

  async #append(env: Env, ctx: Background, batch: Accepted[]): Promise<"appended"> {
    const { readers, databaseBytes } = await this.#callDatabase(
      ctx,
      append(env, batch).catch(() => append(env, batch)),
    );
    this.#noteSize(env, databaseBytes);
    ctx.waitUntil(wakeReaders(env, readers));
    return "appended";
  }

  #noteSize(env: Env, databaseBytes: number): boolean {
    this.#isFull = isFull(env, databaseBytes);
    if (this.#isFull) this.#rest();
    return this.#isFull;
  }

  async #callDatabase<Result>(ctx: Background, call: Promise<Result>): Promise<Result> {
    try {
      return await within(APPEND_TIMEOUT_MS, call);
    } catch (error) {
      // A call that hangs keeps one of six connections, so no other follows until it ends.
      this.#rest(error instanceof TimedOut ? WAIT_UNTIL_MS : REST_MS);
      const ended = (): void => this.#rest();
      ctx.waitUntil(call.then(ended, ended));
      throw error;
    }
  }

  #rest(ms = REST_MS): void {
    this.#resumeAt = Date.now() + ms;
  }

  async #drain(env: Env): Promise<void> {
    const timesSpooled = this.#timesSpooled;
    this.#drainingUntil = Date.now() + WAIT_UNTIL_MS;
    try {
      const state = await drainSpool(env, DRAIN_STEPS, this.orderedSourceId);
      if (state === "empty" && this.#timesSpooled === timesSpooled) this.#isBehind = false;
      if (state === "full") this.#rest();
    } catch (error) {
      logError("spool.drain_failed", error);
      this.#rest();
    } finally {
      this.#drainingUntil = 0;
    }
  }
}

/** If this fails, upkeep drains the spool. */
async function startDrainer(env: Env): Promise<void> {
  try {
    await ingestObject(env, DRAINER).drain();
  } catch (error) {
    logError("spool.drainer_unreachable", error);
  }
}
