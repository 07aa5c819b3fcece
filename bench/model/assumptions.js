import { readFileSync } from "node:fs";
import { transformSync } from "esbuild";
import { projectPath } from "../support/machine.js";

const source = readFileSync(projectPath("src/model/cloudflare-assumptions.ts"), "utf8");
const { code } = transformSync(source, { loader: "ts" });

export const { ASSUMED_LATENCY_MS, ASSUMED_PLATFORM, PRICES } = await import(
  `data:text/javascript,${encodeURIComponent(code)}`
);

const timesScaled = (figures, factor, isTime) =>
  Object.fromEntries(
    Object.entries(figures).map(([name, value]) => [name, isTime(name) ? value * factor : value]),
  );

/** The assumptions, with every delay `slower` times as long and, if given, more edge isolates. */
export function modelWith({ slower = 1, isolates = ASSUMED_PLATFORM.isolates.edge } = {}) {
  const isWork = (name) => !/(After|For)Ms$/.test(name);
  return {
    ...ASSUMED_PLATFORM,
    latency: timesScaled(ASSUMED_LATENCY_MS, slower, () => true),
    d1: timesScaled(ASSUMED_PLATFORM.d1, slower, isWork),
    object: timesScaled(ASSUMED_PLATFORM.object, slower, isWork),
    isolates: { ...ASSUMED_PLATFORM.isolates, edge: isolates },
  };
}
