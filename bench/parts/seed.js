// Fills a data folder with history, by sending it webhooks of every outcome.
import { startServe } from "../subjects/serve.js";
import { scoped } from "../support/scope.js";
import { reach } from "../support/wait.js";
import { WANTED_TYPE } from "../traffic/bodies.js";
import { Trial } from "../traffic/trial.js";
import { SECRET, TRANSFORMATION } from "./throughput.js";

const SAMPLE_EVENTS = 2000;

/** A sample is 2,000 events, of which 100 fail twice, and 200 more that a filter drops. */
async function sendSamples(trial, samples) {
  const quarter = (number) => number % 4 === 0;
  const flows = [
    [400, trial.flow(await trial.route({ fanOut: 2 }))],
    [
      800,
      trial.flow(await trial.route(), {
        typeOf: (number) => (quarter(number) ? "invoice.sent" : WANTED_TYPE),
      }),
    ],
    [400, trial.flow(await trial.route({ retry: { count: 1 } }), { refuses: quarter })],
    [
      200,
      trial.flow(await trial.route({ secret: SECRET, code: TRANSFORMATION }), { secret: SECRET }),
    ],
  ];
  for (let round = 0; round < samples; round++)
    for (const [count, flow] of flows) await flow.send(count);
  const expected = flows.reduce((total, [, flow]) => total + flow.expected, 0);
  await reach(
    "events finished",
    expected,
    () => trial.subject.count("SUCCESSFUL,FAILED,CANCELLED"),
    100,
  );
}

/** Resolves to the number of events: `events`, rounded up to whole samples. */
export const seed = (dataDir, events) =>
  scoped(async (scope) => {
    const gateway = await startServe(scope, { dataDir });
    await sendSamples(await Trial.start(scope, gateway), Math.ceil(events / SAMPLE_EVENTS));
    return gateway.count();
  });
