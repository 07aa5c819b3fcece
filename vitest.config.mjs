import { cloudflareTest } from "@cloudflare/vitest-pool-workers";
import { defineConfig } from "vitest/config";

process.env.WRANGLER_SEND_METRICS = "false";

const runtime = {
  compatibilityDate: "2026-04-26",
  compatibilityFlags: ["nodejs_compat"],
  modulesRules: [{ type: "CompiledWasm", include: ["**/*.wasm"] }],
};

export default defineConfig({
  test: {
    testTimeout: 60_000,
    hookTimeout: 60_000,
    projects: [
      {
        extends: true,
        plugins: [cloudflareTest({ miniflare: runtime })],
        test: { name: "unit", include: ["test/unit/**/*.test.js"] },
      },
      { extends: true, test: { name: "node", include: ["test/node/**/*.test.js"] } },
    ],
  },
});
