// What must hold of the calls that receivers got. Each check yields what it finds wrong.
import { describe, groupBy, originalsOf } from "./records.js";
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

/** Each key's webhooks were sent one after another, so their numbers are the order of receipt. */
function* order({ events, tally }) {
  // Order is not promised while D1 is down together with the objects or with R2.
  const mayOvertake = tally["ingress.order_given_up"] || tally["ingress.spool_failed"];
  const ordered = originalsOf(events, "ordered").filter(({ webhook }) => webhook);
  for (const [key, ofKey] of groupBy(ordered, (event) => event.webhook.key)) {
    const calls = ofKey
      .flatMap(({ calls, webhook }) => calls.map((call) => ({ ...call, n: webhook.n })))
      .sort((a, b) => a.number - b.number);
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
