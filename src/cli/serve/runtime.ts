import { mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import {
  convertV4MiniflareOptions,
  Miniflare,
  type V4SharedOptions,
  type V4WorkerOptions,
} from "miniflare";
import { errorCode } from "../files";
import { packagePath } from "../package-files";
import { drainDestinations } from "./drain";
import { checkPortIsFree, lockDataDir } from "./lock";
import { applyMigrations } from "./migrations";
import { readWorkers } from "./worker-options";
import { captureWorkerd, endWithThisProcess } from "./workerd-process";

const TICK_INTERVAL_MS = 2000;

/** The gateway is `workers[0]`. */
export type RuntimeConfig = V4SharedOptions & { workers: V4WorkerOptions[] };

export interface RuntimeOptions {
  dataDir: string;
  host: string;
  /** 0 picks a free port. */
  port: number;
  /** Laid over the variables of wrangler.toml. The keys belong here too. */
  variables: Record<string, string>;
  /** A folder with worker.js and the modules it imports. */
  workerDir?: string;
  inspectorPort?: number;
  configure?: (options: RuntimeConfig) => RuntimeConfig;
}

export interface Runtime {
  url: string;
  miniflare: Miniflare;
  /** Of workerd. */
  pid: number | undefined;
  /** Resolves when workerd has ended, whatever the reason. */
  exited: Promise<void>;
  /** Lets the sends in flight finish, and starts no others. */
  drain(): Promise<void>;
  stop(): Promise<void>;
}

export function makeDataDir(dataDir: string): void {
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  try {
    writeFileSync(join(dataDir, ".gitignore"), "*\n", { flag: "wx" });
  } catch (error) {
    if (errorCode(error) !== "EEXIST") throw error;
  }
}

/** Cron does not fire by itself outside Cloudflare. */
async function fireTicks(miniflare: Miniflare, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    try {
      const response = await miniflare.dispatchFetch("http://localhost/cdn-cgi/local/scheduled");
      const outcome = await response.text();
      if (!response.ok) throw new Error(outcome);
    } catch (error) {
      if (!signal.aborted) console.error(`The upkeep tick failed: ${(error as Error).message}`);
    }
    await sleep(TICK_INTERVAL_MS, undefined, { signal }).catch(() => {});
  }
}

/**
 * Runs the Worker on workerd, migrated and with its upkeep tick, keeping all state in `dataDir`.
 */
export async function startRuntime(options: RuntimeOptions): Promise<Runtime> {
  const { dataDir, host, port, inspectorPort, configure = (config) => config } = options;
  const [gateway, files] = readWorkers(
    resolve(options.workerDir ?? packagePath("dist/worker")),
    options.variables,
  );
  // Miniflare's own port, with its /cdn-cgi routes, stays on loopback and only fires the tick.
  const shared: V4SharedOptions = {
    cf: false,
    host: "127.0.0.1",
    port: 0,
    resourcePersistencePath: resolve(dataDir),
  };

  makeDataDir(dataDir);
  const unlock = await lockDataDir(dataDir);
  const ticking = new AbortController();
  let started: Miniflare | undefined;
  const stop = async (): Promise<void> => {
    ticking.abort();
    await started?.dispose().finally(unlock);
  };

  try {
    await checkPortIsFree(host, port);
    // The database alone comes up first: no request or alarm may meet an old schema.
    const miniflare = new Miniflare(
      convertV4MiniflareOptions({
        ...shared,
        modules: true,
        script: "",
        d1Databases: gateway.d1Databases,
      }),
    );
    started = miniflare;
    await applyMigrations(await miniflare.getD1Database("DB"));

    const workers = [{ ...gateway, unsafeDirectSockets: [{ host, port }] }, files];
    const config = configure({ ...shared, inspectorPort, unsafeTriggerHandlers: true, workers });
    const workerd = await captureWorkerd(() =>
      miniflare.setOptions(convertV4MiniflareOptions(config)),
    );
    endWithThisProcess(workerd);
    const exited = new Promise<void>((done) => workerd.once("exit", () => done()));
    const { origin } = await miniflare.unsafeGetDirectURL(gateway.name);
    void fireTicks(miniflare, ticking.signal);
    const drain = (): Promise<void> => drainDestinations(miniflare);
    return { url: origin, miniflare, pid: workerd.pid, exited, drain, stop };
  } catch (error) {
    await stop().catch(() => {});
    unlock();
    throw error;
  }
}
