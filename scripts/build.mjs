// Builds dist/. Usage: node scripts/build.mjs [worker|cli|dashboard]...
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const dist = join(root, "dist");
mkdirSync(dist, { recursive: true });
const scratch = mkdtempSync(join(dist, ".build-"));

const bundled = { absWorkingDir: root, bundle: true, format: "esm", logLevel: "warning" };
const forNode = {
  ...bundled,
  platform: "node",
  target: "node20",
  external: ["wrangler", "miniflare", "bufferutil", "utf-8-validate"],
  // Bundled CommonJS libraries require Node's own modules.
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
  },
};

/** Builds beside the folder and then swaps it in, so that a running command never reads half a build. */
async function buildFolder(name, options) {
  const [fresh, target] = [join(scratch, name), join(dist, name)];
  await build({ ...options, splitting: true, chunkNames: "[name]-[hash]", outdir: fresh });
  if (existsSync(target)) renameSync(target, `${fresh}-old`);
  renameSync(fresh, target);
}

async function evaluate(path) {
  const outfile = join(mkdtempSync(join(scratch, "module-")), "index.mjs");
  await build({ ...forNode, entryPoints: [path], outfile });
  return import(pathToFileURL(outfile).href);
}

/** Replaces a *.static.ts module with the values it exports, so that the CLI starts without loading zod. */
const staticModules = {
  name: "static-modules",
  setup(bundler) {
    bundler.onLoad({ filter: /\.static\.ts$/ }, async ({ path }) => ({
      contents: Object.entries(await evaluate(path))
        .map(([name, value]) => `export const ${name} = ${JSON.stringify(value)};`)
        .join("\n"),
    }));
  },
};

const targets = {
  worker: () =>
    buildFolder("worker", {
      ...bundled,
      entryPoints: ["src/worker.ts"],
      target: "es2024",
      conditions: ["workerd", "worker", "browser"],
      external: ["node:*", "cloudflare:*"],
      loader: { ".wasm": "copy" },
    }),

  async cli() {
    await buildFolder("cli", {
      ...forNode,
      entryPoints: { main: "src/cli/main.ts", runtime: "src/cli/serve/runtime.ts" },
      plugins: [staticModules],
    });
    const { jsonSchema } = await evaluate("src/cli/routes/schema.ts");
    writeFileSync(join(dist, "routes.schema.json"), `${JSON.stringify(jsonSchema(), null, 2)}\n`);
  },

  async dashboard() {
    mkdirSync(join(dist, "public"), { recursive: true });
    const { buildDashboard } = await import("./build-dashboard.mjs");
    await buildDashboard();
  },
};

async function buildTarget(name) {
  try {
    if (!Object.hasOwn(targets, name))
      throw new Error(`choose from ${Object.keys(targets).join(", ")}`);
    await targets[name]();
  } catch (error) {
    // esbuild has already printed its own errors.
    console.error(`Could not build ${name}${error.errors ? "" : `: ${error.message}`}`);
    process.exitCode = 1;
  }
}

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(targets);
await Promise.all(names.map(buildTarget));
rmSync(scratch, { recursive: true, force: true });
