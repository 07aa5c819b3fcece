import { unstable_readConfig as readConfig } from "wrangler";
import { LOOPBACK, projectPath } from "../support/machine.js";

export const wranglerConfig = () => readConfig({ config: projectPath("wrangler.toml") });

/** Miniflare's options for a Worker of the benchmark's own that is to run as the gateway does. */
export function runtimeSettings() {
  const { compatibility_date: compatibilityDate, compatibility_flags: compatibilityFlags } =
    wranglerConfig();
  return { cf: false, host: LOOPBACK, port: 0, compatibilityDate, compatibilityFlags };
}
