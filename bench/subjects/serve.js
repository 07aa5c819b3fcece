import { projectPath, workerdMegabytes } from "../support/machine.js";
import { Client, KEYS } from "./client.js";

export const CLI = projectPath("bin/fasthook.js");

/** Nothing of the user's reaches the command: no variable that tunes it, and no saved profile. */
export const cliEnvironment = (scope) => ({
  PATH: process.env.PATH,
  XDG_CONFIG_HOME: scope.folder(),
  WRANGLER_SEND_METRICS: "false",
  ...KEYS,
});

/** The gateway as `fasthook serve` runs it. */
export async function startServe(scope, { dataDir = scope.folder(), inspectorPort } = {}) {
  const args = [CLI, "serve", "--port", "0", "--data", dataDir];
  if (inspectorPort) args.push("--inspector-port", `${inspectorPort}`);
  const options = {
    env: cliEnvironment(scope),
    ready: /listening on (http\S+)\s/,
    showsErrors: true,
  };
  const { pid, match } = await scope.launch(process.execPath, args, options);
  return new Client("gateway", match[1], { megabytes: () => workerdMegabytes(pid) });
}
