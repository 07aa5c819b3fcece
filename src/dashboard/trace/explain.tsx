import type { ReactNode } from "react";
import type { Connection } from "../../model/schemas/connections";
import type { EventRecord } from "../../model/schemas/history";
import type { DestinationStatus } from "../../model/schemas/metrics";
import { REDACTED } from "../../model/settings";
import { useCatalog } from "../api/catalog";
import { useApi } from "../api/queries";
import { formatRelative, formatTime, plural, sentence } from "../lib/format";
import { type Sequel, sequelOf } from "./delivery";

const hasRule = (connection: Connection | undefined, type: string): boolean =>
  connection?.rules.some((rule) => rule.type === type) ?? false;

function whyWaiting(
  event: EventRecord,
  connection?: Connection,
  status?: DestinationStatus,
): string {
  if (connection?.paused_at)
    return "The connection is paused. This is sent once you unpause it, and keeps its retries.";
  if (connection?.destination.paused_at)
    return "The destination is paused. This is sent when the pause ends, and keeps its retries.";
  if (event.status === "HOLD") return "It was held during a pause, and is waiting its turn.";
  if (event.status === "QUEUED") return "It is being sent, or is about to be.";
  const due = event.next_attempt_at;
  if (due && Date.parse(due) > Date.now()) {
    const when = `${formatRelative(due)}, at ${formatTime(due)}`;
    if (event.attempts > 0) return `Attempt ${event.attempts} failed. The next is due ${when}.`;
    if (hasRule(connection, "delay")) return `The delay rule releases it ${when}.`;
  }
  if (connection?.destination.type === "PULL") return "It is waiting for a consumer to pull it.";
  if (status?.tunnel_connected === false)
    return "No tunnel is attached. Run fasthook tunnel; waiting uses no retries.";
  if (status?.breaker && status.breaker.state !== "closed")
    return "The circuit breaker is open. Waiting uses no retries, and ends when a probe succeeds.";
  if (status?.tokens_left === 0)
    return "The destination has reached its Max delivery rate. This is waiting its turn.";
  if (hasRule(connection, "order"))
    return "It is waiting its turn: the order rule sends events that share a key one at a time.";
  if (connection?.destination.config.batch) return "It is waiting to be sent in a batch.";
  if (hasRule(connection, "fair")) return "It is waiting for its key's turn under the fair rule.";
  return due && Date.parse(due) > Date.now()
    ? `It is due ${formatRelative(due)}, at ${formatTime(due)}.`
    : "It is waiting its turn at the destination.";
}

function whyFailed(event: EventRecord, connection?: Connection): string {
  if (event.error_code === "EXPIRED") return "It waited longer than the destination allows.";
  const shown = event.failure_message !== REDACTED && event.failure_message;
  const message = shown || `${sentence(event.error_code ?? "failed")}.`;
  if (event.attempts === 0) return `Nothing was sent. ${message}`;
  const cause = event.response_status ? `The receiver answered ${event.response_status}.` : message;
  const noRule = connection && !hasRule(connection, "retry");
  const aside = noRule ? " (the connection has no retry rule)" : "";
  return `Gave up after ${plural(event.attempts, "attempt")}${aside}. ${cause}`;
}

function why(event: EventRecord, connection?: Connection, status?: DestinationStatus): string {
  if (event.ignored_reason === "filter")
    return "Ignored: it did not match the connection's filter.";
  if (event.ignored_reason)
    return "Ignored: an event with the same key arrived within the deduplication window.";
  if (event.status === "CANCELLED") return "Cancelled before it was delivered.";
  if (event.status === "FAILED") return whyFailed(event, connection);
  if (event.status === "SUCCESSFUL") return `Delivered after ${plural(event.attempts, "attempt")}.`;
  return whyWaiting(event, connection, status);
}

const SEQUELS: Record<Sequel, string> = {
  Recovered: "A replay has delivered it since.",
  Retrying: "A replay is on its way.",
  Dismissed: "Someone has dismissed it.",
  Retried: "It has been retried since.",
};

/** Why an event is in the state it is in. */
export function Explanation(props: { event: EventRecord; replays: EventRecord[] }): ReactNode {
  const { event, replays } = props;
  const connection = useCatalog().connections.find(({ id }) => id === event.connection_id);
  const asksStatus = connection && event.status === "SCHEDULED";
  const status = useApi<DestinationStatus>(
    asksStatus ? `/destinations/${event.destination_id}/status` : null,
    { every: 3000 },
  );
  const sequel = sequelOf(event, replays);
  return (
    <p>
      {why(event, connection, status.data)} {sequel && SEQUELS[sequel]}
    </p>
  );
}
