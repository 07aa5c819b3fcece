import { resolve } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { deploymentsOf } from "../../../src/cli/deploy/options";
import { readBaseConfig, resourceNames, tenantConfig } from "../../../src/cli/deploy/tenant-config";

const root = resolve(import.meta.dirname, "../../..");
const base = readBaseConfig(root);

const namesOf = (config) =>
  Object.entries({ workers: [config.name], ...resourceNames(config) }).flatMap(([kind, names]) =>
    names.map((name) => `${kind} ${name}`),
  );

test("no tenant shares a name with another or with the single instance", async () => {
  // Tenants made of the words in wrangler.toml's own names are the likeliest to collide.
  const words = [...new Set(namesOf(base).flatMap((name) => name.split(" ")[1].split("-"))), "a"];
  const tenant = fc
    .array(fc.constantFrom(...words), { minLength: 1, maxLength: 3 })
    .map((parts) => parts.join("-"));
  const property = fc.property(fc.uniqueArray(tenant, { minLength: 2 }), (tenants) => {
    const all = deploymentsOf(tenants, { wait: "0" });
    const names = [base, ...all.map((one) => tenantConfig(base, root, one.tenant))].flatMap(
      namesOf,
    );
    expect(new Set(names).size).toBe(names.length);
  });
  await fc.assert(property, { seed: 1 });
});

test("the longest tenant name gives names that Cloudflare accepts", () => {
  const [{ tenant }] = deploymentsOf(["a".repeat(40)], { wait: "0" });
  for (const name of namesOf(tenantConfig(base, root, tenant)))
    expect(name).toMatch(/ [a-z0-9-]{3,63}$/);
});
