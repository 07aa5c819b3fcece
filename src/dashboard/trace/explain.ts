import type { Connection } from "../../model/connections";
import type { EventRecord } from "../../model/history";
import type { DestinationStatus } from "../../model/metrics";
import { formatRelative, formatTime, plural, sentence } from "../lib/format";

function whyWaiting(
  event: EventRecord,
  connection?: Connection,
  status?: DestinationStatus,
): string {
  if (connection?.paused_at)
    return "The connection is paused. This is sent once you unpause it, and keeps its retries.";
  if (event.status === "HOLD")
    return "It was held while the connection was paused, and is waiting its turn.";
  if (event.status === "QUEUED") return "It is being sent, or is about to be.";
  const due = event.next_attempt_at;
  if (due && Date.parse(due) > Date.now()) {
    const when = `${formatRelative(due)}, at ${formatTime(due)}`;
    if (event.attempts > 0) return `Attempt ${event.attempts} failed. The next is due ${when}.`;
    if (connection?.rules.some(({ type }) => type === "delay"))
      return `The delay rule releases it ${when}.`;
  }
  if (status?.tunnel_connected === false)
    return "No tunnel is attached. Run fasthook tunnel; waiting uses no retries.";
  if (status?.breaker && status.breaker.state !== "closed") {
    return "The destination's circuit breaker is open. Waiting uses no retries, and a successful probe resumes delivery.";
  }
  if (status?.tokens_left === 0)
    return "The destination has reached its Max delivery rate. This is waiting its turn.";
  if (connection?.rules.some(({ type }) => type === "order")) {
    return "It is waiting its turn: the order rule sends events that share a key one at a time.";
  }
  return "It is waiting its turn at the destination.";
}

function whyFailed(event: EventRecord, connection?: Connection): string {
  if (event.attempts === 0)
    return `Nothing was sent. ${event.failure_message ?? sentence(event.error_code ?? "")}`;
  const cause = event.failure_message ?? `The receiver answered ${event.response_status}.`;
  const noRule = connection && !connection.rules.some(({ type }) => type === "retry");
  return `Gave up after ${plural(event.attempts, "attempt")}${noRule ? " (the connection has no retry rule)" : ""}. ${cause}`;
}

/** Why an event is in the state it is in. */
export function explain(
  event: EventRecord,
  connection?: Connection,
  status?: DestinationStatus,
): string {
  if (event.ignored_reason === "filter")
    return "Ignored: it did not match the connection's filter.";
  if (event.ignored_reason)
    return "Ignored: an event with the same key arrived within the deduplication window.";
  if (event.status === "CANCELLED")
    return event.retried_at
      ? "Cancelled, and retried as a new event."
      : "Cancelled before it was delivered.";
  if (event.status === "FAILED") return whyFailed(event, connection);
  if (event.status === "SUCCESSFUL") return `Delivered after ${plural(event.attempts, "attempt")}.`;
  return whyWaiting(event, connection, status);
}
