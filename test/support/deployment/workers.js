// The built Worker as several isolates of one workerd, for the fault tests and the benchmark. All
// that it knows of bindings and object classes comes from wrangler.toml.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import {
  unstable_readConfig as readConfig,
  unstable_getMiniflareWorkerOptions as toMiniflare,
} from "wrangler";

const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
const MODULE_TYPES = { js: "ESModule", wasm: "CompiledWasm" };
export const config = readConfig({ config: join(ROOT, "wrangler.toml") });

export const MIGRATIONS = readdirSync(join(ROOT, "migrations"))
  .filter((name) => name.endsWith(".sql"))
  .sort()
  .flatMap((name) =>
    readFileSync(join(ROOT, "migrations", name), "utf8").split("--> statement-breakpoint"),
  );

const modulesIn = (folder) =>
  readdirSync(join(ROOT, folder)).flatMap((name) => {
    const type = MODULE_TYPES[name.split(".").at(-1)];
    return type ? { type, path: join(ROOT, folder, name) } : [];
  });

/** The wrapper is imported first, so that what it does to the globals holds for the Worker. */
const entryModule = (wrapper, worker, classNames) => ({
  type: "ESModule",
  path: join(ROOT, "entry.js"),
  contents: [
    'import { DurableObject } from "cloudflare:workers";',
    `import { wrapObject, wrapWorker } from "./${wrapper}";`,
    `import worker, * as classes from "./${worker}";`,
    ...classNames.map(
      // A stand-in for the Worker need not have every class.
      (name) => `export const ${name} = wrapObject("${name}", classes.${name} ?? DurableObject);`,
    ),
    "export default wrapWorker(worker);",
  ].join("\n"),
});

/**
 * Miniflare's workers, named "0", "1" and so on. `wrapper` is a module that exports `wrapWorker`
 * and `wrapObject`, and `folders` hold the modules that it imports. Objects are spread by name over
 * the isolates in `objectHosts`. `extra` adds Queues, buckets and services for destinations.
 */
export function deployedWorkers({
  wrapper,
  folders,
  isolates,
  objectHosts,
  variables,
  worker = "dist/worker/worker.js",
  extra: { queues = [], buckets = [], services = {} } = {},
}) {
  const { compatibilityDate, compatibilityFlags, d1Databases, r2Buckets, durableObjects } =
    toMiniflare(config).workerOptions;
  const objects = Object.entries(durableObjects);
  const classNames = objects.map(([, { className }]) => className);
  const modules = [
    entryModule(wrapper, worker, classNames),
    ...["dist/worker", "test/support/deployment", ...folders].flatMap(modulesIn),
  ];
  const allBuckets = { ...r2Buckets, ...Object.fromEntries(buckets.map((name) => [name, name])) };
  const namespaces = objects.flatMap(([binding, object]) =>
    objectHosts.map((host) => [`${binding}_${host}`, { ...object, scriptName: `${host}` }]),
  );
  const DEPLOYMENT = {
    databases: Object.keys(d1Databases),
    buckets: Object.keys(allBuckets),
    queues: [...config.queues.producers.map(({ binding }) => binding), ...queues],
    objects: Object.fromEntries(objects.map(([binding, { className }]) => [binding, className])),
    services,
    objectHosts,
  };
  const types = { queue: queues, r2: buckets, service: Object.keys(services) };
  const listed = Object.entries(types).flatMap(([type, names]) =>
    names.map((name) => [name, type]),
  );
  const forDestinations = {
    // Receivers are on loopback.
    ALLOW_PRIVATE_DESTINATIONS: "1",
    DESTINATION_BINDINGS: JSON.stringify(Object.fromEntries(listed)),
  };
  return Array.from({ length: isolates }, (_, isolate) => ({
    name: `${isolate}`,
    modules,
    modulesRoot: ROOT,
    compatibilityDate,
    compatibilityFlags,
    d1Databases,
    r2Buckets: allBuckets,
    durableObjects: Object.fromEntries(namespaces),
    bindings: { ...config.vars, ...forDestinations, ...variables, DEPLOYMENT },
    stripCfConnectingIp: false,
    unsafeDirectSockets: [{ host: "127.0.0.1", port: 0 }],
  }));
}
