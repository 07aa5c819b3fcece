import { copyFileSync, cpSync, renameSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { LOOPBACK, listen, projectPath, workerdMegabytes } from "../support/machine.js";
import { Client, KEYS } from "./client.js";

const STORAGE_LATENCY_MS = 10;
const CRON_MS = 60_000;

function wrappedWorkerDir(scope) {
  const folder = scope.folder();
  cpSync(projectPath("dist/worker"), folder, { recursive: true });
  renameSync(join(folder, "worker.js"), join(folder, "gateway.js"));
  copyFileSync(projectPath("bench/worker/wrapper.js"), join(folder, "worker.js"));
  for (const name of ["bindings.js", "meter.js"])
    copyFileSync(projectPath(`bench/worker/${name}`), join(folder, name));
  return folder;
}

/** Stands in for the Queue, whose local version runs one consumer at a time. Deployed ones run side by side. */
function startQueue(scope, consume) {
  const server = createServer(async (request, response) => {
    const messages = await json(request).catch(() => []);
    response.end();
    for (const { body, delaySeconds = 0 } of messages)
      setTimeout(consume, delaySeconds * 1000, body).unref();
  });
  scope.onEnd(() => server.close().closeAllConnections());
  return listen(server);
}

/** The built Worker with the variables of wrangler.toml, inside worker/wrapper.js. Upkeep runs only on `tick`. */
export async function startWrapped(
  scope,
  { dataDir = scope.folder(), latencyMs = 0, isMetered = false } = {},
) {
  const { startRuntime } = await import("../../dist/cli/runtime.js");
  let isStopping = false;
  const inBackground = (work) => work.catch((error) => isStopping || console.error(error));
  const queueUrl = await startQueue(scope, (ticket) => inBackground(control("consume", ticket)));
  const runtime = await startRuntime({
    dataDir,
    host: LOOPBACK,
    port: 0,
    workerDir: wrappedWorkerDir(scope),
    variables: {
      ...KEYS,
      ALLOW_PRIVATE_DESTINATIONS: "1",
      BENCH: { queueUrl, latencyMs, isMetered },
    },
    // Errors are shown, and the Worker's ordinary log is kept out of the table.
    configure: (config) => ({
      ...config,
      handleRuntimeStdio(stdout, stderr) {
        stdout.resume();
        stderr.on("data", (chunk) => process.stderr.write(chunk));
      },
    }),
  });
  scope.onEnd(() => {
    isStopping = true;
    return runtime.stop();
  });
  const control = (name, argument = {}) => client.call("POST", `/__bench/${name}`, argument);
  const client = new Client("deployed", runtime.url, {
    control,
    inBackground,
    /** A minute's upkeep without its pauses, with `variables` laid over the instance's. */
    tick: (variables) => control("cron", { variables, skipsPauses: true }),
    sql: (text) => control("sql", { text }),
    megabytes: () => workerdMegabytes(process.pid),
  });
  return client;
}

/** As near to a deployment as one machine gets: five lanes, slow storage, and cron once a minute. */
export async function startDeployed(scope) {
  const client = await startWrapped(scope, { latencyMs: STORAGE_LATENCY_MS });
  const cron = setInterval(() => client.inBackground(client.control("cron")), CRON_MS);
  scope.onEnd(() => clearInterval(cron));
  return client;
}
