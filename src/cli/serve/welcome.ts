import { DEFAULT_PROFILE, readProfiles } from "../profiles";
import type { Key } from "./variables";

export function welcome(url: string, dataDir: string, key: Key): string {
  // npm sets this for `npm start`, where the command is not on the PATH.
  const command = process.env.npm_command ? "npx fasthook" : "fasthook";
  // A saved profile or FASTHOOK_URL would send these commands to another instance.
  const elsewhere = process.env.FASTHOOK_URL || readProfiles().has(DEFAULT_PROFILE);
  const fasthook = elsewhere ? `${command} --url ${url}` : command;
  return `FastHook Edge is listening on ${url}

  Dashboard  ${url}/ui${key.file ? `#key=${key.value}` : ""}
  Admin key  ${key.file ? `in ${key.file}` : "from FASTHOOK_API_KEY"}
  Data       ${dataDir}

Send a first webhook from another terminal:

  ${fasthook} sources create --name shop
  ${fasthook} destinations create --name app --type MOCK_API
  ${fasthook} connections create --source shop --destination app
  ${fasthook} send shop --json '{"type":"order.paid"}'
  ${fasthook} events list

Ctrl-C stops the gateway.`;
}
