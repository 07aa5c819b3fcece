import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import {
  unstable_readConfig as readConfig,
  unstable_getMiniflareWorkerOptions as toMiniflare,
} from "wrangler";

const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
const NEVER_WRITTEN = join(ROOT, "dist/faults");
const config = readConfig({ config: join(ROOT, "wrangler.toml") });
const bundles = new Map();

export const MIGRATIONS = readdirSync(join(ROOT, "migrations"))
  .filter((name) => name.endsWith(".sql"))
  .sort()
  .flatMap((name) =>
    readFileSync(join(ROOT, "migrations", name), "utf8").split("--> statement-breakpoint"),
  );

async function bundle(entry) {
  const { outputFiles } = await build({
    absWorkingDir: ROOT,
    entryPoints: { main: `test/faults/worker/${entry}.js` },
    outdir: NEVER_WRITTEN,
    write: false,
    bundle: true,
    splitting: true,
    format: "esm",
    target: "es2024",
    conditions: ["workerd", "worker", "browser"],
    external: ["node:*", "cloudflare:*"],
    loader: { ".wasm": "copy" },
  });
  const isMain = ({ path }) => Number(path.endsWith("main.js"));
  return outputFiles
    .sort((a, b) => isMain(b) - isMain(a))
    .map(({ path, contents }) => ({
      type: path.endsWith(".wasm") ? "CompiledWasm" : "ESModule",
      path,
      contents,
    }));
}

/** The Worker of wrangler.toml, with its deployed variables, once per isolate. The first holds the objects. */
export async function workersOf(entry, isolates, variables) {
  if (!bundles.has(entry)) bundles.set(entry, bundle(entry));
  const modules = await bundles.get(entry);
  const { compatibilityDate, compatibilityFlags, d1Databases, r2Buckets, durableObjects } =
    toMiniflare(config).workerOptions;
  const borrowed = Object.entries(durableObjects).map(([name, object]) => [
    name,
    { ...object, scriptName: "0" },
  ]);
  return Array.from({ length: isolates }, (_, isolate) => ({
    name: `${isolate}`,
    modules,
    modulesRoot: NEVER_WRITTEN,
    compatibilityDate,
    compatibilityFlags,
    d1Databases,
    r2Buckets,
    durableObjects: isolate === 0 ? durableObjects : Object.fromEntries(borrowed),
    bindings: { ...config.vars, ...variables },
    stripCfConnectingIp: false,
    unsafeDirectSockets: [{ host: "127.0.0.1", port: 0 }],
  }));
}
