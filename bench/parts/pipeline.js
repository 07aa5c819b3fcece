import { SUBJECTS } from "../subjects/index.js";
import { Trial } from "../traffic/trial.js";

export const ALL_SUBJECTS = Object.keys(SUBJECTS);
/** Those that run at the machine's speed, and are sent webhooks as fast as they answer. */
export const LOCAL_SUBJECTS = ALL_SUBJECTS.filter((name) => name !== "modelled");
/** The relay has no rules, retries or backlog. */
export const GATEWAYS = LOCAL_SUBJECTS.filter((name) => name !== "relay");

/**
 * A part that runs `measure(trial, scaled, { rate, note })` on a fresh instance of each subject.
 */
export const pipelinePart = (subjects, measure) => ({
  subjects,
  async run({ scope, subject, scaled, model, rate, note }) {
    const trial = await Trial.start(scope, await SUBJECTS[subject](scope, { model }));
    return measure(trial, scaled, { rate, note });
  },
});

export const figure = (count) => count.toLocaleString("en-US");
