// What must hold of the calls that receivers got. Each check yields what it finds wrong.
import { describe, groupBy } from "./records.js";
import { RETRIES } from "./routes.js";

/** The clock is read a moment after the grant, and on a busy machine that moment can be long. */
const CLOCK_SLACK_MS = 100;
/** How late a receiver may notice that its caller has gone. */
const HANG_UP_SLACK_MS = 300;

/** Also shows that our own faults use no retry: every attempt is a call that the receiver got. */
function* attempts({ events, mayLoseResults }) {
  for (const event of events) {
    const { calls, recorded, connection } = event;
    if (recorded.length !== event.attempts)
      yield `${describe(event)} counts ${event.attempts} of ${recorded.length} attempts`;
    // There, a lease can run out or a binding fail with no call, and a batch is halved for free.
    if (connection.destination.isItemized) continue;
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
    for (const { digest, headers, n } of event.calls) {
      const { webhook } = event;
      if (webhook && ((digest && digest !== webhook.digest) || (n && n !== webhook.n)))
        yield `${describe(event)} arrived changed`;
      if (isTransformed !== "x-tag" in headers)
        yield `${describe(event)} skipped its transformation`;
    }
  }
}

function* withinLimits(name, { rate_limit, max_concurrency }, requests) {
  const grants = requests.map((call) => call.grantedAt).sort((a, b) => a - b);
  const spans = rate_limit ? grants.slice(rate_limit).map((at, first) => at - grants[first]) : [];
  const shortest = Math.min(...spans);
  if (shortest < 1000 - CLOCK_SLACK_MS)
    yield `${name} got ${rate_limit + 1} sends in ${shortest} ms`;
  const open = Math.max(...requests.map((call) => openAt(requests, call.at)));
  if (open > max_concurrency) yield `${name} had ${open} requests open, over ${max_concurrency}`;
}

function* limits({ destinations, connections, events }) {
  for (const { name, config, requests = [] } of destinations)
    yield* withinLimits(name, config, requests);
  const fair = connections.find(({ name }) => name === "fair");
  const calls = events.flatMap((event) => (event.connection === fair ? event.calls : []));
  const whole = calls.filter(({ body }) => body);
  for (const [tenant, own] of groupBy(whole, ({ body }) => JSON.parse(body).tenant))
    yield* withinLimits(`tenant ${tenant}`, fair.ownRules[0], own);
}

const endOf = (call) => call.endedAt - (call.status === undefined ? HANG_UP_SLACK_MS : 0);
const openAt = (calls, time) =>
  calls.filter((call) => call.at <= time && time < endOf(call)).length;

function* pauses({ events }) {
  // A large body is fetched between the grant and the moment that the clock is read.
  for (const event of events.filter(({ webhook }) => webhook && !webhook.padding)) {
    const { connection } = event;
    for (const { onAt, offAskedAt } of [...connection.paused, ...connection.destination.paused]) {
      const isWithin = ({ grantedAt }) =>
        grantedAt > onAt + CLOCK_SLACK_MS && grantedAt < offAskedAt;
      if (event.calls.some(isWithin)) yield `${describe(event)} was sent during a pause`;
    }
  }
}

/** Each key's webhooks were sent one after another, so their numbers are the order of receipt. */
function* order({ events, tally }) {
  // Order is not promised while D1 is down together with the objects or with R2.
  const mayOvertake = tally["ingress.order_given_up"] || tally["ingress.spool_failed"];
  const ordered = events.filter(
    ({ connection, webhook, is_retry }) =>
      connection.name.startsWith("ordered") && webhook && !is_retry,
  );
  const keyOf = ({ connection, webhook }) => `${webhook.key} of ${connection.name}`;
  // A batch is tried again whole, so there only an event's first success has a place in the order.
  const callsOf = ({ calls, connection }) =>
    connection.destination.isItemized
      ? calls.filter(({ status }) => status === 200).slice(0, 1)
      : calls;
  for (const [key, ofKey] of groupBy(ordered, keyOf)) {
    const calls = ofKey
      .flatMap((event) => callsOf(event).map((call) => ({ ...call, n: event.webhook.n })))
      .sort((a, b) => a.number - b.number);
    if (ofKey[0].connection.destination.readBack) continue;
    for (const [position, call] of calls.entries()) {
      const before = calls[position - 1];
      if (before && call.at < endOf(before))
        yield `key ${key}: ${call.eventId} did not wait for ${before.eventId}`;
      if (before && call.n < before.n && !mayOvertake)
        yield `key ${key}: ${before.eventId} overtook ${call.eventId}`;
    }
  }
}

export const SEND_CHECKS = [attempts, payloads, limits, pauses, order];
