// What must hold once a simulation has come to rest. Each check yields what it finds wrong.
import { RETRIES } from "./routes.js";

/** The clock is read a moment after the grant, and on a busy machine that moment can be long. */
const CLOCK_SLACK_MS = 100;
/** How late a receiver may notice that its caller has gone. */
const HANG_UP_SLACK_MS = 300;

export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

/** Joins the gateway's records with what senders and receivers saw. */
export function join(world, records) {
  const calls = groupBy(
    world.destinations.flatMap(({ receiver }) => receiver.calls),
    (call) => call.eventId,
  );
  const attempts = groupBy(records.attempts, (attempt) => attempt.event_id);
  const webhooks = new Map(world.webhooks.map((webhook) => [webhook.id, webhook]));
  const events = records.events.map((event) => ({
    ...event,
    calls: calls.get(event.id) ?? [],
    recorded: attempts.get(event.id) ?? [],
    webhook: webhooks.get(event.request_id),
    connection: world.connections.find(({ id }) => id === event.connection_id),
  }));
  return { ...world, ...records, events, calls };
}

const describe = (event) =>
  `${event.id} (${event.connection.name}, ${event.status}, ${event.error_code})`;
const originalsOf = (events, name) =>
  events.filter((event) => event.connection.name === name && !event.is_retry);

export function* losses({ webhooks, requests, events, connections, replayIds }) {
  const stored = new Set(requests.map(({ id }) => id));
  const routed = new Set(events.map((event) => event.request_id + event.connection_id));
  for (const { id, source, sentAt, acceptedAt } of webhooks) {
    if (!stored.has(id)) yield `${id} was acknowledged and is not stored`;
    for (const connection of connections.filter((connection) => connection.source === source)) {
      const wasDisabled = connection.disabled.some(
        (span) => span.onAskedAt <= acceptedAt && sentAt <= span.offAt,
      );
      if (!wasDisabled && !routed.has(id + connection.id))
        yield `${id} has no event on ${connection.name}`;
    }
  }
  for (const id of replayIds)
    if (!events.some((event) => event.id === id)) yield `replay ${id} has no event`;
}

function isExplained(event, { events, cancelled }) {
  const { status, ignored_reason, error_code, connection, webhook, calls } = event;
  if (status === "SUCCESSFUL") return calls.some((call) => call.status === 200);
  if (ignored_reason) {
    if (calls.length > 0) return false;
    if (ignored_reason === "filter")
      return connection.name === "filtered" && webhook?.noise !== false;
    const first = events.find(({ id }) => id === event.duplicate_of_event_id);
    return (
      first?.ignored_reason === null &&
      (!webhook || !first.webhook || first.webhook.key === webhook.key)
    );
  }
  if (status === "CANCELLED") return cancelled.has(event.id) || event.retried_at !== null;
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

/** Also shows that our own faults use no retry: every attempt is a call that the receiver got. */
function* attempts({ events, mayLoseResults }) {
  for (const event of events) {
    const { calls, recorded, connection } = event;
    if (recorded.length !== event.attempts)
      yield `${describe(event)} counts ${event.attempts} of ${recorded.length} attempts`;
    if (recorded.length > calls.length || (recorded.length < calls.length && !mayLoseResults)) {
      yield `${describe(event)} has ${recorded.length} attempts for ${calls.length} calls`;
    }
    const hasBreaker = connection.destination.config.circuit_breaker;
    if (recorded.length > RETRIES + 1 && !hasBreaker && !mayLoseResults)
      yield `${describe(event)} was retried too often`;
    for (const { id, body, response_status } of recorded.filter(
      (attempt) => attempt.response_status,
    )) {
      // A reply that was cut off after its status has no body.
      const isIt = (call) =>
        call.status === response_status && (!body || `${call.number}` === `${body}`);
      if (!calls.some(isIt)) yield `no receiver answered ${id} with ${response_status}`;
    }
  }
}

function* payloads({ events }) {
  for (const event of events) {
    const isTransformed = event.connection.ownRules.some(({ type }) => type === "transform");
    for (const { digest, headers } of event.calls) {
      if (digest && event.webhook && digest !== event.webhook.digest)
        yield `${describe(event)} arrived changed`;
      if (isTransformed !== "x-tag" in headers)
        yield `${describe(event)} skipped its transformation`;
    }
  }
}

function* rules({ events }) {
  for (const event of originalsOf(events, "filtered")) {
    if (event.webhook?.noise && !event.ignored_reason) yield `${describe(event)} passed the filter`;
  }
  const passed = originalsOf(events, "deduplicated").filter(
    (event) => event.webhook && !event.ignored_reason,
  );
  for (const [key, same] of groupBy(passed, (event) => event.webhook.key)) {
    if (same.length > 1) yield `key ${key} passed deduplication ${same.length} times`;
  }
}

function* limits({ destinations }) {
  for (const { name, config, receiver } of destinations) {
    const grants = receiver.calls.map((call) => call.grantedAt).sort((a, b) => a - b);
    const spans = config.rate_limit
      ? grants.slice(config.rate_limit).map((at, first) => at - grants[first])
      : [];
    const shortest = Math.min(...spans);
    if (shortest < 1000 - CLOCK_SLACK_MS)
      yield `${name} got ${config.rate_limit + 1} sends in ${shortest} ms`;
    const open = Math.max(...receiver.calls.map((call) => openAt(receiver.calls, call.at)));
    if (open > config.max_concurrency)
      yield `${name} had ${open} requests open, over ${config.max_concurrency}`;
  }
}

const endOf = (call) => call.endedAt - (call.status === undefined ? HANG_UP_SLACK_MS : 0);
const openAt = (calls, time) =>
  calls.filter((call) => call.at <= time && time < endOf(call)).length;

function* pauses({ events }) {
  // A large body is fetched between the grant and the moment that the clock is read.
  for (const event of events.filter(({ webhook }) => webhook && !webhook.padding)) {
    for (const { onAt, offAskedAt } of event.connection.paused) {
      const isWithin = ({ grantedAt }) =>
        grantedAt > onAt + CLOCK_SLACK_MS && grantedAt < offAskedAt;
      if (event.calls.some(isWithin)) yield `${describe(event)} was sent during a pause`;
    }
  }
}

function* order({ events, tally }) {
  const ordered = originalsOf(events, "ordered").filter(({ webhook }) => webhook);
  for (const [key, line] of groupBy(ordered, (event) => event.webhook.key)) {
    const calls = line.flatMap((event) => event.calls);
    for (const [position, call] of calls.entries()) {
      const before = calls[position - 1];
      if (before && (call.number < before.number || call.at < endOf(before))) {
        yield `key ${key}: ${call.eventId} did not wait for ${before.eventId}`;
      }
    }
    // When R2 fails while earlier webhooks wait in it, a webhook goes straight to the log, and may overtake them.
    const isInOrder = line.every(
      (event, n) => n === 0 || event.webhook.sentAt >= line[n - 1].webhook.acceptedAt,
    );
    if (!isInOrder && !tally["ingress.spool_failed"])
      yield `key ${key}: the log is not in order of receipt`;
  }
}

function* bulkOperations({ operations, requests, events, calls }) {
  for (const { id, type, status, total_count, done_count, failed_count } of operations) {
    if (status !== "COMPLETED" || done_count + failed_count !== total_count) {
      yield `${id} is ${status}, with ${done_count} done and ${failed_count} failed of ${total_count}`;
    }
    const ofRequests = type === "request_bulk_retry";
    const replays = (ofRequests ? requests : events).filter(
      (record) => record.retry_operation_id === id,
    );
    if (replays.length !== done_count)
      yield `${id} counts ${done_count} items and made ${replays.length} replays`;
    const deliveryOf = (event) =>
      calls.get(event.id)?.[0].headers["x-fasthook-delivery-id"] ?? event.id;
    const originals = replays.map((replay) =>
      ofRequests ? replay.retry_parent_request_id : deliveryOf(replay),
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
    rows: { requests: requests.length, events: events.length, attempts: attempts.length },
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

export const CHECKS = [
  losses,
  statuses,
  attempts,
  payloads,
  rules,
  limits,
  pauses,
  order,
  bulkOperations,
  counts,
];
