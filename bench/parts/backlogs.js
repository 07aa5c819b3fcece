import { median, percentile, perSecond, steadiness } from "../support/statistics.js";
import { reach, sleep } from "../support/wait.js";
import { figure, GATEWAYS, pipelinePart } from "./pipeline.js";

/** Filling is not measured, and more connections make larger batches. */
export const FILLING_CONNECTIONS = 256;
const LIVE_PAUSE_MS = 100;

const spread = (waits) => [median(waits), percentile(waits, 0.95)];

export const untilWaiting = (subject, count) =>
  reach("events were waiting", count, () => subject.count("QUEUED,SCHEDULED,HOLD"), 250);

/**
 * Calls `release`, and follows `backlog` until it is recorded. `live` trickles until `liveUntil` of
 * it have arrived.
 */
async function drain(trial, label, { backlog, live, liveUntil, liveLabel, release }) {
  const { megabytes } = trial.subject;
  const memoryBefore = megabytes?.();
  const startedAt = performance.now();
  const [waits] = await Promise.all([
    live.trickle(LIVE_PAUSE_MS, () => backlog.arrivals.size < liveUntil),
    backlog.arrived(),
    release(),
  ]);
  await trial.recorded();
  return {
    [`${label}, per second`]: perSecond(backlog.expected, startedAt),
    [`${label}: slowest tenth ÷ fastest`]: steadiness([...backlog.arrivals.values()]),
    [`${label}: workerd's memory, MB (start / end)`]: megabytes && [memoryBefore, megabytes()],
    [`${label}: ${liveLabel}, ms (p50 / p95)`]: spread(waits),
  };
}

/** Filling takes longest, so one backlog is first unpaused, and then its older half is retried. */
const backlog = pipelinePart(GATEWAYS, async (trial, scaled) => {
  const { subject } = trial;
  const half = scaled(25_000);
  const route = await trial.route();
  const [connectionId] = route.connectionIds;
  const [held, neighbour] = [trial.flow(route), trial.flow(await trial.route({ beside: route }))];
  await trial.rate(neighbour, scaled(1000));

  await subject.call("POST", `/v1/connections/${connectionId}/pause`);
  await held.send(half, FILLING_CONNECTIONS);
  await sleep(100);
  const halfway = new Date().toISOString();
  await sleep(100);
  await held.send(half, FILLING_CONNECTIONS);
  await untilWaiting(subject, 2 * half);

  const unpausing = await drain(trial, `Unpausing ${figure(2 * half)}`, {
    backlog: held,
    live: neighbour,
    liveUntil: half,
    liveLabel: `another connection's event behind ${figure(half)} or more`,
    release: () => subject.call("POST", `/v1/connections/${connectionId}/unpause`),
  });
  held.expectAgain(half);
  const retrying = await drain(trial, `Bulk retry of ${figure(half)}`, {
    backlog: held,
    live: trial.flow(route),
    liveUntil: half,
    liveLabel: "a live webhook",
    release: () =>
      subject.call("POST", "/v1/events/bulk_operations", {
        connection_id: connectionId,
        to: halfway,
      }),
  });
  return { ...unpausing, ...retrying };
});

const stuck = pipelinePart(GATEWAYS, async (trial, scaled) => {
  const [count, stuckCount] = [scaled(6000), scaled(100_000)];
  const route = await trial.route({ isOrdered: true, retry: { interval: 3_600_000 } });
  const moving = trial.flow(route);
  // A long warm-up, or the second rate would gain from all that is sent in between.
  await trial.rate(moving, count);
  const before = await trial.rate(moving, count);
  await trial
    .flow(route, { keys: 1, keyPrefix: "stuck", refuses: () => true })
    .send(stuckCount, FILLING_CONNECTIONS);
  await untilWaiting(trial.subject, stuckCount);
  const after = await trial.rate(moving, count);
  const label = `Ordered, ${figure(stuckCount)} stuck behind one key`;
  return { [`${label}, per second`]: after, [`${label}: rate ÷ the rate before`]: after / before };
});

export const BACKLOG_PARTS = { backlog, stuck };
