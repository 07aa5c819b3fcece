// The queues, buckets and Workers that `--bind` lets destinations name, for `serve` and `deploy`.
import type { Unstable_RawConfig } from "wrangler";
import { VARIABLE_NAMES } from "../model/variables";
import { SECRET_GENERATORS } from "./instance-variables";

/** Tells the Worker each added binding's type, as JSON. A destination can name no others. */
export const BINDINGS_VARIABLE = "DESTINATION_BINDINGS";

export interface Binding {
  type: "queue" | "r2" | "service";
  name: string;
  /** The name of the queue, bucket or Worker. */
  target: string;
}

const BINDING = /^(queue|r2|service):([A-Za-z_]\w{0,62})=([A-Za-z0-9][\w-]{0,62})$/;

function parseBinding(text: string): Binding {
  const [, type, name, target] = BINDING.exec(text) ?? [];
  if (name && target) return { type: type as Binding["type"], name, target };
  const forms = "queue:NAME=my-queue, r2:NAME=my-bucket or service:NAME=my-worker";
  throw new Error(`--bind takes ${forms}, not ${JSON.stringify(text)}.`);
}

export function parseBindings(texts: string[] = []): Binding[] {
  const bindings = new Map<string, Binding>();
  for (const binding of texts.map(parseBinding)) {
    if (bindings.has(binding.name)) throw new Error(`--bind names ${binding.name} twice.`);
    bindings.set(binding.name, binding);
  }
  return [...bindings.values()];
}

/** A binding may neither hide one of the gateway's own, nor lead to what that one holds. */
export function checkBindings(bindings: Binding[], config: Unstable_RawConfig): void {
  const { d1_databases = [], r2_buckets = [], queues, durable_objects, assets, vars } = config;
  const producers = queues?.producers ?? [];
  const ownNames = new Set([
    ...[...d1_databases, ...r2_buckets, ...producers, assets].map((own) => own?.binding),
    ...(durable_objects?.bindings ?? []).map(({ name }) => name),
    ...Object.keys({ ...vars, ...SECRET_GENERATORS }),
    ...VARIABLE_NAMES,
    BINDINGS_VARIABLE,
    "DATABASE_REGION",
  ]);
  const ownTargets = {
    queue: producers.map(({ queue }) => queue),
    r2: r2_buckets.map(({ bucket_name }) => bucket_name),
    service: [config.name],
  };
  for (const { type, name, target } of bindings) {
    if (ownNames.has(name)) throw new Error(`--bind: the gateway itself uses the name ${name}.`);
    if (ownTargets[type].includes(target))
      throw new Error(`--bind: ${target} is the gateway's own. Name another.`);
  }
}

export const ofType = (bindings: Binding[], type: Binding["type"]): Binding[] =>
  bindings.filter((binding) => binding.type === type);

export const bindingTypes = (bindings: Binding[]): Record<string, string> => ({
  [BINDINGS_VARIABLE]: JSON.stringify(
    Object.fromEntries(bindings.map(({ name, type }) => [name, type])),
  ),
});

export const bindingText = ({ type, name, target }: Binding): string => `${type}:${name}=${target}`;
