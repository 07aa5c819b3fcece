// The calls that sending depends on: for an OAuth2 token, for new keys after a change of rules, and
// for payloads. They take turns on one of the object's connections.
import type { Env } from "../env";
import { logError } from "../log";
import type { JobKeys } from "../model/rpc/job";
import type { SubrequestBudget } from "../runtime/subrequest-budget";
import { type Serial, sleep } from "../runtime/waiting";
import { CredentialCache } from "./credentials";
import { loadJobPayloads } from "./payloads";
import { MAX_LOAD } from "./scheduler/payload-window";
import type { KeysWanted, PayloadsWanted } from "./scheduler/preparation";
import type { Scheduler } from "./scheduler/scheduler";
import type { DestinationSettings } from "./settings";

const RETRY_MS = 500;

export class Preparer {
  credentials: CredentialCache;
  isCalling = false;
  notBefore = 0;
  /** Halves after an error. */
  #loadLimit = MAX_LOAD;
  #keysAreNext = false;
  #stopped = false;

  constructor(
    private readonly around: { env: Env; budget: SubrequestBudget; reads: Serial },
    private readonly destinationId: string,
    private readonly scheduler: Scheduler,
    private settings: DestinationSettings,
    private readonly afterCall: () => void,
  ) {
    this.credentials = new CredentialCache(settings.auth);
  }

  apply(settings: DestinationSettings): void {
    if (JSON.stringify(settings.auth) !== JSON.stringify(this.settings.auth))
      this.credentials = new CredentialCache(settings.auth);
    this.settings = settings;
  }

  stop(): void {
    this.#stopped = true;
  }

  /** Starts the most pressing call, if there is one. */
  start(): void {
    const { budget, reads } = this.around;
    if (this.isCalling || Date.now() < this.notBefore || budget.spent) return;
    const call = this.#next();
    if (!call) return;
    this.isCalling = true;
    void reads
      .run(call)
      .catch((error) => {
        logError("delivery.load_failed", error, { destination_id: this.destinationId });
        this.notBefore = Date.now() + RETRY_MS;
      })
      .then(() => {
        this.isCalling = false;
        this.afterCall();
      });
  }

  #next(): (() => Promise<void>) | undefined {
    const { scheduler, credentials } = this;
    if (!credentials.current && scheduler.demand.waiting > 0) {
      this.around.budget.countSubrequests(2);
      return () => credentials.renew();
    }
    const payloads = scheduler.preparation.payloads();
    // Loads and new keys take turns, so that one connection's backlog cannot hold up another's.
    this.#keysAreNext = !this.#keysAreNext;
    const keys = (this.#keysAreNext || !payloads) && scheduler.preparation.keys();
    if (keys) return () => this.#rekey(keys);
    return payloads ? () => this.#load(payloads) : undefined;
  }

  async #load({ jobs, loaded }: PayloadsWanted): Promise<void> {
    const { env, budget } = this.around;
    try {
      loaded(await budget.call(loadJobPayloads(env, jobs.slice(0, this.#loadLimit))));
      this.#loadLimit = Math.min(MAX_LOAD, 8 * this.#loadLimit);
    } catch (error) {
      this.#loadLimit = Math.ceil(Math.min(this.#loadLimit, jobs.length) / 2);
      loaded([]);
      throw error;
    }
  }

  async #rekey({ connectionId, jobs, rekey }: KeysWanted): Promise<void> {
    const { env, budget } = this.around;
    const rulesNow = () => this.settings.connections.get(connectionId)?.keys;
    const rules = rulesNow();
    const unknown = jobs.filter((job) => !rules?.known(job));
    let computed = new Map<number, JobKeys>();
    if (rules && unknown.length > 0) computed = await budget.call(rules.compute(env, unknown));
    // A page that needs no call must not keep the object from its other work.
    else await sleep(0);
    if (this.#stopped || rulesNow()?.scope !== rules?.scope) return;
    rekey((job) => (rules ? (rules.known(job) ?? computed.get(job.seq)) : {}));
  }
}
