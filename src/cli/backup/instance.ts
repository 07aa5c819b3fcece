import type { Command } from "commander";
import { Client } from "../client";
import { readProfiles } from "../profiles";
import { clientFor, type GlobalOptions } from "../target";
import type { OpenInstance, Purpose } from "./open-instance";

/** Unlike with --profile, no variable in the environment can point this at another instance. */
function tenantInstance(tenant: string): OpenInstance {
  const profile = readProfiles().get(tenant);
  if (!profile) {
    const advice =
      `Run \`fasthook deploy ${tenant}\` or \`fasthook login --profile ${tenant}\`, ` +
      "or name a folder with --data.";
    throw new Error(`There is no profile "${tenant}". ${advice}`);
  }
  return {
    client: new Client({ ...profile, keySource: `the profile "${tenant}"` }),
    keyAdvice:
      "Set it with `npx wrangler secret put FASTHOOK_ENCRYPTION_KEY " +
      `--name fasthook-${tenant}\`, and in your own copy.`,
  };
}

export async function withInstance(
  command: Command,
  tenant: string | undefined,
  purpose: Purpose,
  use: (instance: OpenInstance) => Promise<void>,
): Promise<void> {
  const { data, url, profile } = command.optsWithGlobals<GlobalOptions & { data?: string }>();
  if ([tenant, data, url ?? profile].filter((name) => name !== undefined).length > 1) {
    throw new Error("Name one instance: a tenant, or --data, or --url or --profile.");
  }
  if (tenant !== undefined) return use(tenantInstance(tenant));
  if (data === undefined) return use({ client: clientFor(command) });
  if (data === "") throw new Error("--data must not be empty.");
  const { withDataFolder } = await import("./data-folder");
  return withDataFolder(data, purpose, use);
}
