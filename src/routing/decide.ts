// Applies a connection's rules to a batch, one webhook at a time, so that one body is open at once.
// The batch ends early when it has read, produced or computed enough. None of those bounds is a
// time, since the deployed clock stands still while code runs. Nothing is stored here but large
// outputs, and nothing is final until the destination has taken the batch.

import type { Body, Message } from "../model/message";
import { Refusal } from "../model/refusal";
import type { EventPayload } from "../model/rpc/job";
import { type Arrival, type Ending, GONE, type Job } from "../model/rpc/job";
import { UNROUTED } from "../model/rpc/outcomes";
import { inflatedSize } from "../rules/body";
import { envelopeOf } from "../rules/envelope";
import type { ScriptResult } from "../rules/sandbox";
import { MIB } from "../runtime/platform-limits";
import { BodyGone, type Marks, type Payload, type StoredHead, weightOf } from "../store/payloads";
import type { Execution } from "../store/records/execution";
import type { Candidate } from "./candidates";
import type { Claim } from "./dedup-keys";
import { type Plan, runSteps, type Transform } from "./plan";

/** All that deciding needs of the world. */
export interface Effects {
  /** Has the message in memory for as long as `use` runs. Without `withBody` that is empty. */
  open<Result>(
    payload: EventPayload,
    withBody: boolean,
    use: (message: Message, marks: Marks) => Promise<Result>,
  ): Promise<Result>;
  /** For each, the `seq` of a stored claim that makes it a duplicate. */
  findClaims(wanted: Claim[], window: number): (number | undefined)[];
  runScript(transformationId: string, message: Message): Promise<ScriptResult>;
  storeOutput(name: string, head: StoredHead, body: Body): Promise<Payload>;
  /** Where the clock does move, a batch that has taken long ends too. */
  isOverdue(): boolean;
}

export interface Spending {
  inflatedBytes: number;
  producedBytes: number;
  steps: number;
  /** Of scripts. Filling the sandbox's memory is slow, and takes few steps. */
  failures: number;
}

export const BATCH_BOUNDS: Spending = {
  inflatedBytes: 4 * MIB,
  producedBytes: 2 * MIB,
  steps: 1_000_000,
  failures: 5,
};

export interface Decisions {
  /** For the first candidates, and at least one. */
  arrivals: Arrival<EventPayload>[];
  claims: Claim[];
  executions: Execution[];
  spent: Spending;
  /** It ended at a bound, so others should have a turn. */
  exhausted: boolean;
}

export const decisionsOf = (arrivals: Arrival<EventPayload>[]): Decisions => ({
  arrivals,
  claims: [],
  executions: [],
  spent: { inflatedBytes: 0, producedBytes: 0, steps: 0, failures: 0 },
  exhausted: false,
});

/** Retrying such an event runs its rules again. */
const failedUnrouted = (job: Job, ending: Ending): Arrival<EventPayload> => ({
  job: { ...job, payloadSeq: UNROUTED },
  ending,
});

export const routingFailed = (job: Job, message: string): Arrival<EventPayload> =>
  failedUnrouted(job, { status: "FAILED", error: "ROUTING_FAILED", message });

const duplicate = (job: Job, duplicateOfSeq: number): Arrival<EventPayload> => ({
  job: { ...job },
  ending: { status: "CANCELLED", ignored: "deduplicate", duplicateOfSeq },
});

/** Storage or memory failed, which is no fault of the webhook: the batch is tried again. */
class Unavailable extends Error {}

/** Marks what `work` throws as Unavailable, apart from a body or a key that is lost for good. */
export const orUnavailable = <Result>(work: Promise<Result>): Promise<Result> =>
  work.catch((cause) => {
    const isLasting = cause instanceof BodyGone || cause instanceof Refusal;
    throw isLasting ? cause : new Unavailable("Routing has to wait", { cause });
  });

/** Throws only if storage or memory fails. Any other error fails the one event that met it. */
export async function decide(
  plan: Plan,
  candidates: Candidate[],
  effects: Effects,
): Promise<Decisions> {
  const batch = new Batch(plan, effects);
  const { decisions } = batch;
  for (const candidate of candidates) {
    decisions.arrivals.push(await batch.decide(candidate));
    decisions.exhausted = isExhausted(decisions.spent) || effects.isOverdue();
    if (decisions.exhausted) break;
  }
  batch.settleKeys();
  return decisions;
}

const isExhausted = (spent: Spending): boolean =>
  spent.inflatedBytes >= BATCH_BOUNDS.inflatedBytes ||
  spent.producedBytes >= BATCH_BOUNDS.producedBytes ||
  spent.steps >= BATCH_BOUNDS.steps ||
  spent.failures >= BATCH_BOUNDS.failures;

class Batch {
  readonly decisions = decisionsOf([]);
  /** This batch's claims by key, which storage does not have yet. */
  readonly #claims = new Map<string, Claim[]>();
  /** Events that are decided but for their dedup keys. `position` is that of the arrival. */
  #unsettled: { claim: Claim; job: Job; position: number }[] = [];

  constructor(
    private readonly plan: Plan,
    private readonly effects: Effects,
  ) {}

  async decide(candidate: Candidate): Promise<Arrival<EventPayload>> {
    const { job, payload } = candidate;
    const fail = (error: unknown): Arrival<EventPayload> => {
      if (error instanceof Unavailable) throw error;
      if (error instanceof BodyGone) return failedUnrouted(job, GONE);
      return routingFailed(job, `The rules could not be applied: ${(error as Error).message}`);
    };
    // Caught inside too, or an error of a rule would pass for one of opening the body.
    return this.effects
      .open(payload, this.plan.readsBody, (message, marks) => {
        this.decisions.spent.inflatedBytes += inflatedSize(message);
        return this.#apply(candidate, message, marks).catch(fail);
      })
      .catch(fail);
  }

  async #apply(
    candidate: Candidate,
    message: Message,
    marks: Marks,
  ): Promise<Arrival<EventPayload>> {
    const { plan } = this;
    const { dedupAt: at, delayFrom, routed } = candidate;
    const job = { ...candidate.job };
    const envelope = envelopeOf(message);

    if (plan.dedup && at !== undefined) {
      const claim = { key: plan.dedup.keyOf(envelope), seq: job.seq, at };
      if (this.#runsScripts) {
        this.settleKeys();
        const firstSeq = this.#firstInBatch(claim) ?? this.#firstStored([claim])[0];
        if (firstSeq !== undefined) return duplicate(job, firstSeq);
      }
      this.#unsettled.push({ claim, job: candidate.job, position: this.decisions.arrivals.length });
    }
    const output = { payload: candidate.payload, marks: { ...marks }, steps: 0 };
    if (!routed) {
      const verdict = await runSteps(plan, this.#transformFor(job, output), message, envelope);
      if (verdict.kind === "failed") {
        const error = "TRANSFORMATION_FAILED";
        return failedUnrouted(job, { status: "FAILED", error, message: verdict.error });
      }
      if (output.steps > 0) job.payloadSeq = job.seq;
      if (verdict.kind === "filtered") {
        return { job, ending: { status: "CANCELLED", ignored: "filter" } };
      }
    }
    Object.assign(job, plan.jobFields?.(envelope));
    if (plan.delay > 0 && delayFrom !== undefined) job.due = delayFrom + plan.delay;
    return { job, parcel: routed && job.payloadSeq ? undefined : output.payload };
  }

  /** Ends the duplicates, and lets the events that passed claim their keys. */
  settleKeys(): void {
    const { arrivals } = this.decisions;
    const unsettled = this.#unsettled;
    this.#unsettled = [];
    const stored = this.#firstStored(this.#runsScripts ? [] : unsettled.map(({ claim }) => claim));
    for (const [at, { claim, job, position }] of unsettled.entries()) {
      const firstSeq = this.#firstInBatch(claim) ?? stored[at];
      if (firstSeq !== undefined) arrivals[position] = duplicate(job, firstSeq);
      else if (!arrivals[position]?.ending) this.#claim(claim);
    }
  }

  /**
   * A script must not run for a duplicate, so each key is looked up beforehand. Other rules leave
   * no trace, so they run first, and one query then looks up all keys.
   */
  get #runsScripts(): boolean {
    return this.plan.transformationIds.length > 0;
  }

  #firstInBatch({ key, at }: Claim): number | undefined {
    const window = this.plan.dedup?.window ?? 0;
    return this.#claims.get(key)?.find((claim) => Math.abs(at - claim.at) < window)?.seq;
  }

  #firstStored(claims: Claim[]): (number | undefined)[] {
    return claims.length > 0 ? this.effects.findClaims(claims, this.plan.dedup?.window ?? 0) : [];
  }

  #claim(claim: Claim): void {
    this.#claims.set(claim.key, [...(this.#claims.get(claim.key) ?? []), claim]);
    this.decisions.claims.push(claim);
  }

  /** Runs one event's transformations, records each run, and keeps `output` at the latest. */
  #transformFor(
    job: Job,
    output: { payload: EventPayload; marks: Marks; steps: number },
  ): Transform {
    const { spent, executions } = this.decisions;
    return async (transformationId, input) => {
      const result = await this.effects.runScript(transformationId, input);
      const execution = {
        connection_id: job.connectionId,
        seq: job.seq,
        transformation_id: transformationId,
        request_seq: job.requestSeq,
        logs: result.logs,
      };
      const step = output.steps++;
      spent.steps += result.steps;
      spent.producedBytes += JSON.stringify(result.logs).length;
      if (!result.ok) {
        spent.failures++;
        executions.push({ ...execution, error: result.error, output: null });
        return result;
      }
      if (result.bodyChanged) output.marks.rewritten = true;
      const { body, ...head } = { ...result.message, ...output.marks };
      const { request_id, ...before } = output.payload;
      // Named after the request, so that it is deleted with it.
      const name = `${request_id}/${job.connectionId}/${job.seq}/${step}`;
      const stored =
        before.object_key !== null && !result.bodyChanged
          ? { ...before, head: JSON.stringify(head) }
          : await this.effects.storeOutput(name, head, body);
      output.payload = { ...stored, request_id };
      spent.producedBytes += Math.max(weightOf(stored), stored.size);
      executions.push({ ...execution, output: stored });
      return result;
    };
  }
}
