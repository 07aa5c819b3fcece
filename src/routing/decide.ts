// Applies a connection's rules to a batch. Nothing here is final until the destination has taken the batch.
import type { Env } from "../env";
import { type Arrival, type Ending, GONE, type Job } from "../model/job";
import type { Message } from "../model/message";
import { type Envelope, envelopeOf } from "../rules/envelope";
import type { ExecutionRow } from "../store/executions";
import { UNROUTED } from "../store/outcomes";
import type { Parcel } from "../store/parcels";
import {
  BodyGone,
  headOf,
  inlineBody,
  marksOf,
  type StoredHead,
  withMessage,
} from "../store/payloads";
import type { Claim, Claims } from "./claims";
import type { Plan } from "./plan";
import type { Transformer } from "./transform";

/** An event to be. `parcel` is its request's payload. */
export interface Candidate {
  job: Job;
  parcel: Parcel;
  /** Null for an event that is replayed or adopted, which is not delayed anew. */
  receivedAt: number | null;
  /** Its transformations and filters have run before, and only its order key is needed. */
  routed?: boolean;
}

export interface Decisions {
  /** For the first candidates: deciding ends early after a transformation that may have run for long. */
  arrivals: Arrival<Parcel>[];
  claims: Map<string, Claim>;
  executions: ExecutionRow[];
  /** How long to leave the processor to others before going on. */
  restMs?: number;
}

export interface Context {
  env: Env;
  plan: Plan;
  claims: Claims;
  transformer: Transformer;
}

interface Opened extends Candidate {
  head: StoredHead;
  message: Message;
  envelope: Envelope;
  dedupKey?: string;
}

const SLICE_MS = 50;
// Deployed, the clock stands still while code runs, so steps are counted too, and failures: filling memory takes few steps.
const STEPS_PER_SLICE = 1_000_000;
const FAILURES_PER_SLICE = 5;

export const failedUnrouted = (job: Job, ending: Ending): Arrival<Parcel> => ({
  job: { ...job, payloadSeq: UNROUTED },
  ending,
});

export const needsR2 = (plan: Plan, { parcel }: Candidate): boolean =>
  plan.readsBody && parcel.body === null;

/** A candidate whose body has to be fetched from R2 must come alone. */
export async function decide(context: Context, candidates: Candidate[]): Promise<Decisions> {
  const { env, plan } = context;
  const open = (candidate: Candidate, head: StoredHead, message: Message): Opened => {
    const envelope = envelopeOf(message);
    const dedupKey =
      candidate.job.replay || candidate.routed ? undefined : plan.dedup?.keyOf(envelope);
    return { ...candidate, head, message, envelope, dedupKey };
  };
  const [first] = candidates;
  if (first && needsR2(plan, first)) {
    try {
      return await withMessage(env, first.parcel, (message, head) =>
        decideOpened(context, [open(first, head, message)]),
      );
    } catch (error) {
      if (!(error instanceof BodyGone)) throw error;
      return { arrivals: [failedUnrouted(first.job, GONE)], claims: new Map(), executions: [] };
    }
  }
  const opened = candidates.map((candidate) => {
    const head = headOf(candidate.parcel);
    const body = plan.readsBody ? inlineBody(env, head, candidate.parcel.body ?? "") : "";
    return open(candidate, head, {
      method: head.method,
      path: head.path,
      query: head.query,
      headers: head.headers,
      body,
    });
  });
  return decideOpened(context, opened);
}

async function decideOpened(
  { plan, claims, transformer }: Context,
  batch: Opened[],
): Promise<Decisions> {
  const decisions: Decisions = { arrivals: [], claims: new Map(), executions: [] };
  const known = claims.find(batch.flatMap(({ dedupKey }) => dedupKey ?? []));
  const startedAt = Date.now();
  let steps = 0;
  let failures = 0;

  const transformAndFilter = async (opened: Opened): Promise<Arrival<Parcel>> => {
    const { job, parcel, message, head } = opened;
    const result = await transformer.run(plan.transformationIds, {
      job,
      parcel,
      message,
      marks: marksOf(head),
    });
    decisions.executions.push(...result.executions);
    steps += result.spentSteps;
    if (!result.ok) {
      failures++;
      return failedUnrouted(job, {
        status: "FAILED",
        error: "TRANSFORMATION_FAILED",
        message: result.error,
      });
    }
    job.payloadSeq = job.seq;
    return filter(plan, job, envelopeOf(result.message), {
      ...result.payload,
      request_id: parcel.request_id,
    });
  };

  for (const opened of batch) {
    const { job, parcel, envelope, dedupKey, receivedAt } = opened;
    const claim = dedupKey === undefined ? undefined : known.get(dedupKey);
    let arrival: Arrival<Parcel>;
    if (claim && Math.abs((receivedAt ?? 0) - claim.at) < (plan.dedup?.window ?? 0)) {
      arrival = {
        job,
        ending: { status: "CANCELLED", ignored: "deduplicate", duplicateOfSeq: claim.seq },
      };
    } else if (opened.routed) arrival = { job, parcel: job.payloadSeq ? undefined : parcel };
    else if (plan.transformationIds.length > 0) arrival = await transformAndFilter(opened);
    else arrival = filter(plan, job, envelope, parcel);

    decisions.arrivals.push(arrival);
    if (!arrival.ending) {
      if (plan.orderKeyOf) job.orderKey = plan.orderKeyOf(envelope);
      if (plan.delay > 0 && receivedAt !== null) job.due = receivedAt + plan.delay;
      if (dedupKey !== undefined && receivedAt !== null) {
        const own = { seq: job.seq, at: receivedAt };
        known.set(dedupKey, own);
        decisions.claims.set(dedupKey, own);
      }
    }
    if (decisions.executions.length === 0) continue;
    const elapsed = Date.now() - startedAt;
    if (elapsed > SLICE_MS || steps >= STEPS_PER_SLICE || failures >= FAILURES_PER_SLICE) {
      return { ...decisions, restMs: elapsed > 4 * SLICE_MS ? 2 * elapsed : 0 };
    }
  }
  return decisions;
}

function filter(plan: Plan, job: Job, envelope: Envelope, parcel: Parcel): Arrival<Parcel> {
  if (plan.filters.every((matches) => matches(envelope))) return { job, parcel };
  return { job, ending: { status: "CANCELLED", ignored: "filter" } };
}
