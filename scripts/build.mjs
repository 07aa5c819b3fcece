// Builds dist/. Usage: node scripts/build.mjs [worker|cli|client|dashboard|types]...
import { execFile } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";
import { apiTypes } from "./api-types.mjs";
import { licencesOf } from "./licences.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));
const dist = join(root, "dist");
mkdirSync(dist, { recursive: true });
const scratch = mkdtempSync(join(dist, ".build-"));

const bundled = { absWorkingDir: root, bundle: true, format: "esm", logLevel: "warning" };
const forNode = {
  ...bundled,
  platform: "node",
  target: "node26",
  external: ["wrangler", "miniflare", "@cloudflare/workers-utils", "bufferutil", "utf-8-validate"],
  // Bundled CommonJS libraries require Node's own modules.
  banner: {
    js:
      'import { createRequire as __createRequire } from "node:module";' +
      "const require = __createRequire(import.meta.url);",
  },
};

/**
 * Builds beside the folder and then swaps it in, so that a running command never reads half a
 * build.
 */
async function buildFolder(name, options, addFiles) {
  const [fresh, target] = [join(scratch, name), join(dist, name)];
  const chunks = { splitting: true, chunkNames: "[name]-[hash].chunk" };
  const [{ metafile }] = await Promise.all([
    build({ ...options, ...chunks, metafile: true, outdir: fresh }),
    addFiles?.(fresh),
  ]);
  const licences = licencesOf(metafile);
  if (licences) writeFileSync(join(dist, `${name}.licences.txt`), licences);
  if (existsSync(target)) renameSync(target, `${fresh}-old`);
  renameSync(fresh, target);
}

/** Lets the Worker's modules load in Node, where only their declarations are wanted. */
const withoutRuntime = {
  name: "without-runtime",
  setup(bundler) {
    const namespace = "absent";
    bundler.onResolve({ filter: /^cloudflare:|\.wasm$/ }, ({ path }) => ({ path, namespace }));
    bundler.onLoad({ filter: /./, namespace }, () => ({
      contents: "module.exports = Object.create(new Proxy({}, { get: () => class {} }));",
    }));
  },
};

/** Runs a TypeScript module of ours, and returns its exports. */
async function evaluate(path) {
  const outfile = join(mkdtempSync(join(scratch, "module-")), "index.mjs");
  await build({ ...forNode, entryPoints: [path], outfile, plugins: [withoutRuntime] });
  return import(pathToFileURL(outfile).href);
}

/**
 * Replaces a *.static.ts module with the values it exports, so that the CLI starts without loading
 * zod.
 */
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

/** Gives Node what workerd gives for the import of a .wasm file: the compiled module. */
const compiledWasm = {
  name: "compiled-wasm",
  setup(bundler) {
    bundler.onLoad({ filter: /\.wasm$/ }, ({ path }) => {
      const bytes = `Buffer.from("${readFileSync(path, "base64")}", "base64")`;
      return { contents: `export default new WebAssembly.Module(${bytes});` };
    });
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
      plugins: [staticModules, compiledWasm],
    });
    const { jsonSchema } = await evaluate("src/cli/routes/schema.ts");
    writeFileSync(join(dist, "routes.schema.json"), `${JSON.stringify(jsonSchema(), null, 2)}\n`);
  },

  /** Only what the type check needs. */
  async types() {
    const { routes } = await evaluate("src/api/routes.ts");
    const document = await routes.find(({ path }) => path === "/openapi.json").handler();
    writeFileSync(join(root, "src/client/api.generated.ts"), apiTypes(document));
  },

  async client() {
    await targets.types();
    const options = { ...bundled, entryPoints: { "client/index": "src/client/index.ts" } };
    const tsc = [join(root, "node_modules/typescript/bin/tsc"), "-p", join(root, "src/client")];
    await buildFolder("library", { ...options, target: "es2022" }, (folder) =>
      promisify(execFile)(process.execPath, [...tsc, "--outDir", folder]),
    );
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
    console.error(
      `Could not build ${name}${error.errors ? "" : `: ${error.stdout || error.message}`}`,
    );
    process.exitCode = 1;
  }
}

const PARTS = ["worker", "cli", "client", "dashboard"];
const names = process.argv.length > 2 ? process.argv.slice(2) : PARTS;
await Promise.all(names.map(buildTarget));
rmSync(scratch, { recursive: true, force: true });
