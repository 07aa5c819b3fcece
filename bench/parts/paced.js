// Webhooks at a fixed rate, whether or not the gateway keeps up, as providers send them.
import { median, percentile } from "../support/statistics.js";
import { sleep } from "../support/wait.js";
import { loadFigures } from "./load.js";
import { figure, pipelinePart } from "./pipeline.js";

const WARM_UP_SECONDS = 10;
const ACKNOWLEDGED_WITHIN_MS = 500;
const DELIVERED_WITHIN_MS = 2000;
const STALL_MS = 3000;
const CEILING_STEP = 1.25;

const modelledPart = (measure) => pipelinePart(["modelled"], measure);

/** Routes to a receiver of the assumed speed, with room for four times the sends it takes. */
export async function pacedFlow(trial, rate, { routes = 1, route, flow } = {}) {
  const answerAfterMs = trial.subject.model.latency.receiverReply;
  const needed = Math.ceil((4 * rate * answerAfterMs) / 1000 / routes);
  const concurrency = Math.min(1000, Math.max(64, needed));
  return trial.flow(await trial.routes(routes, { concurrency, ...route }), {
    answerAfterMs,
    ...flow,
  });
}

/** Gives the last webhooks their time. One that has not arrived by then counts as never. */
export async function latencies(label, flow, sent) {
  await Promise.all([...sent.map(({ answered }) => answered), sleep(2 * DELIVERED_WITHIN_MS)]);
  const spread = (times) => [median(times), percentile(times, 0.99)];
  const acknowledged = spread(sent.map(({ at, acknowledgedAt }) => acknowledgedAt - at));
  const delivered = spread(sent.map(({ at, number }) => flow.arrivalOf(number) - at));
  const keepsUp =
    acknowledged[1] < ACKNOWLEDGED_WITHIN_MS &&
    delivered[1] < DELIVERED_WITHIN_MS &&
    flow.resent + flow.duplicates === 0;
  const figures = {
    [`${label}: keeps up`]: keepsUp ? "yes" : "no",
    [`${label}: to the 200, ms (p50 / p99)`]: acknowledged,
    [`${label}: to the receiver's reply, ms (p50 / p99)`]: delivered,
  };
  return { keepsUp, figures };
}

async function hold({ subject }, label, flow, rate, seconds, warmUpSeconds = WARM_UP_SECONDS) {
  const early = await flow.pace(rate, warmUpSeconds);
  const usage = Promise.all([subject.usage(), sleep(seconds * 1000).then(() => subject.usage())]);
  const { keepsUp, figures } = await latencies(label, flow, await flow.pace(rate, seconds));
  await Promise.all(early.map(({ answered }) => answered));
  return { keepsUp, figures: { ...figures, ...loadFigures(label, ...(await usage)) } };
}

const steady = (what, usualRate, options) =>
  modelledPart(async (trial, scaled, { rate = usualRate }) => {
    const flow = await pacedFlow(trial, rate, options);
    const label = `${figure(rate)} a second, ${what}`;
    const { keepsUp, figures } = await hold(
      trial,
      label,
      flow,
      rate,
      scaled(60),
      options?.warmUpSeconds,
    );
    if (keepsUp) await trial.recorded();
    return figures;
  });

const stall = modelledPart(async (trial, _, { rate = 200 }) => {
  const flow = await pacedFlow(trial, rate);
  const label = `${figure(rate)} a second, D1 stalls for 3 s`;
  await flow.pace(rate, WARM_UP_SECONDS);
  const stalling = trial.subject.control("stall", STALL_MS);
  const during = await flow.pace(rate, STALL_MS / 1000 + 15);
  const { figures } = await latencies(`${label}, 15 s later`, flow, await flow.pace(rate, 15));
  await Promise.all([stalling, flow.arrived()]);
  const longest = (timeOf) =>
    percentile(
      during.map((one) => timeOf(one) - one.at),
      1,
    );
  return {
    [`${label}: refused`]: flow.resent,
    [`${label}: longest wait, ms (200 / delivery)`]: [
      longest(({ acknowledgedAt }) => acknowledgedAt),
      longest(({ number }) => flow.arrivalOf(number)),
    ],
    ...figures,
  };
});

const burst = modelledPart(async (trial) => {
  const flow = trial.flow(await trial.route(), { answerAfterMs: 1000 });
  const [{ at }] = await flow.pace(640, 1);
  await flow.arrived();
  const label = "From idle, 640 sends of 1 s, 64 at once: seconds (at best 10)";
  return { [label]: (performance.now() - at) / 1000 };
});

/** Raises the rate by a quarter until it is too much, and gives the last that was not. */
const ceiling = modelledPart(async (trial, scaled, { rate: first = 500 }) => {
  const flow = await pacedFlow(trial, Number.POSITIVE_INFINITY);
  let best = { "Highest rate kept up with": `under ${first}` };
  for (let rate = first; ; rate = Math.round(rate * CEILING_STEP)) {
    const { keepsUp, figures } = await hold(trial, "At that rate", flow, rate, scaled(10));
    if (!keepsUp) return best;
    best = { "Highest rate kept up with": rate, ...figures };
  }
});

export const PACED_PARTS = {
  steady: steady("one route", 500),
  // Its 400 objects all start on the model's one thread, which takes a while.
  "steady-routes": steady("200 routes", 500, { routes: 200, warmUpSeconds: 30 }),
  "steady-20kb": steady("20 KB bodies", 200, { flow: { bytes: 20 * 1024 } }),
  stall,
  burst,
  ceiling,
};
