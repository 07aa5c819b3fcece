import type { Command } from "commander";
import { Client } from "./client";
import { readIfPresent } from "./files";
import type { GlobalOptions } from "./global-options";
import { DEFAULT_PROFILE, readLocalInstance, readProfiles } from "./profiles";

export type { GlobalOptions };

/** Which instance a command talks to, and where each half of that came from. */
export interface Target {
  url: string;
  urlSource: string;
  apiKey?: string;
  keySource?: string;
}

interface Layer {
  url?: string;
  apiKey?: string;
  urlSource: string;
  keySource: string;
  /** A stored key belongs to its own URL, and is sent nowhere else. */
  stored?: boolean;
}

export function instanceUrl(text: string): string {
  const url = /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  const advice = "Write one like https://hooks.example.com.";
  // The text is not quoted here, since these parts may hold a key.
  if (url && (url.username || url.password || url.search || url.hash))
    throw new Error(`An instance's URL has no user, password, ? or #. ${advice}`);
  if (!url) throw new Error(`"${text}" is not an instance's URL. ${advice}`);
  return url.origin + url.pathname.replace(/(\/v1)?\/*$/, "");
}

function profileLayer(name: string): Layer {
  const source = `the profile "${name}"`;
  return { ...readProfiles().get(name), urlSource: source, keySource: source, stored: true };
}

/** In order of precedence: whatever is on the command line comes before the environment. */
function* layers({ url, apiKey, profile }: GlobalOptions): Generator<Layer> {
  yield { url, apiKey, urlSource: "--url", keySource: "--api-key" };
  if (profile !== undefined) yield profileLayer(profile);
  yield {
    url: process.env.FASTHOOK_URL,
    apiKey: process.env.FASTHOOK_API_KEY,
    urlSource: "FASTHOOK_URL",
    keySource: "FASTHOOK_API_KEY",
  };
  if (profile === undefined) yield profileLayer(DEFAULT_PROFILE);

  const local = readLocalInstance();
  const localKey = local?.keyFile && readIfPresent(local.keyFile)?.trim();
  yield { url: local?.url, apiKey: localKey, urlSource: LOCAL, keySource: LOCAL, stored: true };
}

const LOCAL = "the local instance";

function checkProfile({ url, profile }: GlobalOptions): void {
  if (profile === undefined) return;
  const saved = readProfiles().get(profile);
  if (!saved) {
    const advice = `Save it with \`fasthook login --profile ${profile}\`.`;
    throw new Error(`There is no profile "${profile}". ${advice}`);
  }
  if (url !== undefined && instanceUrl(url) !== instanceUrl(saved.url))
    throw new Error(`The profile "${profile}" is for ${saved.url}. Pass --url or --profile.`);
}

export function resolveTarget(options: GlobalOptions): Target {
  checkProfile(options);
  const all = [...layers(options)];
  const withUrl = all.find((layer) => layer.url);
  if (!withUrl?.url) {
    throw new Error(
      "No instance to talk to. Start one with `fasthook serve`, " +
        "or run `fasthook login --url <url>`.",
    );
  }
  const url = instanceUrl(withUrl.url);
  const withKey = all.find(
    (layer) => layer.apiKey && (!layer.stored || instanceUrl(layer.url ?? "") === url),
  );
  return {
    url,
    urlSource: withUrl.urlSource,
    apiKey: withKey?.apiKey?.trim(),
    keySource: withKey?.keySource,
  };
}

/**
 * The client for a running command, from its flags, the environment, its profile or the local
 * instance.
 */
export function clientFor(command: Command): Client {
  const { url, apiKey, keySource } = resolveTarget(command.optsWithGlobals());
  if (!apiKey)
    throw new Error(
      `No API key for ${url}. Pass --api-key, set FASTHOOK_API_KEY or run \`fasthook login\`.`,
    );
  return new Client({ url, apiKey, keySource });
}
