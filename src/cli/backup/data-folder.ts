import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import type { V4WorkerOptions } from "miniflare";
import { Client } from "../client";
import { readLocalInstance } from "../profiles";
import { lockDataDir } from "../serve/lock";
import { makeDataDir, type RuntimeConfig, startRuntime } from "../serve/runtime";
import { ENCRYPTION_KEY_FILE, encryptionKey, tuningVariables } from "../serve/variables";
import type { OpenInstance, Purpose } from "./open-instance";

const API_ONLY_ENTRY = `import worker from "./worker.js";
export * from "./worker.js";
export default { fetch: (...args) => worker.fetch(...args), queue() {}, scheduled() {} };`;

/**
 * No upkeep: its retention could delete records, not knowing the RETENTION_DAYS that `serve` is
 * given.
 */
function apiOnly(
  { workers: [gateway, ...others], ...shared }: RuntimeConfig,
  options: Partial<V4WorkerOptions>,
): RuntimeConfig {
  const { modules, modulesRoot } = gateway as { modules: object[]; modulesRoot: string };
  const entry = {
    type: "ESModule",
    path: join(modulesRoot, "api-only.js"),
    contents: API_ONLY_ENTRY,
  };
  const idle = { ...gateway, ...options, modules: [entry, ...modules] } as V4WorkerOptions;
  return { ...shared, workers: [idle, ...others] };
}

async function isInUse(dataDir: string): Promise<boolean> {
  const unlock = await lockDataDir(dataDir).catch(() => null);
  unlock?.();
  return unlock === null;
}

function runningClient(dataDir: string): Client {
  const { url, keyFile } = readLocalInstance() ?? {};
  if (
    url &&
    keyFile &&
    existsSync(keyFile) &&
    realpathSync(dirname(keyFile)) === realpathSync(dataDir)
  ) {
    return new Client({ url, apiKey: readFileSync(keyFile, "utf8").trim(), keySource: keyFile });
  }
  throw new Error(
    `A fasthook is running on ${dataDir}. ` +
      "Stop it, or pass its --url and --api-key in place of --data.",
  );
}

export async function withDataFolder(
  dataDir: string,
  purpose: Purpose,
  use: (instance: OpenInstance) => Promise<void>,
): Promise<void> {
  if (purpose !== "create" && !existsSync(join(dataDir, "d1")))
    throw new Error(`${dataDir} is not a data folder.`);
  makeDataDir(dataDir);
  const keyAdvice =
    `Write it in ${join(dataDir, ENCRYPTION_KEY_FILE)}, unless you set the variable, ` +
    "and restart any `serve` there.";
  if (await isInUse(dataDir)) return use({ client: runningClient(dataDir), keyAdvice });

  const apiKey = randomUUID();
  const variables: Record<string, string> = { ...tuningVariables(), FASTHOOK_API_KEY: apiKey };
  if (purpose !== "read") variables.FASTHOOK_ENCRYPTION_KEY = encryptionKey(dataDir).value;
  // Without their storage, the objects have no alarms, and a backup sends nothing.
  const configure = (config: RuntimeConfig): RuntimeConfig =>
    apiOnly(config, { unsafeEphemeralDurableObjects: purpose === "read" });
  const { url, stop } = await startRuntime({
    dataDir,
    host: "127.0.0.1",
    port: 0,
    variables,
    configure,
  });
  try {
    await use({ client: new Client({ url, apiKey }), keyAdvice });
  } finally {
    await stop();
  }
}
