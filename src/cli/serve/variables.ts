import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { errorCode, readIfPresent } from "../files";

export const ADMIN_KEY_FILE = "admin-key";
export const ENCRYPTION_KEY_FILE = "encryption-key";

/** The tunable variables of src/env.ts. */
const NUMERIC = [
  "COURIER_LANES",
  "RETENTION_DAYS",
  "MAX_DEDUP_WINDOW_MS",
  "D1_SIZE_LIMIT_BYTES",
  "REJECTED_BYTES_PER_DAY",
];

export interface Key {
  value: string;
  /** Absent when the key came from the environment. */
  file?: string;
}

function keptKey(variable: string, file: string, prefix = ""): Key {
  const given = process.env[variable];
  if (given) return { value: given };
  try {
    writeFileSync(file, `${prefix}${randomBytes(32).toString("hex")}\n`, { flag: "wx", mode: 0o600, flush: true });
  } catch (error) {
    if (errorCode(error) !== "EEXIST") throw error;
  }
  const value = readIfPresent(file)?.trim();
  if (!value) throw new Error(`${file} is empty. Put the key back, or delete the file to have a new key made.`);
  return { value, file: resolve(file) };
}

export const adminKey = (dataDir: string): Key => keptKey("FASTHOOK_API_KEY", join(dataDir, ADMIN_KEY_FILE), "fhp_");
export const encryptionKey = (dataDir: string): Key =>
  keptKey("FASTHOOK_ENCRYPTION_KEY", join(dataDir, ENCRYPTION_KEY_FILE));

export function tuningVariables(): Record<string, string> {
  // Outside Cloudflare, a Worker is not held to six open connections.
  const variables: Record<string, string> = { COURIER_LANES: "256" };
  for (const name of NUMERIC) {
    const value = process.env[name];
    if (!value) continue;
    if (!(Number(value) > 0)) throw new Error(`${name} must be a positive number, not "${value}".`);
    variables[name] = value;
  }
  return variables;
}
