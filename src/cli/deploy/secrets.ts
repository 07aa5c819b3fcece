import { join } from "node:path";
import { parseEnv } from "node:util";
import { readIfPresent, writePrivateFile } from "../files";
import { SECRET_GENERATORS, type SecretName } from "../instance-variables";
import { configDir } from "../profiles";
import { orMissing, type Wrangler } from "./wrangler";

export type Secrets = Partial<Record<SecretName, string>>;
export const SECRET_NAMES = Object.keys(SECRET_GENERATORS) as SecretName[];

const HOLDS_SEALED_VALUES = `SELECT EXISTS (SELECT 1 FROM state WHERE key = 'signing_secrets')
  OR EXISTS (SELECT 1 FROM sources WHERE auth IS NOT NULL)
  OR EXISTS (SELECT 1 FROM destinations WHERE auth IS NOT NULL)
  OR EXISTS (SELECT 1 FROM transformations WHERE env IS NOT NULL) AS sealed`;

export const secretsFile = (tenant: string): string =>
  join(configDir(), "tenants", `${tenant}.env`);

const readText = (file: string): string => readIfPresent(file)?.trim() ?? "";

export const readSecrets = (file: string): Secrets => parseEnv(readText(file));

function addSecrets(file: string, names: SecretName[]): void {
  const lines = [readText(file), ...names.map((name) => `${name}=${SECRET_GENERATORS[name]()}`)];
  writePrivateFile(file, `${lines.filter(Boolean).join("\n")}\n`);
}

async function missingFromWorker(wrangler: Wrangler, worker: string): Promise<SecretName[]> {
  const listing = wrangler.json<{ name: string }[]>("secret", "list", "--format", "json");
  const present = await orMissing(listing, ({ message }) =>
    message?.startsWith(`Worker "${worker}" not found`),
  );
  return SECRET_NAMES.filter((name) => !present?.some((secret) => secret.name === name));
}

async function holdsSealedValues(wrangler: Wrangler): Promise<boolean> {
  const query = ["d1", "execute", "DB", "--remote", "--json", "--command", HOLDS_SEALED_VALUES];
  const [answer] = await wrangler.json<{ results: { sealed: number }[] }[]>(...query);
  return answer?.results[0]?.sealed !== 0;
}

/**
 * The secrets that the Worker lacks. They are in `file` by then, so Cloudflare never holds the only
 * copy.
 */
export async function secretsToUpload(
  wrangler: Wrangler,
  worker: string,
  file: string,
): Promise<Secrets> {
  const missing = await missingFromWorker(wrangler, worker);
  const saved = readSecrets(file);
  const unmade = missing.filter((name) => !saved[name]);
  if (unmade.includes("FASTHOOK_ENCRYPTION_KEY") && (await holdsSealedValues(wrangler))) {
    throw new Error(
      "The database holds encrypted secrets, but neither the Worker nor this machine " +
        `has their key. Put the line FASTHOOK_ENCRYPTION_KEY=<that key> in ${file}.`,
    );
  }
  if (unmade.length > 0) addSecrets(file, unmade);
  const secrets = readSecrets(file);
  return Object.fromEntries(missing.map((name) => [name, secrets[name]]));
}
