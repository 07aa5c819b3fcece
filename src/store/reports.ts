import type { Env } from "../env";
import type { OutcomeReport } from "../model/outcomes";
import { slotOfLatency } from "./latency";
import { recordOutcomes } from "./outcomes";

/** Safe to repeat and to reorder. Records of a request that has been erased are dropped. */
export function recordReports(env: Env, reports: OutcomeReport[]): Promise<void> {
  return recordOutcomes(
    env.DB,
    reports.map(({ events, attempts, cursors }) => ({
      events: events.map((e) => [
        e.connection_id,
        e.seq,
        [
          e.status,
          e.response_status ?? null,
          e.error_code ?? null,
          e.retry_kind ?? null,
          e.ignored_reason ?? null,
          0,
        ],
        e.request_seq,
        e.attempt_seqs,
        e.stamp,
        e.next_attempt_at ?? null,
        e.failure_message ?? null,
        e.duplicate_of_seq ?? null,
        e.payload_seq ?? null,
        e.origin_seq ?? null,
        e.parent_seq ?? null,
        e.operation_id ?? null,
      ]),
      attempts: attempts.map((a) => [
        a.connection_id,
        a.seq,
        [a.error_code ? "FAILED" : "SUCCESSFUL", a.trigger],
        a.event_seq,
        a.number,
        a.latency,
        slotOfLatency(a.latency),
        a.response_status ?? null,
        a.error_code ?? null,
        a.method,
        a.url,
        a.body ?? null,
      ]),
      cursors: cursors.map((c) => [c.connection_id, c.routed_seq, c.replayed_seq]),
    })),
  );
}
