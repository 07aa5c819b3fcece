import { bindingText } from "../bindings";
import type { Deployment } from "./options";
import { SECRET_NAMES, secretsFile } from "./secrets";
import { type Config, resourceNames } from "./tenant-config";

/** What a deploy would do, without asking Cloudflare what exists. */
export function planOf(
  { tenant, domain, location, variables, bindings, unbind }: Deployment,
  config: Config,
  version: string,
): string[] {
  const { databases, buckets, queues } = resourceNames(config);
  const place = location ? ` in ${location}` : "";
  return [
    ...databases.map((name) => `create database ${name}${place}, unless it exists`),
    ...buckets.map((name) => `create bucket ${name}${place}, unless it exists`),
    ...queues.map((name) => `create queue ${name}, unless it exists`),
    "apply the migrations that the database lacks",
    `give the Worker ${SECRET_NAMES.join(" and ")}, unless it has them, ` +
      `keeping a copy in ${secretsFile(tenant)}`,
    ...Object.entries(variables).map(([name, value]) => `set ${name} to ${value}`),
    ...bindings.map((binding) => `bind ${bindingText(binding)}`),
    ...unbind.map((name) => `remove the binding ${name}`),
    `deploy version ${version} as the Worker ${config.name}, ` +
      `on workers.dev${domain ? ` and ${domain}` : ""}`,
    `check /health, save the profile ${tenant} and send test webhooks`,
  ];
}
