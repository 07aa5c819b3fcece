import { existsSync, readFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bindingText, checkBindings } from "../bindings";
import { packagePath } from "../package-files";
import { type Profile, readProfiles, saveProfile } from "../profiles";
import { checkUp } from "./checkup";
import { acceptsKey, awaitHealth } from "./health";
import { wantedBindings, withBindings } from "./kept-bindings";
import type { Deployment } from "./options";
import { planOf } from "./plan";
import { databaseRegion, ensureResources, requireTargets } from "./resources";
import { readSecrets, type Secrets, secretsFile, secretsToUpload } from "./secrets";
import { type Config, readBaseConfig, resourceNames, tenantConfig } from "./tenant-config";
import { Wrangler } from "./wrangler";

interface Run {
  deployment: Deployment;
  config: Config;
  version: string;
  wrangler: Wrangler;
  say: (text: string) => void;
}

const variableFlags = ({ variables }: Deployment): string[] =>
  Object.entries(variables).map(([name, value]) => `--var=${name}:${value}`);

async function preview({ deployment, config, version, wrangler, say }: Run): Promise<void> {
  for (const step of planOf(deployment, config, version)) say(`would ${step}`);
  await wrangler.configure(withBindings(config, deployment.bindings));
  const { stdout } = await wrangler.run(["deploy", "--dry-run", ...variableFlags(deployment)]);
  say(`checked the upload, and changed nothing. ${/^Total Upload.*/m.exec(stdout)?.[0] ?? ""}`);
}

/** Returns the address at which the Worker should answer. */
async function upload({ deployment, wrangler }: Run, secrets: Secrets): Promise<string> {
  const { domain } = deployment;
  const args = ["deploy", ...variableFlags(deployment)];
  if (Object.keys(secrets).length > 0)
    args.push("--secrets-file", await wrangler.write("secrets.json", secrets));
  // Only on a terminal does wrangler ask before it takes a domain from another Worker or a DNS
  // record.
  const { entries } = await wrangler.run(args, domain !== undefined && process.stdout.isTTY);
  const targets = entries.find((entry) => entry.type === "deploy")?.targets ?? [];
  const target = targets.find((text) =>
    text.startsWith(domain ? `${domain} (custom domain` : "https://"),
  );
  if (!target)
    throw new Error(`wrangler did not publish the Worker on ${domain ?? "workers.dev"}.`);
  return domain ? `https://${domain}` : target;
}

/** Returns the profile, unless this machine has no key that the Worker accepts. */
async function keepProfile({ deployment, say }: Run, url: string): Promise<Profile | undefined> {
  const { tenant, domain } = deployment;
  const file = secretsFile(tenant);
  const profile = readProfiles().get(tenant);
  // After a key was changed and `login` run, the profile is right and the file is not.
  if (profile && !domain && (await acceptsKey(url, profile.apiKey))) {
    say(`keeping the profile ${tenant}`);
    return { ...profile, url };
  }
  const keys = [readSecrets(file).FASTHOOK_API_KEY, profile?.apiKey];
  for (const apiKey of keys) {
    if (!apiKey || !(await acceptsKey(url, apiKey))) continue;
    saveProfile(tenant, { url, apiKey });
    say(`saved the profile. Try: fasthook --profile ${tenant} sources list`);
    return { url, apiKey };
  }
  if (keys[0])
    say(`the Worker refuses the admin key in ${file}, so the secrets there may not be its own`);
  const advice = `Run: fasthook login --profile ${tenant} --url ${url}`;
  say(`this machine lacks the admin key, so no profile or test webhooks. ${advice}`);
}

/** Every step looks before it acts, so a second run finishes what a first one left. */
async function deploy(run: Run): Promise<void> {
  const { deployment, config, version, wrangler, say } = run;
  await requireTargets(wrangler, deployment.bindings);
  const placed = await ensureResources(wrangler, config, deployment.location, say);
  await wrangler.configure(placed);
  for (const name of resourceNames(config).databases) {
    await wrangler.run(["d1", "migrations", "apply", name, "--remote"]);
    say(`migrated ${name}`);
  }
  const file = secretsFile(deployment.tenant);
  const secrets = await secretsToUpload(wrangler, `${config.name}`, file);
  const names = Object.keys(secrets).join(" and ");
  say(
    names
      ? `${names}: saved in ${file}. Keep a copy: no backup holds it`
      : "keeping the Worker's secrets",
  );
  const region = (await databaseRegion(wrangler)) ?? deployment.location;
  if (deployment.location && region !== deployment.location)
    say(`the database is in ${region}, not ${deployment.location}, and cannot be moved`);
  const bindings = await wantedBindings(wrangler, deployment);
  for (const binding of bindings) say(`binding ${bindingText(binding)}`);
  const vars = { ...placed.vars, ...(region && { DATABASE_REGION: region }) };
  await wrangler.configure(withBindings({ ...placed, vars }, bindings));
  const url = await upload(run, secrets);
  say(`uploaded; waiting for ${url}/health`);
  await awaitHealth(url, version, deployment.waitMs);
  say(`version ${version} is live at ${url}`);
  const profile = await keepProfile(run, url);
  if (profile) await checkUp(profile, say);
}

export async function deployAll(deployments: Deployment[], dryRun: boolean): Promise<void> {
  const root = packagePath(".");
  const base = readBaseConfig(root);
  const { version } = JSON.parse(readFileSync(packagePath("package.json"), "utf8"));
  for (const built of [base.main, base.assets?.directory].map((path) => packagePath(`${path}`)))
    if (!existsSync(built)) throw new Error(`${built} is missing. Run: npm run build`);
  for (const { tenant, bindings } of deployments)
    checkBindings(bindings, tenantConfig(base, root, tenant));

  for (const [position, deployment] of deployments.entries()) {
    const folder = await mkdtemp(join(tmpdir(), "fasthook-deploy-"));
    try {
      const config = tenantConfig(base, root, deployment.tenant, deployment.domain);
      const wrangler = new Wrangler(folder);
      await wrangler.configure(config);
      const say = (text: string): void => console.log(`${deployment.tenant}: ${text}`);
      await (dryRun ? preview : deploy)({ deployment, config, version, wrangler, say });
    } catch (error) {
      const untouched = deployments.slice(position + 1).map(({ tenant }) => tenant);
      const rest = untouched.length > 0 ? ` Not started: ${untouched.join(", ")}.` : "";
      const advice = `Stopped at ${deployment.tenant}.${rest} Run the command again to finish.`;
      throw new Error(`${(error as Error).message}\n${advice}`);
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }
}
