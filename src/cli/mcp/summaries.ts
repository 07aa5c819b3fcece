// The API's records cut down to what a model needs. Fields are picked by name, so a source's URL
// and other secrets never get in, and text from outside goes under `untrusted`.
import type { AttemptRecord, EventRecord, RequestRecord } from "../../model/schemas/history";
import type { Labels } from "../terminal/labels";

export const requestSummary = (request: RequestRecord, labels: Labels): object => ({
  request_id: request.id,
  received_at: request.created_at,
  source: labels.name(request.source_id),
  status: request.status,
  rejection_cause: request.rejection_cause ?? undefined,
  replay_of: request.retry_parent_request_id ?? undefined,
  events: request.events_count,
  ignored_events: request.ignored_count,
  untrusted: {
    event_type: labels.type(request) ?? undefined,
    rejection_message: request.rejection_message ?? undefined,
  },
});

export const attemptSummary = (attempt: AttemptRecord): object => ({
  number: attempt.attempt_number,
  at: attempt.created_at,
  response_status: attempt.response_status,
  error_code: attempt.error_code ?? undefined,
  latency_ms: attempt.response_latency,
  untrusted: { reply: attempt.body ?? undefined, failure: attempt.failure_message ?? undefined },
});

export const eventSummary = (event: EventRecord, labels: Labels): object => ({
  event_id: event.id,
  request_id: event.request_id,
  created_at: event.created_at,
  connection: labels.name(event.connection_id),
  destination: labels.name(event.destination_id),
  status: event.status,
  ignored_by_rule: event.ignored_reason ?? undefined,
  duplicate_of: event.duplicate_of_event_id ?? undefined,
  replay_of: event.retry_parent_event_id ?? undefined,
  attempts: event.attempts,
  response_status: event.response_status ?? undefined,
  error_code: event.error_code ?? undefined,
  next_attempt_at: event.next_attempt_at ?? undefined,
  unresolved: event.unresolved,
  untrusted: event.failure_message ? { failure: event.failure_message } : undefined,
});
