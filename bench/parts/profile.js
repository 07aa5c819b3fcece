import { writeFileSync } from "node:fs";
import { startServe } from "../subjects/serve.js";
import { wranglerConfig } from "../subjects/wrangler-config.js";
import { freePort } from "../support/machine.js";
import { profileWorker, selfTimes } from "../support/profiler.js";
import { Trial } from "../traffic/trial.js";
import { PLAIN_COUNT } from "./throughput.js";

const FILE = "gateway.cpuprofile";
const TOP = 30;

export const profile = {
  subjects: ["gateway"],
  async run({ scope, scaled, note }) {
    const inspectorPort = await freePort();
    const trial = await Trial.start(scope, await startServe(scope, { inspectorPort }));
    const flow = trial.flow(await trial.route());
    await trial.rate(flow, scaled(PLAIN_COUNT / 5));
    let rate;
    const taken = await profileWorker(
      { inspectorPort, name: wranglerConfig().name, intervalMicroseconds: 500 },
      async () => {
        rate = await trial.rate(flow, scaled(PLAIN_COUNT));
      },
    );
    writeFileSync(FILE, JSON.stringify(taken));
    note(`The whole profile is in ${FILE}, for Chrome's DevTools.`);
    const top = selfTimes(taken).slice(0, TOP);
    return {
      "1 KB under the profiler, per second": rate,
      ...Object.fromEntries(
        top.map(({ name, samples }) => [
          `Self time, %: ${name}`,
          (100 * samples) / taken.samples.length,
        ]),
      ),
    };
  },
};
