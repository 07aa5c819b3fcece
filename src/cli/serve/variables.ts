import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { textVariable, VARIABLE_NAMES } from "../../model/variables";
import { errorCode, readIfPresent } from "../files";
import { SECRET_GENERATORS, type SecretName } from "../instance-variables";

const ADMIN_KEY_FILE = "admin-key";
export const ENCRYPTION_KEY_FILE = "encryption-key";

export interface Key {
  value: string;
  /** Absent when the key came from the environment. */
  file?: string;
}

function keptKey(variable: SecretName, file: string): Key {
  const given = process.env[variable];
  if (variable === "FASTHOOK_API_KEY" && given && /[^ -~]|^ | $/.test(given))
    throw new Error(`${variable} is sent in a header: use printable ASCII, without spaces around.`);
  if (given) return { value: given };
  try {
    writeFileSync(file, `${SECRET_GENERATORS[variable]()}\n`, {
      flag: "wx",
      mode: 0o600,
      flush: true,
    });
  } catch (error) {
    if (errorCode(error) !== "EEXIST") throw error;
  }
  const value = readIfPresent(file)?.trim();
  if (!value)
    throw new Error(
      `${file} is empty. Put the key back, or delete the file to have a new key made.`,
    );
  return { value, file: resolve(file) };
}

export const adminKey = (dataDir: string): Key =>
  keptKey("FASTHOOK_API_KEY", join(dataDir, ADMIN_KEY_FILE));
export const encryptionKey = (dataDir: string): Key =>
  keptKey("FASTHOOK_ENCRYPTION_KEY", join(dataDir, ENCRYPTION_KEY_FILE));

export function tuningVariables(): Record<string, string> {
  // Outside Cloudflare, a Worker is not held to six open connections, or to public hosts.
  const variables: Record<string, string> = {
    COURIER_LANES: "256",
    ALLOW_PRIVATE_DESTINATIONS: "1",
    SINGLE_ISOLATE: "1",
  };
  for (const name of VARIABLE_NAMES) {
    const value = textVariable(process.env, name);
    if (value) variables[name] = value;
  }
  return variables;
}
