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
import { LoadMeter } from "../runtime/load-meter";
import { WriteQueue } from "../runtime/write-queue";
import { weightOfAll } from "../store/payloads";
import { drainSpool } from "./drain";
import { LogWriter } from "./log-writer";

const DRAIN_STEPS = 10;
const DRAIN_RETRY_MS = { first: 500, longest: 10_000 };

export class IngestObject extends DurableObject<Env> implements IngestCalls {
  readonly #alarm = new Alarm(this.ctx.storage);
  readonly #load = new LoadMeter();
  readonly #queue = new WriteQueue<Accepted[]>((calls) =>
    (this.#writer as LogWriter).write(this.env, this.ctx, calls.flat()),
  );
  #writer: LogWriter | undefined;
  #drainRetryMs = DRAIN_RETRY_MS.first;

  async store({ entries, orderedSourceId, width }: IngestCall): Promise<{ width: number }> {
    this.#load.count(width, Date.now());
    this.#writer ??= new LogWriter(orderedSourceId);
    await this.#queue.add(entries, weightOfAll(entries));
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
}
