import type { Command } from "commander";
import { Client } from "./client";
import { readIfPresent } from "./files";
import { DEFAULT_PROFILE, readLocalInstance, readProfiles } from "./profiles";
import { warn } from "./terminal/output";

export interface GlobalOptions {
  url?: string;
  apiKey?: string;
  profile?: string;
  output?: "json" | "table";
}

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
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) {
    throw new Error(
      `"${text}" is not an instance's URL. Write one like https://hooks.example.com.`,
    );
  }
  const { origin, pathname } = new URL(text);
  return origin + pathname.replace(/(\/v1)?\/*$/, "");
}

function* layers({ url, apiKey, profile }: GlobalOptions): Generator<Layer> {
  const { FASTHOOK_URL, FASTHOOK_API_KEY } = process.env;
  yield { url, apiKey, urlSource: "--url", keySource: "--api-key" };
  yield {
    url: FASTHOOK_URL,
    apiKey: FASTHOOK_API_KEY,
    urlSource: "FASTHOOK_URL",
    keySource: "FASTHOOK_API_KEY",
  };

  const name = profile ?? DEFAULT_PROFILE;
  const source = `the profile "${name}"`;
  yield { ...readProfiles().get(name), urlSource: source, keySource: source, stored: true };

  const local = readLocalInstance();
  const localKey = local?.keyFile && readIfPresent(local.keyFile)?.trim();
  yield { url: local?.url, apiKey: localKey, urlSource: LOCAL, keySource: LOCAL, stored: true };
}

const LOCAL = "the local instance";

function checkProfile({ url, profile }: GlobalOptions): void {
  if (profile === undefined) return;
  const saved = readProfiles().get(profile);
  if (!saved)
    throw new Error(
      `There is no profile "${profile}". Save it with \`fasthook login --profile ${profile}\`.`,
    );
  const { FASTHOOK_URL } = process.env;
  if (!url && FASTHOOK_URL && instanceUrl(FASTHOOK_URL) !== instanceUrl(saved.url)) {
    warn(
      `FASTHOOK_URL overrides the profile "${profile}": talking to ${instanceUrl(FASTHOOK_URL)}.`,
    );
  }
}

export function resolveTarget(options: GlobalOptions): Target {
  // An unset shell variable must not send a command to some other instance.
  if (options.url === "" || options.apiKey === "")
    throw new Error("--url and --api-key must not be empty.");
  checkProfile(options);
  const all = [...layers(options)];
  const withUrl = all.find((layer) => layer.url);
  if (!withUrl?.url) {
    throw new Error(
      "No instance to talk to. Start one with `fasthook serve`, or run `fasthook login --url <url>`.",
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

/** The client for a running command, from its flags, the environment, its profile or the local instance. */
export function clientFor(command: Command): Client {
  const { url, apiKey, keySource } = resolveTarget(command.optsWithGlobals());
  if (!apiKey)
    throw new Error(
      `No API key for ${url}. Pass --api-key, set FASTHOOK_API_KEY or run \`fasthook login\`.`,
    );
  return new Client({ url, apiKey, keySource });
}
