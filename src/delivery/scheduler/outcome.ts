// What becomes of a job after an attempt, as a pure function.
import type { PullAnswer } from "../../model/rpc/delivery-calls";
import type { Attempt, Outcome } from "../../model/rpc/dispatch";
import { type Ending, GONE, type Job } from "../../model/rpc/job";
import type { RetryRule } from "../../model/schemas/rules";
import { nextRetryDelay } from "../../rules/retry";
import { isOutage } from "./breaker";

/** Bounds an event's attempts through a long outage. */
const MAX_SPARED = 100;
/** A batch that gets one of these may hold a single event that the receiver cannot take. */
const CONTENT_REFUSALS = [400, 409, 413, 422];

export interface Circumstances {
  attemptSeq: number;
  retry: RetryRule | undefined;
  /** It was sent to see whether a tripped breaker can close. */
  isProbe: boolean;
  /** How many jobs shared its request. */
  batchSize: number;
  /** Set if it may not be tried again, and must end so. */
  ending: Ending | null;
  now: number;
  /** In [0, 1), for jitter. */
  random: number;
}

export type Verdict =
  | { kind: "succeeded"; job: Job }
  | { kind: "ended"; job: Job; ending: Ending }
  /** At `job.due`. */
  | { kind: "retry"; job: Job }
  /** To the front of its queue. */
  | { kind: "returned"; job: Job };

export function afterOutcome(before: Job, outcome: Outcome, given: Circumstances): Verdict {
  if (outcome.kind === "gone") {
    const ending = { ...GONE, message: outcome.message ?? GONE.message };
    return { kind: "ended", job: before, ending };
  }
  const job = outcome.kind === "attempt" ? attempted(before, given.attemptSeq, outcome) : before;
  if (outcome.kind === "attempt" && !outcome.error) return { kind: "succeeded", job };
  const next = outcome.kind === "attempt" ? nextTry(job, outcome, given) : job;
  if (!next) return { kind: "ended", job, ending: { status: "FAILED" } };
  if (given.ending) return { kind: "ended", job, ending: given.ending };
  return { kind: outcome.kind === "attempt" ? "retry" : "returned", job: next };
}

export function attempted(job: Job, attemptSeq: number, { status, error, body }: Attempt): Job {
  const last = { status, error, ...(error && status === null && { message: body }) };
  return { ...job, attempts: [...job.attempts, attemptSeq], last };
}

function nextTry(job: Job, { status, retryAfter }: Attempt, given: Circumstances): Job | null {
  const { retry, isProbe, batchSize, now, random } = given;
  const spared = job.spared ?? 0;
  const free = { ...job, due: now, spared: spared + 1 };
  if (isProbe && isOutage(status) && spared < MAX_SPARED) return free;
  const failure = { attemptNumber: job.attempts.length - spared, status, retryAfter };
  const delay = nextRetryDelay(retry, failure, now, random);
  // A 500 is more often an outage than one bad event, so it is retried whole first.
  const blamesContent =
    CONTENT_REFUSALS.includes(status ?? 0) || (status === 500 && delay === null);
  if (batchSize > 1 && blamesContent) return { ...free, batchLimit: Math.ceil(batchSize / 2) };
  return delay === null ? null : { ...job, due: now + delay };
}

const PULL_ENDS = {
  ack: { error: null, body: "" },
  nack: { error: "BAD_RESPONSE", body: "The consumer did not accept it" },
  expired: { error: "TIMEOUT", body: "The consumer did not answer within its lease" },
} as const;

/** A pulled job's attempt lasts from its pull until the consumer answers, or its lease expires. */
export function pullOutcome(answer: PullAnswer | { kind: "expired" }, latency: number): Outcome {
  if (!(answer.kind in PULL_ENDS)) return answer as Outcome;
  const end = PULL_ENDS[answer.kind as keyof typeof PULL_ENDS];
  const request = { method: "PULL", url: "", latency: Math.max(0, latency) };
  return { kind: "attempt", status: null, retryAfter: null, ...request, ...end };
}
