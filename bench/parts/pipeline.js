import { SUBJECTS } from "../subjects/index.js";
import { Trial } from "../traffic/trial.js";

export const ALL_SUBJECTS = Object.keys(SUBJECTS);
/** The relay has no rules, retries or backlog. */
export const GATEWAYS = ALL_SUBJECTS.filter((name) => name !== "relay");

/** A part that runs `measure(trial, scaled)` on a fresh instance of each subject. */
export const pipelinePart = (subjects, measure) => ({
  subjects,
  run: async ({ scope, subject, scaled }) =>
    measure(await Trial.start(scope, await SUBJECTS[subject](scope)), scaled),
});

export const figure = (count) => count.toLocaleString("en-US");
