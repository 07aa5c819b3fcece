// The `fair` rule: one key's flood beside other keys, and very many keys.
import { median, percentile, perSecond } from "../support/statistics.js";
import { FILLING_CONNECTIONS, untilWaiting } from "./backlogs.js";
import { figure, pipelinePart } from "./pipeline.js";

const SUBJECTS = ["modelled", "gateway"];
/** The receiver takes one webhook at a time, for this long: a delivery slot. */
const SLOT_MS = 500;
const PROBES = 12;

const turn = ({ subject }, { connectionIds: [id] }, action) =>
  subject.call("POST", `/v1/connections/${id}/${action}`);

const flood = pipelinePart(SUBJECTS, async (trial, scaled) => {
  const count = scaled(100_000);
  const route = await trial.route({ isFair: true, concurrency: 1 });
  const flooding = trial.flow(route, { keys: 1, keyPrefix: "flood", answerAfterMs: SLOT_MS });
  await flooding.send(count, FILLING_CONNECTIONS);
  await untilWaiting(trial.subject, count * 0.9);
  const waits = [];
  const other = trial.flow(route);
  while (waits.length < PROBES) waits.push(...(await other.trickle(SLOT_MS / 3, () => false)));
  const label = `Another key beside ${figure(count)} of one: slots of ${SLOT_MS} ms waited`;
  return {
    [`${label} (median / most)`]: [median(waits), percentile(waits, 1)].map((ms) => ms / SLOT_MS),
  };
});

/** A backlog in which every event has a key of its own, with the rule and without. */
const keys = (isFair) =>
  pipelinePart(SUBJECTS, async (trial, scaled) => {
    const { subject } = trial;
    const count = scaled(100_000);
    const route = await trial.route({ isFair });
    const flow = trial.flow(route, { keys: count });
    const peakBytes = await subject.watchMemory?.();
    await turn(trial, route, "pause");
    await flow.send(count, FILLING_CONNECTIONS);
    await untilWaiting(subject, count);
    const startedAt = performance.now();
    await turn(trial, route, "unpause");
    await flow.arrived();
    await trial.recorded();
    const label = `Draining ${figure(count)} keys, ${isFair ? "with" : "without"} the fair rule`;
    return {
      [`${label}, per second`]: perSecond(count, startedAt),
      [`${label}: the fullest isolate's heap and buffers, MiB`]: peakBytes && peakBytes() / 2 ** 20,
    };
  });

export const TENANT_PARTS = { flood, "keys-fair": keys(true), "keys-plain": keys(false) };
