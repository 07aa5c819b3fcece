import { readFileSync } from "node:fs";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { LOOPBACK, projectPath } from "../support/machine.js";
import { runtimeSettings } from "./wrangler-config.js";

/**
 * The ceiling: a Worker that forwards and stores nothing, on the runtime and socket options of
 * `serve`.
 */
export async function startRelay(scope) {
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({
      ...runtimeSettings(),
      modules: true,
      script: readFileSync(projectPath("bench/subjects/relay-worker.js"), "utf8"),
      unsafeDirectSockets: [{ host: LOOPBACK, port: 0 }],
      stripCfConnectingIp: false,
    }),
  );
  scope.onEnd(() => miniflare.dispose());
  const { origin } = await miniflare.unsafeGetDirectURL();
  const route = async ({ urls }) => {
    const response = await fetch(origin, { method: "PUT", body: JSON.stringify(urls) });
    return { url: origin + (await response.text()) };
  };
  return { name: "relay", route };
}
