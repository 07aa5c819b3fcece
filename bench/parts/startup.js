import { readdirSync } from "node:fs";
import { join } from "node:path";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { runtimeSettings } from "../subjects/wrangler-config.js";
import { freePort, projectPath } from "../support/machine.js";
import { profileWorker, selfTimes } from "../support/profiler.js";
import { median, sum, timeRuns } from "../support/statistics.js";

const RUNS = 5;
const NAME = "startup";
const OUTSIDE_THE_WORKER = ["(idle)", "(program)"];
/** As in `wrangler check startup`, a request loads the bundle, so that the profiler sees it. */
const LOADER = `export default { async fetch(request) {
  if (request.url.endsWith("/load")) await import("./worker.js");
  return new Response("ok");
} };`;

const modulesIn = (folder) =>
  readdirSync(folder)
    .filter((name) => /\.(js|wasm)$/.test(name))
    .map((name) => ({
      type: name.endsWith(".wasm") ? "CompiledWasm" : "ESModule",
      path: join(folder, name),
    }));

/** Runs `measure(load, inspectorPort)` on a runtime that has yet to evaluate the bundle. */
async function onFreshRuntime(folder, bundle, measure) {
  const inspectorPort = await freePort();
  const modules = [
    { type: "ESModule", path: join(folder, "loader.js"), contents: LOADER },
    ...bundle,
  ];
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({
      ...runtimeSettings(),
      name: NAME,
      inspectorPort,
      modulesRoot: folder,
      modules,
    }),
  );
  const get = async (path) => {
    const text = await (await miniflare.dispatchFetch(`http://localhost${path}`)).text();
    if (text !== "ok") throw new Error(`The bundle did not load: ${text}`);
  };
  try {
    await timeRuns(3, () => get("/"));
    return await measure(() => get("/load"), inspectorPort);
  } finally {
    await miniflare.dispose();
  }
}

async function sampledMs(load, inspectorPort) {
  const profile = await profileWorker(
    { inspectorPort, name: NAME, intervalMicroseconds: 200 },
    load,
  );
  return sum(
    selfTimes(profile).map(({ name, ms }) => (OUTSIDE_THE_WORKER.includes(name) ? 0 : ms)),
  );
}

const elapsedMs = async (load) => (await timeRuns(1, load))[0];

export const startup = {
  subjects: ["gateway"],
  async run() {
    const folder = projectPath("dist/worker");
    const bundle = modulesIn(folder);
    const medianOf = async (measure) => {
      const times = [];
      while (times.length < RUNS) times.push(await onFreshRuntime(folder, bundle, measure));
      return median(times);
    };
    return {
      "Worker start-up, ms (sampled CPU / whole request)": [
        await medianOf(sampledMs),
        await medianOf(elapsedMs),
      ],
    };
  },
};
