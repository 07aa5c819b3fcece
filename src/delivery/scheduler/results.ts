// Applies the outcomes of attempts to the backlog and the outbox.
import type { Report } from "../../model/rpc/dispatch";
import type { Entry } from "./entry";
import type { Events } from "./events";
import type { Result } from "./leases";
import { afterOutcome, attempted, type Verdict } from "./outcome";

/** Returns the jobs that wait again. */
export function applyResults(events: Events, results: Result[]): Entry[] {
  const { backlog, outbox } = events;
  const now = events.now();
  const by: Record<Verdict["kind"], Entry[]> = {
    succeeded: [],
    ended: [],
    retry: [],
    returned: [],
  };
  for (const { entry, request, outcome } of results) {
    const { attemptSeq, withdrawn } = entry.state;
    // The reply to an erased request may quote it.
    const isRecorded = outcome.kind === "attempt" && withdrawn !== "erased";
    if (isRecorded) outbox.attempt(entry.job, attemptSeq, outcome);
    const verdict = afterOutcome(entry.job, outcome, {
      attemptSeq,
      retry: events.connection(entry.job.connectionId).retry,
      isProbe: request.isProbe,
      batchSize: request.size,
      ending: events.endingOf(entry),
      now,
      random: request.random,
    });
    if (isRecorded) entry.job = verdict.job;
    if (!backlog.has(entry)) {
      // A late success has finished it meanwhile.
      if (isRecorded) outbox.event({ ...entry.job, last: undefined }, "SUCCESSFUL");
      continue;
    }
    if (verdict.kind === "succeeded") outbox.event(entry.job, "SUCCESSFUL");
    if (verdict.kind === "ended") outbox.event(entry.job, verdict.ending.status, verdict.ending);
    by[verdict.kind].push(entry);
  }
  backlog.reschedule(by.retry);
  for (const entry of by.returned.reverse()) backlog.putBack(entry);
  const waiting = [...by.retry, ...by.returned];
  events.announce([...waiting, ...backlog.finish([...by.succeeded, ...by.ended], now)]);
  return waiting;
}

/** A result whose lease has expired, or that was reported before. Only a success counts. */
export function applyLate(events: Events, { attemptSeq, job: reported, outcome }: Report): void {
  if (outcome.kind !== "attempt" || outcome.error) return;
  const entries = events.backlog.find(reported.connectionId, [reported.seq]);
  const job = entries[0]?.job ?? reported;
  const succeeded = attempted(job, attemptSeq, outcome);
  events.outbox.attempt(job, attemptSeq, outcome);
  events.outbox.event(succeeded, "SUCCESSFUL");
  for (const entry of entries) entry.job = succeeded;
  events.announce(events.backlog.finish(entries, events.now()));
}
