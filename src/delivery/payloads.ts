import type { Env } from "../env";
import { logError } from "../log";
import { Refusal } from "../model/refusal";
import type { Outcome } from "../model/rpc/dispatch";
import type { EventPayload, Job } from "../model/rpc/job";
import { OutOfRoom } from "../runtime/memory-budget";
import { BodyGone } from "../store/payloads";
import { loadPayloads } from "../store/records/payloads";

/** What the first jobs send, as many as one read gives, with null for those that are gone. */
export const loadJobPayloads = (env: Env, jobs: Job[]): Promise<(EventPayload | null)[]> =>
  loadPayloads(
    env,
    jobs.map((job) => ({
      owner: job.connectionId,
      request_seq: job.requestSeq,
      payload_seq: job.payloadSeq,
    })),
  );

/** Whether reading a payload would fail again. One that is inline takes no call that could. */
export const isUnreadable = (error: unknown, payload?: EventPayload | null): boolean =>
  !(error instanceof OutOfRoom) &&
  (error instanceof BodyGone || error instanceof Refusal || typeof payload?.body === "string");

/** For a job whose request could not be made. */
export function unprepared(
  error: unknown,
  job: Job,
  payload?: EventPayload | null,
): Extract<Outcome, { kind: "gone" | "unsent" }> {
  if (error instanceof BodyGone) return { kind: "gone" };
  logError("delivery.not_prepared", error, { connection_id: job.connectionId });
  if (!isUnreadable(error, payload)) return { kind: "unsent" };
  const cause = error instanceof SyntaxError ? "it is damaged" : (error as Error).message;
  return { kind: "gone", message: `The payload cannot be read: ${cause.slice(0, 300)}` };
}
