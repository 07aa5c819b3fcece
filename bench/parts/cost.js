// What Cloudflare would bill, at list price, without CPU time and stored bytes.
import { PRICES } from "../model/assumptions.js";
import { sum } from "../support/statistics.js";
import { reach, sleep } from "../support/wait.js";
import { pacedFlow } from "./paced.js";
import { pipelinePart } from "./pipeline.js";

const DAY_MS = 86_400_000;
/** The share of its limit that D1 is made to have, so that upkeep moves records to R2. */
const NEARLY_FULL = 0.8;
const NAMES = Object.keys(PRICES);

const eachMeter = (valueFor) => Object.fromEntries(NAMES.map((name) => [name, valueFor(name)]));
const dollarsFor = (used) => sum(NAMES.map((name) => used[name] * PRICES[name].dollars));

async function usedBy(instance, work) {
  const before = await instance.usage();
  await work();
  const after = await instance.usage();
  return eachMeter((name) => after[name] - before[name]);
}

/** Runs upkeep until D1 and R2 have stopped changing. */
async function finishUpkeep(instance) {
  for (let last; ;) {
    await sleep(3000);
    await instance.runEveryChore();
    const { d1RowsWritten } = await instance.usage();
    const state = JSON.stringify([d1RowsWritten, await instance.control("storedBytes")]);
    if (state === last) return;
    last = state;
  }
}

/** Has upkeep do what it would once the records were old, and resolves to what that used. */
export async function moveToR2(instance) {
  const { d1 } = await instance.control("storedBytes");
  await instance.restart({ D1_SIZE_LIMIT_BYTES: `${Math.round(d1 / NEARLY_FULL)}` });
  return usedBy(instance, () => finishUpkeep(instance));
}

async function expire(instance, count) {
  await instance.restart({ RETENTION_DAYS: `${1000 / DAY_MS}` });
  const used = await usedBy(instance, () => finishUpkeep(instance));
  await reach("events were deleted", count, async () => count - (await instance.count()), 1000);
  return used;
}

/** A minute of traffic with its cron tick, and then the rest of those records' lives. */
const life = (usualRate) =>
  pipelinePart(["modelled"], async (trial, scaled, { rate = usualRate }) => {
    const instance = trial.subject;
    const flow = await pacedFlow(trial, rate);
    const delivery = await usedBy(instance, async () => {
      await flow.pace(rate, scaled(60));
      await flow.arrived();
      await sleep(3000);
    });
    await trial.recorded();
    const phases = [delivery, await moveToR2(instance), await expire(instance, flow.expected)];
    const each = phases.map((used) => eachMeter((name) => used[name] / flow.expected));
    const label = `At ${rate} a second`;
    const perWebhook = NAMES.map((name) => [
      `${label}, per webhook: ${PRICES[name].label}`,
      sum(each.map((used) => used[name])),
    ]);
    return {
      ...Object.fromEntries(perWebhook),
      [`${label}: dollars per million (delivery / moving to R2 / deletion)`]: each.map(dollarsFor),
      [`${label}: dollars per million`]: sum(each.map(dollarsFor)),
    };
  });

const idle = pipelinePart(["modelled"], async (trial) => {
  const { subject } = trial;
  await trial.rate(trial.flow(await trial.route()), 1);
  await sleep(15_000);
  const used = await usedBy(subject, () => sleep(subject.model.cronMs));
  const day = eachMeter((name) => (used[name] * DAY_MS) / subject.model.cronMs);
  const shares = NAMES.map((name) => (100 * 30 * day[name]) / (PRICES[name].included * 1e6));
  return {
    ...Object.fromEntries(NAMES.map((name) => [`Idle day: ${PRICES[name].label}`, day[name]])),
    "Idle month: largest share of an allowance of the $5 plan, %": Math.max(...shares),
  };
});

export const COST_PARTS = { "cost-10": life(10), "cost-200": life(200), idle };
