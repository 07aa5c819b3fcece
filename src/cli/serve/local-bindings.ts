// What `--bind` means on this machine. A bucket is a local one in the data folder. A Worker is the
// `wrangler dev` session of that name. A local queue reaches no other process, so its messages are
// written to a file.
import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { getRegistryPath } from "@cloudflare/workers-utils";
import { type Request, Response, type V4WorkerOptions } from "miniflare";
import { type Binding, bindingTypes, ofType } from "../bindings";
import type { RuntimeConfig } from "./runtime";

const WRITE_MESSAGES = `export default {
  async queue({ queue, messages }, env) {
    const body = messages.map(({ body }) => body + "\\n").join("");
    const { ok } = await env.FILES.fetch("http://files/" + queue, { method: "POST", body });
    if (!ok) throw new Error("The messages of " + queue + " could not be written.");
  },
};`;

function queueWriter(
  queues: string[],
  folder: string,
  compatibilityDate?: string,
): V4WorkerOptions {
  async function append(request: Request): Promise<Response> {
    const file = join(folder, `${new URL(request.url).pathname}.jsonl`);
    mkdirSync(folder, { recursive: true });
    appendFileSync(file, await request.text());
    return new Response();
  }
  return {
    name: "queue-writer",
    compatibilityDate,
    modules: true,
    script: WRITE_MESSAGES,
    serviceBindings: { FILES: append },
    queueConsumers: Object.fromEntries(queues.map((queue) => [queue, { maxBatchTimeout: 0 }])),
  };
}

export function withLocalBindings(
  config: RuntimeConfig,
  bindings: Binding[],
  dataDir: string,
): RuntimeConfig {
  const [gateway, ...others] = config.workers as [V4WorkerOptions, ...V4WorkerOptions[]];
  if (bindings.length === 0) return config;
  const targets = (type: Binding["type"]): Record<string, string> =>
    Object.fromEntries(ofType(bindings, type).map(({ name, target }) => [name, target]));
  const queues = Object.values(targets("queue"));
  const producers = ofType(bindings, "queue").map(({ name, target }) => [
    name,
    { queueName: target },
  ]);
  const bound = {
    ...gateway,
    bindings: { ...gateway.bindings, ...bindingTypes(bindings) },
    queueProducers: { ...(gateway.queueProducers as object), ...Object.fromEntries(producers) },
    r2Buckets: { ...(gateway.r2Buckets as object), ...targets("r2") },
    serviceBindings: { ...gateway.serviceBindings, ...targets("service") },
  };
  const writer = queueWriter(queues, join(dataDir, "queues"), gateway.compatibilityDate);
  const hasServices = ofType(bindings, "service").length > 0;
  return {
    ...config,
    ...(hasServices && { unsafeDevRegistryPath: getRegistryPath() }),
    workers: [bound, ...others, ...(queues.length > 0 ? [writer] : [])],
  };
}
