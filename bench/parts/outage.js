// A receiver is down while twice the database's size in bodies arrives for it.
import { perSecond } from "../support/statistics.js";
import { reach } from "../support/wait.js";
import { latencies, pacedFlow } from "./paced.js";
import { figure, pipelinePart } from "./pipeline.js";

const BODY_BYTES = 1024;
const NEIGHBOUR_RATE = 20;

/** `recover(subject, flow, mend)` calls `mend` to bring the receiver back. */
const outage = (what, retry, recover) =>
  pipelinePart(["modelled"], async (trial, scaled, { rate = 300 }) => {
    const { subject } = trial;
    const seconds = scaled(50);
    const limit = (rate * seconds * BODY_BYTES) / 2;
    await subject.restart({ D1_SIZE_LIMIT_BYTES: `${limit}` });
    void subject.cron();
    let isDown = true;
    const flow = await pacedFlow(trial, rate, {
      route: { retry },
      flow: { refuses: () => isDown },
    });
    const neighbour = await pacedFlow(trial, NEIGHBOUR_RATE);
    const [, beside] = await Promise.all([
      flow.pace(rate, seconds),
      neighbour.pace(NEIGHBOUR_RATE, seconds),
    ]);
    const label = `${figure(flow.expected)} for a receiver that is down, ${what}`;
    const { figures } = await latencies(`${label}: another route`, neighbour, beside);
    const { d1 } = await subject.control("storedBytes");

    const startedAt = performance.now();
    await recover(subject, flow, () => (isDown = false));
    await flow.arrived();
    await trial.recorded();
    return {
      ...figures,
      [`${label}: refused`]: flow.resent,
      [`${label}: D1's size, % of its limit`]: (100 * d1) / limit,
      [`${label}: all delivered afterwards, per second`]: perSecond(flow.expected, startedAt),
    };
  });

export const OUTAGE_PARTS = {
  "outage-retried": outage("with retries", { interval: 30_000, count: 100 }, (_, __, mend) =>
    mend(),
  ),
  "outage-failed": outage("without retries", { count: 0 }, async (subject, flow, mend) => {
    await reach("events failed", flow.expected, () => subject.count("FAILED"), 500);
    mend();
    await subject.call("POST", "/v1/events/bulk_operations", { status: "FAILED" });
  }),
};
