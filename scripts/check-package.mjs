// Installs the package outside the checkout, has it deliver a webhook, and uses its typed client.
// Usage: node scripts/check-package.mjs [git URL or other npm spec]
// Without a spec, it installs what `npm pack` makes.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import { startReceiver } from "../test/node/support/receiver.js";

const root = fileURLToPath(new URL("..", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "fasthook-package-"));
const bin = join(folder, "node_modules/.bin/fasthook");
const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("FASTHOOK_"));
const installed = {
  cwd: folder,
  env: { ...Object.fromEntries(inherited), XDG_CONFIG_HOME: folder },
};
const npm = (cwd, ...args) =>
  execFileSync("npm", args, { cwd, stdio: ["ignore", "ignore", "inherit"] });
const fasthook = (...args) => execFileSync(bin, args, { ...installed, encoding: "utf8" });

function pack() {
  npm(root, "pack", "--loglevel=error", "--pack-destination", folder);
  return join(folder, readdirSync(folder)[0]);
}

async function until(what, check) {
  for (const deadline = Date.now() + 60_000; !check(); await sleep(100))
    assert.ok(Date.now() < deadline, `No ${what}`);
}

const USES_CLIENT = `
import { ApiError, createClient, type Source } from "fasthook-edge/client";
export async function firstSource(url: string, apiKey: string): Promise<string | undefined> {
  const client = createClient({ url, apiKey });
  const sources: Source[] = await client.listAll("/sources", { query: { limit: 5 } });
  return sources[0]?.name;
}
export async function mistakes(client: ReturnType<typeof createClient>): Promise<ApiError> {
  // @ts-expect-error
  await client.GET("/no-such-path");
  // @ts-expect-error
  await client.GET("/events/{id}");
  // @ts-expect-error
  await client.POST("/sources", { body: { name: 5 } });
  // @ts-expect-error
  return (await client.GET("/health")).version;
}`;

/** Compiles a program against the installed types, where each mistake must be one, and runs it. */
async function checkClient(url) {
  writeFileSync(join(folder, "program.mts"), USES_CLIENT);
  const tsc = [join(root, "node_modules/typescript/bin/tsc"), "program.mts", "--strict"];
  const options = ["--module", "nodenext", "--target", "es2022"];
  execFileSync(process.execPath, [...tsc, ...options], { cwd: folder, stdio: "inherit" });
  const { firstSource } = await import(pathToFileURL(join(folder, "program.mjs")).href);
  const key = readFileSync(join(folder, ".fasthook/admin-key"), "utf8").trim();
  assert.equal(await firstSource(url, key), "webhooks");
}

async function checkDelivery(url) {
  const receiver = await startReceiver();
  try {
    fasthook("init", "--to", receiver.url);
    fasthook("apply", "fasthook.yaml");
    const source = JSON.parse(fasthook("sources", "get", "webhooks"));
    assert.equal((await fetch(source.url, { method: "POST", body: '{"n":1}' })).status, 200);
    await until("delivery", () => receiver.calls.length > 0);
    assert.equal(`${receiver.calls[0].bytes}`, '{"n":1}');
  } finally {
    receiver.close();
  }
  // The sandbox's wasm and the dashboard's files are the parts that packaging could lose.
  const trial = { code: 'addHandler("transform", (request) => request)', request: { body: 1 } };
  assert.equal(
    JSON.parse(fasthook("transformations", "run", "--json", JSON.stringify(trial))).request.body,
    1,
  );
  assert.match(await (await fetch(`${url}/ui`)).text(), /<script/);
}

try {
  const spec = process.argv[2] ?? pack();
  writeFileSync(join(folder, "package.json"), "{}");
  npm(folder, "install", "--no-audit", "--no-fund", "--loglevel=error", spec);

  const serve = spawn(bin, ["serve", "--port", "0"], {
    ...installed,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(serve, "exit");
  let printed = "";
  serve.stdout.on("data", (text) => (printed += text));
  try {
    await until("start of serve", () => printed.includes("Ctrl-C") || serve.exitCode !== null);
    assert.equal(serve.exitCode, null, "serve did not start");
    const [, url] = /listening on (\S+)/.exec(printed);
    await checkDelivery(url);
    await checkClient(url);
  } finally {
    serve.kill();
    await exited;
  }
  console.log("The installed package delivered a webhook, and its client has its types.");
} finally {
  rmSync(folder, { recursive: true, force: true });
}
