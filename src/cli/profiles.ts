import { rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { readIfPresent, writePrivateFile } from "./files";

export interface Profile {
  url: string;
  apiKey: string;
}

/** The `serve` that started last. It has no key file when its key came from the environment. */
export interface LocalInstance {
  url: string;
  keyFile?: string;
}

export const DEFAULT_PROFILE = "default";

export const configDir = (): string =>
  join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "fasthook-edge");
const profilesFile = (): string => join(configDir(), "profiles.json");
const localFile = (): string => join(configDir(), "local.json");

function readSaved<T>(path: string): T | undefined {
  const text = readIfPresent(path);
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    // The parser's message would quote the file, which holds keys.
    throw new Error(`${path} is not valid JSON. Repair or delete it.`);
  }
}

export const readProfiles = (): Map<string, Profile> =>
  new Map(Object.entries(readSaved<Record<string, Profile>>(profilesFile()) ?? {}));

function writeProfiles(profiles: Map<string, Profile>): void {
  writePrivateFile(profilesFile(), `${JSON.stringify(Object.fromEntries(profiles), null, 2)}\n`);
}

export function saveProfile(name: string, profile: Profile): void {
  writeProfiles(readProfiles().set(name, profile));
}

/** False if there was no such profile. */
export function deleteProfile(name: string): boolean {
  const profiles = readProfiles();
  if (!profiles.delete(name)) return false;
  writeProfiles(profiles);
  return true;
}

export const readLocalInstance = (): LocalInstance | undefined => readSaved(localFile());

export function announceLocalInstance(instance: LocalInstance): void {
  writePrivateFile(localFile(), JSON.stringify(instance));
}

export function withdrawLocalInstance(url: string): void {
  if (readLocalInstance()?.url === url) rmSync(localFile(), { force: true });
}
