import { moveToR2 } from "./cost.js";
import { pacedFlow } from "./paced.js";
import { pipelinePart } from "./pipeline.js";

/** The rate decides how many webhooks share a row. */
export const storage = pipelinePart(["modelled"], async (trial, scaled, { rate = 200 }) => {
  const stored = () => trial.subject.control("storedBytes");
  const flow = await pacedFlow(trial, rate);
  const empty = await stored();
  await flow.pace(rate, scaled(40));
  await flow.arrived();
  await trial.recorded();
  const fresh = await stored();
  await moveToR2(trial.subject);
  const old = await stored();
  const each = (bytes) => ["d1", "r2"].map((name) => (bytes[name] - empty[name]) / flow.expected);
  return {
    "Bytes per 1 KB webhook, fresh (D1 / R2)": each(fresh),
    "Bytes per 1 KB webhook, after upkeep with D1 nearly full (D1 / R2)": each(old),
  };
});
