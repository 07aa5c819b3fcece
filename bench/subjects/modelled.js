import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { buildSync } from "esbuild";
import { convertV4MiniflareOptions, Miniflare, Response } from "miniflare";
import { watchMemory } from "../../test/support/deployment/memory.js";
import { config, deployedWorkers, MIGRATIONS } from "../../test/support/deployment/workers.js";
import { startQueue } from "../model/queue.js";
import { LOOPBACK, projectPath, workerdCpuSeconds, workerdMegabytes } from "../support/machine.js";
import { sum } from "../support/statistics.js";
import { Client, KEYS } from "./client.js";

/** A lower reading may be mostly garbage. */
const COLLECT_ABOVE_BYTES = 96 * 2 ** 20;

/**
 * A commit's time is part of the modelled delays. On a real disk it would count again, and hold up
 * every isolate, since they share a thread.
 */
const MEMORY_DISK = existsSync("/dev/shm") ? "/dev/shm" : undefined;

const range = (length, first = 0) => Array.from({ length }, (_, n) => first + n);

const MEDIA_TYPES = {
  js: "text/javascript",
  css: "text/css",
  svg: "image/svg+xml",
  html: "text/html",
};

async function asset({ url }) {
  const path = projectPath(`dist/public${new URL(url).pathname}`);
  const headers = { "content-type": MEDIA_TYPES[path.split(".").at(-1)] };
  return new Response(await readFile(path), { headers });
}

function seederModule() {
  const path = projectPath("bench/model/seeder.js");
  const { outputFiles } = buildSync({
    entryPoints: [path],
    bundle: true,
    format: "esm",
    external: ["node:*"],
    write: false,
  });
  return { type: "ESModule", path, contents: outputFiles[0].text };
}

function workersOf(model, variables) {
  const { edge, objects } = model.isolates;
  const workers = deployedWorkers({
    wrapper: "bench/model/worker/wrapper.js",
    folders: ["bench/model/worker"],
    isolates: edge + objects,
    objectHosts: range(objects, edge),
    variables: { ...KEYS, ...variables, MODEL: model },
  });
  // Its meters are in memory, so an idle spell must not evict it.
  const thread = {
    D1_THREAD: { className: "D1Thread", scriptName: "d1", unsafePreventEviction: true },
  };
  const entry = projectPath("bench/model/worker/d1-thread.js");
  const isEntry = ({ path }) => Number(path === entry);
  const modules = workers[0].modules.toSorted((a, b) => isEntry(b) - isEntry(a));
  const serviceBindings = { ASSETS: asset, LOOPBACK: { network: { allow: ["local"] } } };
  return [
    ...workers.map((one) => ({
      ...one,
      serviceBindings,
      durableObjects: { ...one.durableObjects, ...thread },
    })),
    { ...workers[0], name: "seeder", modules: [seederModule()] },
    { ...workers[0], name: "d1", modules, durableObjects: thread, unsafeDirectSockets: [] },
  ];
}

/** The built Worker with the settings of wrangler.toml, under the model of Cloudflare. */
class Modelled extends Client {
  #miniflare;
  #isolates = [];
  #turn = 0;

  /** Starts again on the same storage, as a deploy does. Usage counts from zero. */
  async restart(variables) {
    await this.stop();
    this.#miniflare = new Miniflare(
      convertV4MiniflareOptions({
        cf: false,
        host: LOOPBACK,
        port: 0,
        inspectorPort: 0,
        resourcePersistencePath: this.dataDir,
        workers: workersOf(this.model, { ...variables, QUEUE_URL: this.queueUrl }),
        // Errors are shown, and the Worker's ordinary log is kept out of the table.
        handleStructuredLogs({ level, message }) {
          if (level === "error") console.error(message);
        },
      }),
    );
    const { edge, objects } = this.model.isolates;
    const urlOf = async (n) => (await this.#miniflare.unsafeGetDirectURL(`${n}`)).origin;
    this.#isolates = await Promise.all(range(edge + objects).map(urlOf));
    this.origins = this.#isolates.slice(0, edge);
    this.url = this.origins[0];
  }

  async stop() {
    this.#isolates = [];
    await this.#miniflare?.dispose();
    this.#miniflare = null;
  }

  control(name, argument = null, url = this.url) {
    return new Client(this.name, url).call("POST", `/__bench/${name}`, argument);
  }

  /** Runs the `queue` or `scheduled` handler, in each edge isolate by turns. */
  async trigger(name, argument) {
    const isolates = this.#isolates;
    if (isolates.length === 0) return;
    const url = this.origins[this.#turn++ % this.origins.length];
    // A stop cuts off whatever is running.
    const report = (error) => isolates === this.#isolates && console.error(error);
    await this.control(name, argument, url).catch(report);
  }

  /** See bench/model/seeder.js. */
  async seed(options) {
    const { origin } = await this.#miniflare.unsafeGetDirectURL("seeder");
    return new Client(this.name, origin).call("POST", "/", options);
  }

  cron() {
    return this.trigger("cron", config.triggers.crons[0]);
  }

  /** Upkeep now, as `serve` runs it, and not at its own times. */
  runEveryChore() {
    return this.control("cron", "");
  }

  /** The meters' totals since the start, and each object's calls and busy time. */
  async usage() {
    const parts = await Promise.all(this.#isolates.map((url) => this.control("usage", null, url)));
    const totalOf = (name) => [name, sum(parts.map(({ totals }) => totals[name]))];
    return {
      ...Object.fromEntries(Object.keys(parts[0].totals).map(totalOf)),
      ...(await this.control("d1Usage")),
      objects: new Map(parts.flatMap(({ objects }) => objects)),
      cpuSeconds: workerdCpuSeconds(process.pid),
      at: performance.now(),
    };
  }

  /** Starts measuring the objects' isolates. Resolves to a function that gives the most so far. */
  async watchMemory() {
    const { edge, objects } = this.model.isolates;
    let peak = 0;
    for (const isolate of range(objects, edge)) {
      await watchMemory(this.#miniflare, `${isolate}`, {
        collectAbove: COLLECT_ABOVE_BYTES,
        poke: () => this.control("usage", null, this.#isolates[isolate]),
        onSample: (bytes) => (peak = Math.max(peak, bytes)),
      });
    }
    return () => peak;
  }

  megabytes = () => workerdMegabytes(process.pid);
}

export async function startModelled(scope, { model, variables }) {
  const instance = new Modelled("modelled", null, { model, dataDir: scope.folder(MEMORY_DISK) });
  instance.queueUrl = await startQueue(scope, model, (body) => instance.trigger("consume", body));
  scope.onEnd(() => instance.stop());
  await instance.restart(variables);
  await instance.control("migrate", MIGRATIONS);
  const cron = setInterval(() => instance.cron(), model.cronMs);
  scope.onEnd(() => clearInterval(cron));
  void instance.cron();
  return instance;
}
