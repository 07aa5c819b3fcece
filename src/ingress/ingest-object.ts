// Deployed, requests spread over many isolates, and D1 takes few writes a second. So Workers pass
// their requests to a few ingest objects near the database, and each object has one append in
// flight, for all that has gathered. A call returns only when its requests are durable, so an
// object holds nothing that it could lose, and a request sent after another's 200 follows it.
import { DurableObject } from "cloudflare:workers";
import type { Env } from "../env";
import { logError } from "../log";
import type { IngestCall, IngestCalls } from "../model/rpc/inbound-calls";
import type { Accepted } from "../model/rpc/log-entry";
import { Alarm } from "../runtime/alarm";
import { batchMemory, OutOfRoom } from "../runtime/memory-budget";
import { Pace } from "../runtime/pace";
import { MIB } from "../runtime/platform-limits";
import { splitByWeight } from "../runtime/split";
import { pollUntil } from "../runtime/waiting";
import { weightOfAll } from "../store/payloads";
import { drainSpool } from "./drain";
import { LoadMeter } from "./load-meter";
import { LogWriter } from "./log-writer";

const BATCH_BYTES = 2 * MIB;
/** An append is billed about the same whatever its size, so steady traffic goes in few of them. */
const APPEND_INTERVAL_MS = 100;
const UNPACED_APPENDS = 20;
/** With this many calls waiting, more company would save little. */
const ENOUGH_CALLS = 32;
const DRAIN_STEPS = 10;
const DRAIN_RETRY_MS = { first: 500, longest: 10_000 };

interface Waiter extends PromiseWithResolvers<unknown> {
  entries: Accepted[];
  bytes: number;
}

export class IngestObject extends DurableObject<Env> implements IngestCalls {
  readonly #alarm = new Alarm(this.ctx.storage);
  readonly #load = new LoadMeter();
  readonly #pace = new Pace(APPEND_INTERVAL_MS, UNPACED_APPENDS);
  readonly #memory = batchMemory.share();
  readonly #waiting: Waiter[] = [];
  #writer: LogWriter | undefined;
  #writing = false;
  #drainRetryMs = DRAIN_RETRY_MS.first;

  async store({ entries, orderedSourceId, width }: IngestCall): Promise<{ width: number }> {
    const bytes = weightOfAll(entries);
    if (!this.#memory.tryGrow(bytes)) throw new OutOfRoom("Too many requests wait to be stored");
    this.#load.count(width, Date.now());
    const waiter = { entries, bytes, ...Promise.withResolvers() };
    this.#waiting.push(waiter);
    this.#writer ??= new LogWriter(orderedSourceId);
    if (!this.#writing) void this.#writeAll(this.#writer);
    await waiter.promise;
    return { width: this.#load.widthNeeded(Date.now()) };
  }

  noteSpooled(): void {
    this.#writer?.noteSpooled();
  }

  drain(): void {
    this.#alarm.noLaterThan(Date.now() + this.#drainRetryMs);
  }

  override async alarm(): Promise<void> {
    this.#alarm.rang();
    const state = await drainSpool(this.env, DRAIN_STEPS).catch((error) =>
      logError("spool.drain_failed", error),
    );
    const progressed = state === "empty" || state === "moved";
    this.#drainRetryMs = progressed
      ? DRAIN_RETRY_MS.first
      : Math.min(2 * this.#drainRetryMs, DRAIN_RETRY_MS.longest);
    if (state !== "empty")
      this.#alarm.noLaterThan(Date.now() + (progressed ? 0 : this.#drainRetryMs));
  }

  async #writeAll(writer: LogWriter): Promise<void> {
    this.#writing = true;
    while (this.#waiting.length > 0) {
      const [batch = []] = splitByWeight(this.#waiting, BATCH_BYTES, ({ bytes }) => bytes);
      this.#waiting.splice(0, batch.length);
      const nextAt = Date.now() + this.#pace.after(batch.length, Date.now());
      const entries = batch.flatMap((waiter) => waiter.entries);
      const written = writer.write(this.env, this.ctx, entries);
      for (const { resolve } of batch) resolve(written);
      await written.catch(() => {});
      this.#memory.resize(this.#waiting.reduce((sum, { bytes }) => sum + bytes, 0));
      const isEnough = (): boolean =>
        this.#waiting.length >= ENOUGH_CALLS || this.#memory.bytes >= BATCH_BYTES;
      await pollUntil(isEnough, 10, nextAt - Date.now());
    }
    this.#writing = false;
  }
}
