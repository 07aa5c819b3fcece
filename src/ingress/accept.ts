// How a Worker makes a request durable. Its isolate's requests share a call to an ingest object.
// A source with an `order` rule has one object to itself, which therefore knows whether anything of
// that source is in the spool. All other sources share as many objects as the load needs. When the
// objects fail, the Worker writes to D1 or the spool by itself.
import { type Env, ingestObject } from "../env";
import { logError } from "../log";
import type { Accepted } from "../model/rpc/log-entry";
import { Batcher } from "../runtime/batcher";
import { isSingleIsolate } from "../runtime/local-runtime";
import { within } from "../runtime/waiting";
import { APPEND_BYTES } from "../store/log/append";
import { weightOf } from "../store/payloads";
import { type Background, LogWriter } from "./log-writer";

/** Longer than an object takes to give up on D1 and spool. */
const OBJECT_TIMEOUT_MS = 5000;
const REST_MS = 1000;

class Intake {
  readonly #batcher = new Batcher<Accepted>({ maxBytes: APPEND_BYTES });
  readonly #writer: LogWriter;
  /** Over how many objects to spread calls, as the latest of them advised. */
  #width = 1;
  /** The objects are left alone until then. */
  #resumeAt = 0;

  constructor(private readonly orderedSourceId?: string) {
    this.#writer = new LogWriter(orderedSourceId);
  }

  accept(env: Env, ctx: Background, entry: Accepted): Promise<void> {
    return this.#batcher.submit(ctx, entry, weightOf(entry), async (entries) => {
      if (isSingleIsolate(env)) await this.#writer.write(env, ctx, entries);
      else if (!(await this.#passOn(env, entries))) await this.#writeDirectly(env, ctx, entries);
    });
  }

  async #passOn(env: Env, entries: Accepted[]): Promise<boolean> {
    if (Date.now() < this.#resumeAt) return false;
    const { orderedSourceId } = this;
    const width = this.#width;
    const name = orderedSourceId ?? `shared-${Math.floor(Math.random() * width)}`;
    try {
      const call = ingestObject(env, name).store({ entries, orderedSourceId, width });
      this.#width = (await within(OBJECT_TIMEOUT_MS, call)).width;
      return true;
    } catch (error) {
      logError("ingress.object_failed", error, { requests: entries.length });
      this.#resumeAt = Date.now() + REST_MS;
      // It may be overloaded, and then cannot say so.
      this.#width = width + 1;
      return false;
    }
  }

  async #writeDirectly(env: Env, ctx: Background, entries: Accepted[]): Promise<void> {
    const { orderedSourceId } = this;
    // Others may have spooled for this source, so the writer has to look.
    this.#writer.noteSpooled();
    if ((await this.#writer.write(env, ctx, entries)) === "appended" || !orderedSourceId) return;
    try {
      await within(REST_MS, ingestObject(env, orderedSourceId).noteSpooled());
    } catch (error) {
      logError("ingress.order_given_up", error, { source_id: orderedSourceId });
    }
  }
}

const shared = new Intake();
const ordered = new Map<string, Intake>();

/** Resolves once the request is durable, in D1 or else in R2. */
export function accept(
  env: Env,
  ctx: Background,
  entry: Accepted,
  keepsOrder: boolean,
): Promise<void> {
  if (!keepsOrder) return shared.accept(env, ctx, entry);
  const intake = ordered.get(entry.source_id) ?? new Intake(entry.source_id);
  ordered.set(entry.source_id, intake);
  return intake.accept(env, ctx, entry);
}
