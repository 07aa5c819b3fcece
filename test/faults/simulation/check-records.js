// What must hold of the gateway's records at rest. Each check yields what it finds wrong.
import { describe, groupBy, originalsOf } from "./records.js";
import { RETRIES } from "./routes.js";

export function* losses({ webhooks, requests, events, connections, replayIds }) {
  const stored = new Map(requests.map(({ id, created_at }) => [id, Date.parse(created_at)]));
  const routed = new Set(events.map((event) => event.request_id + event.connection_id));
  for (const { id, source, sentAt, acceptedAt } of webhooks) {
    if (!stored.has(id)) yield `${id} was acknowledged and is not stored`;
    for (const connection of connections.filter((connection) => connection.source === source)) {
      const wasDisabled = connection.disabled.some(
        (span) => span.onAskedAt <= acceptedAt && sentAt <= span.offAt,
      );
      // A forced deletion does not wait for the spool, so what joins the log later misses it.
      const cameAfterDeletion = stored.get(id) >= connection.deleteAskedAt;
      if (!wasDisabled && !cameAfterDeletion && !routed.has(id + connection.id))
        yield `${id} has no event on ${connection.name}`;
    }
  }
  // Replays, and webhooks that were stored although their sender got no 200.
  for (const { id, source_id } of requests) {
    for (const { id: connectionId, name, source, disabled } of connections) {
      if (source.id === source_id && disabled.length === 0 && !routed.has(id + connectionId))
        yield `${id} has no event on ${name}`;
    }
  }
  for (const id of replayIds)
    if (!events.some((event) => event.id === id)) yield `replay ${id} has no event`;
}

function isExplained(event, { events, requests, cancelled }) {
  const { status, ignored_reason, error_code, connection, webhook, calls } = event;
  if (status === "SUCCESSFUL")
    return connection.destination.type === "MOCK_API" || calls.some((call) => call.status === 200);
  if (ignored_reason) {
    if (calls.length > 0) return false;
    if (ignored_reason === "filter")
      return connection.name.startsWith("filtered") && webhook?.noise !== false;
    const first = events.find(({ id }) => id === event.duplicate_of_event_id);
    return (
      first?.ignored_reason === null &&
      (!webhook || !first.webhook || first.webhook.key === webhook.key)
    );
  }
  if (status === "CANCELLED") {
    const request = requests.find(({ id }) => id === event.request_id);
    const named = [event.id, event.retry_operation_id, request?.retry_operation_id];
    return (
      named.some((id) => cancelled.has(id)) || event.retried_at !== null || connection.isDeleted
    );
  }
  if (status !== "FAILED" || event.recorded.some((attempt) => attempt.status === "SUCCESSFUL"))
    return false;
  return error_code === "CONNECTION_DISABLED"
    ? connection.disabled.length > 0
    : event.attempts > RETRIES;
}

function* statuses(run) {
  for (const event of run.events)
    if (!isExplained(event, run)) yield `nothing explains ${describe(event)}`;
  const known = new Set(run.events.map(({ id }) => id));
  for (const id of run.calls.keys()) if (!known.has(id)) yield `${id} was sent and has no record`;
}

function* rules({ events }) {
  for (const event of events.filter(({ connection }) => connection.name.startsWith("filtered"))) {
    if (event.webhook?.noise && !event.ignored_reason) yield `${describe(event)} passed the filter`;
  }
  const passed = originalsOf(events, "deduplicated").filter(
    (event) => event.webhook && !event.ignored_reason,
  );
  for (const [key, same] of groupBy(passed, (event) => event.webhook.key)) {
    if (same.length > 1) yield `key ${key} passed deduplication ${same.length} times`;
  }
}

function* bulkOperations({ operations, requests, events, cancelled }) {
  for (const { id, type, status, total_count, done_count, failed_count } of operations) {
    const isComplete = status === "COMPLETED" && done_count + failed_count === total_count;
    if (!isComplete && !(status === "CANCELLED" && cancelled.has(id))) {
      yield `${id} is ${status}, with ${done_count + failed_count} of ${total_count} handled`;
    }
    // Cancelling a retry starts an operation that cancels its waiting replays.
    if (!type.endsWith("_retry")) continue;
    const ofRequests = type === "request_bulk_retry";
    const replays = (ofRequests ? requests : events).filter(
      (record) => record.retry_operation_id === id,
    );
    if (replays.length !== done_count)
      yield `${id} counts ${done_count} items and made ${replays.length} replays`;
    const originals = replays.map((replay) =>
      ofRequests ? replay.retry_parent_request_id : replay.delivery_id,
    );
    if (new Set(originals).size < replays.length) yield `${id} replayed an item twice`;
  }
}

function* counts({ requests, events, attempts, totals }) {
  const having = (records, status) => records.filter((record) => record.status === status).length;
  const ignored = events.filter((event) => event.ignored_reason).length;
  const outcomes = (records) => ({
    delivered_count: having(records, "SUCCESSFUL"),
    failed_count: having(records, "FAILED"),
  });
  const expected = {
    counted: { requests: requests.length, events: events.length - ignored },
    requests: {
      count: requests.length,
      retry_count: requests.filter(({ is_retry }) => is_retry).length,
    },
    events: {
      ...outcomes(events),
      ignored_count: ignored,
      queued_count: 0,
      scheduled_count: 0,
      hold_count: 0,
    },
    attempts: { ...outcomes(attempts), count: attempts.length },
  };
  for (const [subject, measures] of Object.entries(expected)) {
    for (const [measure, n] of Object.entries(measures)) {
      if (totals[subject][measure] !== n)
        yield `${subject} ${measure} is ${totals[subject][measure]}; the lists have ${n}`;
    }
  }
}

/** An erasure takes the request's replays with it, also those that were being made meanwhile. */
function* erasures({ erasable }) {
  const { webhooks, requests, events } = erasable;
  const stored = new Set(requests.map(({ id }) => id));
  for (const { id, isErased } of webhooks) {
    if (isErased && stored.has(id)) yield `${id} was erased and is still stored`;
    if (!isErased && !events.some((event) => event.request_id === id))
      yield `${id} was not erased and has no event`;
  }
  for (const { id, retry_parent_request_id: parent } of requests)
    if (parent && !stored.has(parent)) yield `replay ${id} outlived ${parent}`;
  for (const { id, request_id } of events)
    if (!stored.has(request_id)) yield `${id} outlived ${request_id}`;
}

function* searches({ searched }) {
  for (const { webhook, found } of searched)
    if (!found.includes(webhook.id)) yield `a search for ${webhook.ref} misses ${webhook.id}`;
}

export const RECORD_CHECKS = [losses, statuses, rules, bulkOperations, counts, erasures, searches];
