import type { Command } from "commander";
import { Client } from "../client";
import { readText } from "../input";
import { configDir, DEFAULT_PROFILE, deleteProfile, readProfiles, saveProfile } from "../profiles";
import { type GlobalOptions, instanceUrl, resolveTarget } from "../target";
import { warn } from "../terminal/output";
import { show } from "../terminal/show";
import { endpoint, group } from "./define";

async function askForKey(url: string): Promise<string> {
  if (!process.stdin.isTTY) return readText("-");
  return (await import("../terminal/prompt")).ask(`API key for ${url}: `, { hidden: true });
}

async function login(options: GlobalOptions): Promise<object> {
  const { FASTHOOK_URL, FASTHOOK_API_KEY } = process.env;
  const name = options.profile ?? DEFAULT_PROFILE;
  const saved = readProfiles().get(name)?.url;
  const given = options.url ?? ((options.profile && saved) || FASTHOOK_URL || saved);
  if (!given) throw new Error("Say which instance: fasthook login --url https://hooks.example.com");
  const url = instanceUrl(given);
  // With FASTHOOK_URL naming another instance, the variable holds that one's key.
  const inherited = (!FASTHOOK_URL || instanceUrl(FASTHOOK_URL) === url) && FASTHOOK_API_KEY;
  const apiKey = (options.apiKey ?? (inherited || (await askForKey(url)))).trim();
  if (!apiKey)
    throw new Error("No key was given. Type it at the prompt, pipe it in, or pass --api-key.");
  const { scopes } = await new Client({ url, apiKey }).GET("/auth/me");
  saveProfile(name, { url, apiKey });
  return { profile: name, url, scopes };
}

function logout({ profile = DEFAULT_PROFILE }: GlobalOptions): object {
  if (!deleteProfile(profile)) throw new Error(`There is no profile "${profile}".`);
  return { profile, deleted: true };
}

function showConfig(options: GlobalOptions): object {
  const profiles = [...readProfiles()].map(([name, { url }]) => ({ name, url }));
  let target: Partial<ReturnType<typeof resolveTarget>> = {};
  try {
    target = resolveTarget(options);
  } catch (error) {
    warn((error as Error).message);
  }
  const { url = null, urlSource = null, keySource = null } = target;
  return { url, url_from: urlSource, api_key_from: keySource, profiles, folder: configDir() };
}

export function registerAccount(program: Command): void {
  const local = (
    name: string,
    description: string,
    usage: string,
    work: (options: GlobalOptions) => object | Promise<object>,
  ): Command =>
    group(program, name, description, usage).action(async () =>
      show(program, await work(program.opts())),
    );
  local(
    "login",
    "Check a key and save it, with its URL, as a profile",
    "login --url https://hooks.example.com --profile prod",
    login,
  );
  local("logout", "Forget a profile", "logout --profile prod", logout);
  local(
    "config",
    "Show which instance commands talk to, and why",
    "config --profile prod",
    showConfig,
  );

  const path = "/project-secrets";
  const secrets = group(
    program,
    "project-secrets",
    "The secret that signs deliveries",
    "project-secrets get",
    "project-secrets rotate",
  );
  endpoint(secrets, "get", "Show it", { path });
  endpoint(secrets, "update", 'Set it, from {"signing_secret": "whsec_..."}', {
    method: "PUT",
    path,
    body: true,
  });
  endpoint(secrets, "rotate", "Replace it; both sign for 24 hours", {
    method: "POST",
    path: `${path}/rotate`,
    body: true,
  });
}
