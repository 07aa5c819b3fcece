// Routing gives each job the keys of its connection's order and fair rules. When those rules are
// edited, the jobs that were routed before get new keys here, from their requests.
import type { Env } from "../env";
import type { Message } from "../model/message";
import type { Job, JobKeys } from "../model/rpc/job";
import type { FairRule, OrderRule } from "../model/schemas/rules";
import { envelopeOf } from "../rules/envelope";
import { compileOrderKey, orderScopeOf } from "../rules/keys";
import { MIB } from "../runtime/platform-limits";
import { headOf, withMessage } from "../store/payloads";
import { loadPayloads } from "../store/records/payloads";
import { isUnreadable } from "./payloads";

/** Of bodies as they are inflated. */
const BYTES_PER_STEP = 16 * MIB;
const NO_MESSAGE: Message = { method: "", path: "", query: "", headers: {}, body: "" };

export class JobKeyRules {
  readonly scope: string;
  readonly #scopes: (string | undefined)[];

  constructor(
    private readonly order: OrderRule | undefined,
    readonly fair: FairRule | undefined,
  ) {
    this.#scopes = [order && orderScopeOf(order), fair && orderScopeOf(fair)];
    this.scope = this.#scopes.join();
  }

  /** A job's keys under these rules, if they follow from those that it has. */
  known({ orderKey, fairKey }: Job): JobKeys | undefined {
    const [order, fair] = this.#scopes;
    if ((order && !orderKey?.startsWith(order)) || (fair && !fairKey?.startsWith(fair))) return;
    return { orderKey: order && orderKey, fairKey: fair && fairKey };
  }

  /** The keys of the first jobs, at least one, by `seq`. */
  async compute(env: Env, jobs: Job[]): Promise<Map<number, JobKeys>> {
    const [orderKeyOf, fairKeyOf] = [this.order, this.fair].map((r) => r && compileOrderKey(r));
    const paths = [this.order, this.fair].flatMap((rule) => rule?.key_fields ?? []);
    const readsBody = paths.some((path) => path.startsWith("body"));
    let bytes = 0;
    const keysOf = (message: Message): JobKeys => {
      const envelope = envelopeOf(message);
      const keys = { orderKey: orderKeyOf?.(envelope), fairKey: fairKeyOf?.(envelope) };
      bytes += envelope.decodedSize;
      return keys;
    };
    const payloads = await loadPayloads(
      env,
      jobs.map((job) => ({ owner: job.connectionId, request_seq: job.requestSeq })),
    );
    const found = new Map<number, JobKeys>();
    for (const [place, payload] of payloads.entries()) {
      if (bytes > BYTES_PER_STEP) break;
      let keys: JobKeys | undefined;
      try {
        if (payload && readsBody) keys = await withMessage(env, payload, keysOf);
        else if (payload) keys = keysOf({ ...headOf(payload), body: "" });
      } catch (error) {
        if (!isUnreadable(error, payload)) throw error;
      }
      // Without a payload it counts as lacking the fields, and fails when its turn comes.
      found.set((jobs[place] as Job).seq, keys ?? keysOf(NO_MESSAGE));
    }
    return found;
  }
}
