import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { getCACertificates } from "node:tls";
import type { V4WorkerOptions, V4WorkerOptionsShape } from "miniflare";
import {
  unstable_readConfig as readConfig,
  unstable_getMiniflareWorkerOptions as toMiniflare,
} from "wrangler";
import { packagePath } from "../package-files";

const ENTRY = "worker.js";
const ASSETS_WORKER = "assets";
/** What miniflare's own `fetch` may reach and trusts. See runtime/local-runtime.ts. */
const NETWORK = {
  allow: ["public", "private", "240.0.0.0/4"],
  tlsOptions: { trustBrowserCas: true, trustedCertificates: getCACertificates("extra") },
};

function modulesIn(folder: string): { type: "ESModule" | "CompiledWasm"; path: string }[] {
  if (!existsSync(join(folder, ENTRY)))
    throw new Error(`${join(folder, ENTRY)} is missing. Run: npm run build`);
  const others = readdirSync(folder).filter((name) => name !== ENTRY && /\.(js|wasm)$/.test(name));
  return [ENTRY, ...others].map((name) => ({
    type: name.endsWith(".wasm") ? "CompiledWasm" : "ESModule",
    path: join(folder, name),
  }));
}

/**
 * wrangler.toml as miniflare's workers: the gateway, then the one that holds the dashboard's files.
 */
export function readWorkers(
  workerDir: string,
  variables: Record<string, string>,
): [V4WorkerOptions, V4WorkerOptions] {
  const modules = modulesIn(workerDir);
  const config = readConfig({ config: packagePath("wrangler.toml") });
  const {
    assets,
    modulesRules: _,
    ...options
  } = toMiniflare(config).workerOptions as V4WorkerOptionsShape;
  const gateway: V4WorkerOptions = {
    ...options,
    name: config.name,
    modules,
    modulesRoot: workerDir,
    // Not options.bindings, which would take in a .dev.vars meant for `wrangler dev`.
    bindings: { ...config.vars, ...variables },
    serviceBindings: { ASSETS: ASSETS_WORKER, NETWORK: { network: NETWORK } },
  };
  // Miniflare puts a proxy and a router in front of any Worker that has assets, so the gateway has
  // none of its own.
  const files: V4WorkerOptions = {
    name: ASSETS_WORKER,
    compatibilityDate: options.compatibilityDate,
    modules: true,
    script: "export default { fetch: (request, env) => env.ASSETS.fetch(request) };",
    assets,
  };
  return [gateway, files];
}
