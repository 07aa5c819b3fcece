// An upload replaces all of a Worker's bindings, so those that `--bind` added earlier are read
// from the live version and given again. That works from any machine.
import { BINDINGS_VARIABLE, type Binding, bindingTypes, ofType } from "../bindings";
import type { Deployment } from "./options";
import type { Config } from "./tenant-config";
import { orMissing, type Wrangler } from "./wrangler";

const NO_SUCH_WORKER = 10007;

/** The field of Cloudflare's binding that names its target. */
const TARGET_FIELDS = { queue: "queue_name", r2: "bucket_name", service: "service" };

async function liveBindings(wrangler: Wrangler): Promise<Binding[]> {
  const live = await orMissing(
    wrangler.json<{ versions: { version_id: string }[] }>("deployments", "status", "--json"),
    ({ code, message }) => code === NO_SUCH_WORKER || message?.endsWith("has no deployments."),
  );
  const version = live?.versions[0]?.version_id;
  if (!version) return [];
  type Version = { resources: { bindings: Record<string, string>[] } };
  const { resources } = await wrangler.json<Version>("versions", "view", version, "--json");
  const byName = new Map(resources.bindings.map((binding) => [binding.name, binding]));
  const types: Record<string, Binding["type"]> = JSON.parse(
    byName.get(BINDINGS_VARIABLE)?.text ?? "{}",
  );
  return Object.entries(types).flatMap(([name, type]) => {
    const target = byName.get(name)?.[TARGET_FIELDS[type]];
    return target ? [{ type, name, target }] : [];
  });
}

/** What the Worker is to have: the live ones, with this command's `--bind` and `--unbind`. */
export async function wantedBindings(
  wrangler: Wrangler,
  deployment: Deployment,
): Promise<Binding[]> {
  const replaced = [...deployment.unbind, ...deployment.bindings.map(({ name }) => name)];
  const live = await liveBindings(wrangler);
  const unknown = deployment.unbind.find((name) => !live.some((binding) => binding.name === name));
  if (unknown) throw new Error(`The Worker has no added binding ${unknown}. Leave out --unbind.`);
  return [...live.filter(({ name }) => !replaced.includes(name)), ...deployment.bindings];
}

export function withBindings(config: Config, bindings: Binding[]): Config {
  const entries = <Entry>(type: Binding["type"], entry: (binding: Binding) => Entry): Entry[] =>
    ofType(bindings, type).map(entry);
  return {
    ...config,
    vars: { ...config.vars, ...bindingTypes(bindings) },
    r2_buckets: [
      ...(config.r2_buckets ?? []),
      ...entries("r2", ({ name, target }) => ({ binding: name, bucket_name: target })),
    ],
    services: [
      ...(config.services ?? []),
      ...entries("service", ({ name, target }) => ({ binding: name, service: target })),
    ],
    queues: {
      ...config.queues,
      producers: [
        ...(config.queues?.producers ?? []),
        ...entries("queue", ({ name, target }) => ({ binding: name, queue: target })),
      ],
    },
  };
}
