// Runs `decide` so that no one webhook stops its route: batches halve after an error and shrink to
// one after a crash, and a webhook that keeps crashing the object alone becomes a failed event.
import { logError } from "../log";
import type { Rule } from "../model/schemas/rules";
import { parseJson } from "../model/syntax/json";
import { READ_ROWS } from "../store/log/read";
import type { Candidate } from "./candidates";
import { type Decisions, decide, decisionsOf, routingFailed } from "./decide";
import type { RoutingEffects } from "./effects";
import type { Epoch } from "./epochs";
import { compilePlan, type Plan } from "./plan";
import { isolateProcessor } from "./processor-share";
import type { RouterStorage } from "./storage";

const MAX_CRASHES = 4;
const CRASHED = "Applying the rules to this request ran out of memory or time, repeatedly";

/** Rules that cannot be compiled fail each event, with the reason. */
function planOf(rules: string): Plan {
  try {
    return compilePlan(parseJson(rules) as unknown as Rule[]);
  } catch (error) {
    const matches = (): never => {
      throw error;
    };
    return { ...compilePlan([]), steps: [{ matches }] };
  }
}

/** A body that is in R2 or compressed may be far larger than its entry. */
const mayBeLarge = ({ payload }: Candidate): boolean =>
  payload.body === null || payload.head.includes('"content-encoding"');

export class Decider {
  /** The most candidates for the next batch. */
  #limit = READ_ROWS;
  #latestSize = READ_ROWS;
  #compiled: { key: string; plan: Plan } | undefined;

  constructor(
    private readonly storage: RouterStorage,
    private readonly effects: RoutingEffects,
  ) {}

  get limit(): number {
    return this.storage.progress.crashes > 0 ? 1 : this.#limit;
  }

  plan(epoch: Epoch): Plan {
    const key = `${this.storage.progress.generation} ${epoch.id}`;
    if (this.#compiled?.key !== key) {
      this.#compiled = { key, plan: planOf(this.storage.rulesOf(epoch)) };
    }
    return this.#compiled.plan;
  }

  /** The latest batch has reached the destination, or something failed on the way. */
  noteOutcome(succeeded: boolean): void {
    const doubled = Math.min(2 * this.#limit, READ_ROWS);
    this.#limit = succeeded ? doubled : Math.ceil(this.#latestSize / 2);
  }

  /** Decides the first candidates, or says for how many milliseconds to rest before that. */
  async decide(plan: Plan, sourceId: string, candidates: Candidate[]): Promise<Decisions | number> {
    const { storage, effects } = this;
    const { progress } = storage;
    this.#limit = this.limit;
    this.#latestSize = candidates.length;
    effects.busyMs = 0;
    const hasScripts = plan.transformationIds.length > 0;
    if (!hasScripts && progress.crashes === 0 && !(plan.readsBody && candidates.some(mayBeLarge))) {
      return decide(plan, candidates, effects);
    }
    if (progress.crashes >= MAX_CRASHES) return this.#giveUp(candidates[0] as Candidate);

    const ids = hasScripts ? plan.transformationIds : [sourceId];
    const restMs = (): number => isolateProcessor.restMs(ids, Date.now());
    if (restMs() > 0) return restMs();
    if (hasScripts) await effects.loadScripts(ids);
    // Such work can take the object down, so a crash is counted first and then taken back.
    progress.crashes++;
    try {
      await storage.saveDurably();
      // Another connection may have had the processor meanwhile.
      if (restMs() > 0) return restMs();
      const decisions = await decide(plan, candidates, effects);
      isolateProcessor.note(ids, decisions.spent, effects.busyMs, Date.now());
      return decisions;
    } finally {
      progress.crashes = 0;
      storage.save();
    }
  }

  #giveUp({ job, payload }: Candidate): Decisions {
    const fields = { connection_id: job.connectionId, request_id: payload.request_id };
    logError("routing.gave_up", new Error(CRASHED), fields);
    this.storage.progress.crashes = 0;
    return decisionsOf([routingFailed(job, CRASHED)]);
  }
}
