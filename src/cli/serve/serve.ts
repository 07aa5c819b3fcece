import { resolve } from "node:path";
import { checkBindings, parseBindings } from "../bindings";
import { Client } from "../client";
import { readBaseConfig } from "../deploy/tenant-config";
import { packagePath } from "../package-files";
import { announceLocalInstance, withdrawLocalInstance } from "../profiles";
import { withLocalBindings } from "./local-bindings";
import { makeDataDir, startRuntime } from "./runtime";
import { adminKey, encryptionKey, tuningVariables } from "./variables";
import { welcome } from "./welcome";

export interface ServeOptions {
  host: string;
  port: number;
  data?: string;
  demo?: boolean;
  bind?: string[];
  inspectorPort?: number;
}

function stopSignal(): Promise<"signal"> {
  return new Promise((done) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
      // Miniflare's handlers would exit before the folder is unlocked.
      process.removeAllListeners(signal).on(signal, () => done("signal"));
    }
  });
}

export async function serve({
  host,
  port,
  data,
  demo,
  bind,
  inspectorPort,
}: ServeOptions): Promise<void> {
  const dataDir = resolve(data ?? (demo ? ".fasthook-demo" : ".fasthook"));
  const tuning = tuningVariables();
  const bindings = parseBindings(bind);
  checkBindings(bindings, readBaseConfig(packagePath(".")));
  makeDataDir(dataDir);
  const key = adminKey(dataDir);
  const variables = {
    ...tuning,
    FASTHOOK_API_KEY: key.value,
    FASTHOOK_ENCRYPTION_KEY: encryptionKey(dataDir).value,
  };

  const { url, exited, drain, stop } = await startRuntime({
    dataDir,
    host,
    port,
    variables,
    configure: (config) => withLocalBindings(config, bindings, dataDir),
    inspectorPort,
  });
  const stopping = stopSignal();
  let stopDemo: (() => Promise<void>) | undefined;
  try {
    if (demo)
      stopDemo = await (await import("../demo")).startDemo(new Client({ url, apiKey: key.value }));
    announceLocalInstance({ url, keyFile: key.file });
    console.log(welcome(url, dataDir, key));
    // A service manager signals workerd too, and its exit can be noticed before our own signal.
    const crashed = exited.then(() => new Promise((done) => setTimeout(done, 100)));
    if ((await Promise.race([stopping, crashed])) !== "signal")
      throw new Error("workerd stopped unexpectedly.");
    console.error("Finishing the sends in flight. Press Ctrl-C to stop at once.");
    const drained = drain().catch(({ message }) => console.error(`Could not finish: ${message}`));
    await Promise.race([drained, stopSignal(), exited]);
  } finally {
    await Promise.all([stopDemo?.(), stop()]);
    withdrawLocalInstance(url);
  }
}
