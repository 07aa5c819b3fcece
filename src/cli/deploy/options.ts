import { checkVariables } from "../../model/variables";
import { type Binding, parseBindings } from "../bindings";
import { TENANT_VARIABLES } from "../instance-variables";

export const LOCATIONS = ["weur", "eeur", "apac", "oc", "wnam", "enam"];
export const TENANT_PLACEHOLDER = "{tenant}";

/** Leaves room for the longest prefix in Cloudflare's 63 characters. */
const MAX_TENANT_LENGTH = 40;
const TENANT = /^[a-z0-9]+(-[a-z0-9]+)*$/;
const HOST_NAME = /^(?=.{1,253}$)([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+[a-z][a-z0-9-]{1,62}$/;

export interface DeployOptions {
  dryRun?: boolean;
  domain?: string;
  location?: string;
  var?: string[];
  bind?: string[];
  unbind?: string[];
  wait: string;
}

/** What is to be deployed for one tenant. */
export interface Deployment {
  tenant: string;
  domain?: string;
  location?: string;
  variables: Record<string, string>;
  bindings: Binding[];
  unbind: string[];
  waitMs: number;
}

/** Nothing is folded or cut to fit, since two names would then share one database. */
function checkTenant(tenant: string): void {
  if (tenant.length <= MAX_TENANT_LENGTH && TENANT.test(tenant)) return;
  throw new Error(
    `${JSON.stringify(tenant)} is not a tenant name. Use up to ${MAX_TENANT_LENGTH} ` +
      "lower-case letters and digits, with single hyphens between them.",
  );
}

function domainOf(tenant: string, pattern: string): string {
  const domain = pattern.replaceAll(TENANT_PLACEHOLDER, tenant).toLowerCase();
  if (HOST_NAME.test(domain)) return domain;
  throw new Error(
    `--domain takes a host name such as hooks.example.com, not ${JSON.stringify(pattern)}.`,
  );
}

function parseVariable(text: string): [string, string] {
  const [, name, value] = /^([A-Z][A-Z0-9_]*)=(.+)$/.exec(text) ?? [];
  if (!name || !value) throw new Error("--var takes NAME=value, such as RETENTION_DAYS=90.");
  if (!TENANT_VARIABLES.includes(name))
    throw new Error(`--var sets ${TENANT_VARIABLES.join(", ")}, not ${name}.`);
  checkVariables({ [name]: value });
  return [name, value];
}

/** Checks the whole command line before anything is deployed. */
export function deploymentsOf(tenants: string[], options: DeployOptions): Deployment[] {
  tenants.forEach(checkTenant);
  const repeated = tenants.find((tenant, position) => tenants.indexOf(tenant) !== position);
  if (repeated) throw new Error(`The tenant ${repeated} is named twice.`);
  if (
    tenants.length > 1 &&
    options.domain !== undefined &&
    !options.domain.includes(TENANT_PLACEHOLDER)
  ) {
    throw new Error(
      `Tenants cannot share a domain. Write it as ${TENANT_PLACEHOLDER}.hooks.example.com.`,
    );
  }
  if (!/^\d{1,4}$/.test(options.wait))
    throw new Error("--wait takes a whole number of seconds, below 10,000.");
  const variables = Object.fromEntries((options.var ?? []).map(parseVariable));
  if (Object.keys(variables).length < new Set(options.var).size)
    throw new Error("--var gives one variable two values.");
  const { bind = [], unbind = [] } = options;
  const bindingsOf = (tenant: string): Binding[] =>
    parseBindings(bind.map((text) => text.replaceAll(TENANT_PLACEHOLDER, tenant)));
  const both = bindingsOf("tenant").find(({ name }) => unbind.includes(name));
  if (both) throw new Error(`Pass ${both.name} to --bind or to --unbind, not to both.`);
  return tenants.map((tenant) => ({
    tenant,
    domain: options.domain === undefined ? undefined : domainOf(tenant, options.domain),
    location: options.location,
    variables,
    bindings: bindingsOf(tenant),
    unbind,
    waitMs: Number(options.wait) * 1000,
  }));
}
