import { availableParallelism } from "node:os";
import { cloudflareTest, readD1Migrations } from "@cloudflare/vitest-plugin";
import { defineConfig } from "vitest/config";

process.env.WRANGLER_SEND_METRICS = "false";
process.env.CLOUDFLARE_CF_FETCH_ENABLED = "false";

const modulesRules = [{ type: "CompiledWasm", include: ["**/*.wasm"] }];
const runtime = {
  compatibilityDate: "2026-12-08",
  compatibilityFlags: ["nodejs_compat"],
  modulesRules,
};
/** Each of these tests starts wrangler, or several instances. */
const SLOW_COMMANDS = ["test/node/{backup,deploy}/*.test.js"];
const migrations = await readD1Migrations("migrations");
const LIBRARIES = [
  "zod",
  "drizzle-orm",
  "drizzle-orm/d1",
  "drizzle-orm/sqlite-core",
  "hono",
  "hono/body-limit",
  "hono/route",
];

/** The Worker as wrangler.toml has it. Every test file gets an empty instance of its own. */
const instance = (name, include, variables) => ({
  extends: true,
  plugins: [
    cloudflareTest({
      main: "src/worker.ts",
      wrangler: { configPath: "wrangler.toml" },
      miniflare: {
        modulesRules,
        bindings: {
          FASTHOOK_API_KEY: `fhp_${"a".repeat(64)}`,
          FASTHOOK_ENCRYPTION_KEY: "e".repeat(64),
          ALLOW_PRIVATE_DESTINATIONS: "1",
          ...variables,
        },
      },
    }),
  ],
  test: {
    name,
    include,
    // Unbundled, these are hundreds of modules that every test file would fetch one by one.
    deps: { optimizer: { ssr: { enabled: true, include: LIBRARIES } } },
    provide: { migrations, historySeeds: Number(process.env.HISTORY_SEEDS ?? 4) },
    globalSetup: "test/support/receiver-host.js",
    setupFiles: "test/support/migrate.js",
  },
});

export default defineConfig({
  test: {
    // Most tests spend their time waiting for a timer or a receiver.
    maxWorkers: availableParallelism() + 1,
    testTimeout: 60_000,
    hookTimeout: 60_000,
    silent: "passed-only",
    projects: [
      {
        extends: true,
        plugins: [cloudflareTest({ miniflare: runtime })],
        test: { name: "unit", include: ["test/unit/**/*.test.js"] },
      },
      instance("worker", ["test/worker/**/*.test.js"]),
      // Under `fasthook serve` a destination needs no couriers, so delivery takes another path.
      instance("worker-serve", ["test/worker/delivery/*.test.js"], { COURIER_LANES: "256" }),
      {
        extends: true,
        test: { name: "node", include: ["test/node/**/*.test.js"], exclude: SLOW_COMMANDS },
      },
      { extends: true, test: { name: "node-slow", include: SLOW_COMMANDS } },
      { extends: true, test: { name: "faults", include: ["test/faults/*.test.js"] } },
      { extends: true, test: { name: "upgrade", include: ["test/upgrade/*.test.js"] } },
    ],
  },
});
