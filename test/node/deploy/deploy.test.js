import { execFile } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { parseEnv } from "node:util";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { ACCOUNT_ID, Cloudflare } from "./cloudflare.js";

vi.setConfig({ testTimeout: 300_000 });

const root = resolve(import.meta.dirname, "../../..");
const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const scratch = mkdtempSync(join(tmpdir(), "fasthook-deploy-test-"));
const installed = join(scratch, "project/node_modules/fasthook-edge");
const refusedHosts = join(scratch, "refused-hosts");
const temporary = join(scratch, "tmp");
let cloudflare;

/** As npm would: the published files, beside the run-time dependencies alone. */
function install() {
  for (const name of ["package.json", ...manifest.files].filter((name) =>
    existsSync(join(root, name)),
  )) {
    cpSync(join(root, name), join(installed, name), { recursive: true });
  }
  for (const name of Object.keys(manifest.dependencies)) {
    mkdirSync(join(installed, "..", name, ".."), { recursive: true });
    symlinkSync(join(root, "node_modules", name), join(installed, "..", name));
  }
}

function node(args, { machine = "laptop", cwd = scratch, account = true } = {}) {
  const env = {
    HOME: join(scratch, machine),
    TMPDIR: temporary,
    NODE_OPTIONS: `--import ${join(import.meta.dirname, "loopback-only.mjs")}`,
    STAND_IN_URL: cloudflare.url,
    REFUSED_HOSTS_FILE: refusedHosts,
    CLOUDFLARE_API_BASE_URL: cloudflare.url,
    WRANGLER_SEND_METRICS: "false",
    WRANGLER_HIDE_BANNER: "true",
    ...(account && { CLOUDFLARE_API_TOKEN: "made-up", CLOUDFLARE_ACCOUNT_ID: ACCOUNT_ID }),
  };
  return new Promise((done) => {
    execFile(process.execPath, args, { env, cwd }, (error, stdout, stderr) =>
      done({ status: error?.code ?? 0, stdout, stderr }),
    );
  });
}

const deploy = (line, options) =>
  node([join(installed, "bin/fasthook.js"), "deploy", ...line.split(" ")], options);
const configFile = (machine, name) => join(scratch, machine, ".config/fasthook-edge", name);
const secretsFile = (tenant, machine = "laptop") => configFile(machine, `tenants/${tenant}.env`);
const savedSecrets = (tenant) => ({ ...parseEnv(readFileSync(secretsFile(tenant), "utf8")) });
const profiles = () => JSON.parse(readFileSync(configFile("laptop", "profiles.json"), "utf8"));
const binding = (worker, name) =>
  cloudflare.workers.get(worker).bindings.find((one) => one.name === name);
const succeeded = { status: 0, stderr: "" };

async function callAcme(path, body) {
  const headers = {
    authorization: `Bearer ${profiles().acme.apiKey}`,
    "content-type": "application/json",
  };
  const init = { headers, ...(body && { method: "POST", body: JSON.stringify(body) }) };
  const response = await cloudflare.fetchWorker("fasthook-acme", path, init);
  expect(response.status).toBe(200);
  return response.json();
}

beforeAll(async () => {
  install();
  mkdirSync(temporary);
  writeFileSync(refusedHosts, "");
  cloudflare = await new Cloudflare().start(join(scratch, "cloudflare"));
});

beforeEach(() => Object.assign(cloudflare, { calls: [], refuses: () => false }));

afterEach(() => {
  expect(cloudflare.unknownCalls).toEqual([]);
  expect(readFileSync(refusedHosts, "utf8")).toBe("");
  // The folder in which the secrets are handed to wrangler.
  expect(readdirSync(temporary).filter((name) => name.startsWith("fasthook-deploy"))).toEqual([]);
});

afterAll(async () => {
  await cloudflare.stop();
  rmSync(scratch, { recursive: true, force: true });
});

test("a dry run prints the plan and checks the upload, with no account and no trace", async () => {
  const result = await deploy("acme --dry-run --domain {tenant}.example.com --location weur", {
    account: false,
  });
  expect(result).toMatchObject(succeeded);
  expect(result.stdout).toContain("would create database fasthook-acme in weur");
  expect(result.stdout).toContain("on workers.dev and acme.example.com");
  expect(result.stdout).toMatch(/Total Upload: \d{3,}/);
  expect(cloudflare.calls).toEqual([]);
  expect(existsSync(configFile("laptop", ""))).toBe(false);
});

test.each([
  ["acme Acme", '"Acme" is not a tenant name'],
  ["acme ../other", "is not a tenant name"],
  [`acme ${"a".repeat(41)}`, "up to 40"],
  ["acme acme", "named twice"],
  ["acme globex --domain hooks.example.com", "cannot share a domain"],
  ["acme --domain https://hooks.example.com", "takes a host name"],
  ["acme --location mars", "weur"],
  ["acme --var RETENTION_DAYS=1 --var RETENTION_DAYS=2", "two values"],
  ["acme --bind kv:CACHE=cache", "--bind takes queue:NAME="],
  ["acme --bind r2:DB=archive", "uses the name DB"],
  ["acme --bind queue:ORDERS=fasthook-work-{tenant}", "is the gateway's own"],
  ["acme --var RETENTION_DAY=90", "not RETENTION_DAY"],
  ["acme --var RETENTION_DAYS=ninety", "must be a positive number"],
])("deploy %s is refused before anything is created", async (line, message) => {
  expect(await deploy(line)).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
  expect(cloudflare.calls).toEqual([]);
});

describe("the life of a tenant", () => {
  const line = "acme --domain hooks.example.com --location weur --var RETENTION_DAYS=90";
  const binds = "--bind queue:ORDERS=orders --bind r2:ARCHIVE=archive --bind service:APP=app";
  let secrets;
  let signingSecret;

  test("a failed upload stops the run, with tables made and secrets saved", async () => {
    cloudflare.refuses = (call) => call === "PUT /workers/scripts/fasthook-acme";
    const { status, stderr } = await deploy("acme globex --location weur");
    expect(status).toBe(1);
    expect(stderr).toContain("The stand-in refuses this call");
    expect(stderr).toContain("Stopped at acme. Not started: globex.");
    expect([...cloudflare.databases.values()]).toMatchObject([
      { name: "fasthook-acme", primary_location_hint: "weur" },
    ]);
    expect([...cloudflare.buckets.values()]).toEqual([
      { name: "fasthook-acme", locationHint: "weur" },
    ]);
    expect([...cloudflare.queues.keys()]).toEqual(["fasthook-work-acme"]);
    const [applied] = await cloudflare.query(
      cloudflare.databases.get("fasthook-acme").uuid,
      "SELECT name FROM d1_migrations",
    );
    expect(applied.results.map(({ name }) => name)).toEqual(
      readdirSync(join(root, "migrations")).filter((name) => name.endsWith(".sql")),
    );
    expect(statSync(secretsFile("acme")).mode & 0o777).toBe(0o600);
    secrets = savedSecrets("acme");
  });

  test("the next run finishes with those secrets, and the uploaded Worker runs", async () => {
    expect((await deploy(`${line} ${binds}`)).stderr).toContain("There is no queue orders");
    cloudflare.queues.set("orders", { queue_name: "orders", queue_id: "orders", consumers: [] });
    cloudflare.buckets.set("archive", { name: "archive" });
    const result = await deploy(`${line} ${binds}`);
    expect(result).toMatchObject(succeeded);
    for (const secret of Object.values(secrets)) expect(result.stdout).not.toContain(secret);
    expect(result.stdout).toMatch(/test webhooks were delivered.* Queue delivery \d+/);
    expect(cloudflare.secretsOf("fasthook-acme")).toEqual(secrets);
    expect(profiles()).toEqual({
      acme: { url: "https://hooks.example.com", apiKey: secrets.FASTHOOK_API_KEY },
    });
    expect(cloudflare.calls).toContain("GET /edge/hooks.example.com/health");
    expect(cloudflare.workers.get("fasthook-acme")).toMatchObject({
      schedules: [{ cron: "* * * * *" }],
      subdomain: { enabled: true, previews_enabled: false },
    });
    expect(cloudflare.queues.get("fasthook-work-acme").consumers).toMatchObject([
      { script: "fasthook-acme", settings: { batch_size: 1, max_wait_time_ms: 0 } },
    ]);
    expect(binding("fasthook-acme", "DATABASE_REGION").text).toBe("weur");
    const built = join(root, "dist/worker");
    const uploaded = cloudflare.workers.get("fasthook-acme").modules;
    expect(uploaded.map(({ path }) => basename(path)).sort()).toEqual(readdirSync(built).sort());
    for (const { path, contents } of uploaded)
      expect(contents.equals(readFileSync(join(built, basename(path)))), path).toBe(true);
    await callAcme("/v1/sources", { name: "shop" });
    signingSecret = await callAcme("/v1/project-secrets");
    const request = { headers: {}, body: {} };
    const code = 'addHandler("transform", (request) => ({ ...request, body: { sum: 1 + 2 } }));';
    const headers = { authorization: `Bearer ${secrets.FASTHOOK_API_KEY}` };
    const init = { method: "PUT", headers, body: JSON.stringify({ code, request }) };
    const run = await cloudflare.fetchWorker("fasthook-acme", "/v1/transformations/run", init);
    expect(await run.json()).toMatchObject({ request: { body: { sum: 3 } } });
  });

  test("an upgrade keeps all that a tenant has, and a second tenant shares nothing", async () => {
    writeFileSync(join(installed, "migrations/9999_upgrade.sql"), "CREATE TABLE upgraded (id);");
    expect(await deploy("acme globex")).toMatchObject(succeeded);
    const { uuid } = cloudflare.databases.get("fasthook-acme");
    const uploaded = cloudflare.calls.indexOf("PUT /workers/scripts/fasthook-acme");
    expect(cloudflare.calls.lastIndexOf(`POST /d1/database/${uuid}/query`)).toBeLessThan(uploaded);
    expect(await cloudflare.query(uuid, "SELECT * FROM upgraded")).toMatchObject([
      { success: true },
    ]);
    expect(cloudflare.secretsOf("fasthook-acme")).toEqual(secrets);
    expect(binding("fasthook-acme", "RETENTION_DAYS").text).toBe("90");
    expect(binding("fasthook-acme", "APP")).toMatchObject({ type: "service", service: "app" });
    expect(binding("fasthook-globex", "APP")).toBeUndefined();
    expect(binding("fasthook-globex", "DATABASE_REGION").text).toBe("enam");
    expect((await callAcme("/v1/sources?name=shop")).count).toBe(1);
    expect(await callAcme("/v1/project-secrets")).toEqual(signingSecret);
    expect(profiles()).toEqual({
      acme: { url: "https://hooks.example.com", apiKey: secrets.FASTHOOK_API_KEY },
      globex: {
        url: "https://fasthook-globex.example.workers.dev",
        apiKey: savedSecrets("globex").FASTHOOK_API_KEY,
      },
    });
    for (const name of ["DB", "BUCKET", "WORK", "FASTHOOK_API_KEY", "FASTHOOK_ENCRYPTION_KEY"]) {
      expect(binding("fasthook-globex", name)).not.toEqual(binding("fasthook-acme", name));
    }
  });

  test("a failed look-up of the secrets is not taken for their absence", async () => {
    cloudflare.refuses = (call) => call.endsWith("/secrets");
    expect(await deploy("acme", { machine: "ci" })).toMatchObject({ status: 1 });
    expect(cloudflare.calls.at(-1)).toBe("GET /workers/scripts/fasthook-acme/secrets");
    expect(existsSync(secretsFile("acme", "ci"))).toBe(false);
  });

  test("a machine without the secrets upgrades, and keeps them and the bindings", async () => {
    const result = await deploy("acme --unbind APP", { machine: "ci" });
    expect(
      ["ORDERS", "ARCHIVE", "APP", "DESTINATION_BINDINGS"].map((name) =>
        binding("fasthook-acme", name),
      ),
    ).toMatchObject([
      { type: "queue", queue_name: "orders" },
      { type: "r2_bucket", bucket_name: "archive" },
      undefined,
      { text: '{"ORDERS":"queue","ARCHIVE":"r2"}' },
    ]);
    expect(result).toMatchObject({
      ...succeeded,
      stdout: expect.stringContaining("fasthook login --profile acme"),
    });
    expect(cloudflare.secretsOf("fasthook-acme")).toEqual(secrets);
    expect(existsSync(secretsFile("acme", "ci"))).toBe(false);
  });

  test("after the Worker is deleted, its database gets no new encryption key", async () => {
    cloudflare.workers.delete("fasthook-acme");
    const result = await deploy("acme", { machine: "ci" });
    expect(result).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("FASTHOOK_ENCRYPTION_KEY=<that key>"),
    });
    expect(cloudflare.workers.has("fasthook-acme")).toBe(false);
  });

  test("a Worker that does not answer /health fails the deploy", async () => {
    cloudflare.refuses = (call) => call.endsWith("/health");
    const result = await deploy("acme --wait 0");
    expect(result).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("does not confirm it: it answers 403"),
    });
    expect(cloudflare.secretsOf("fasthook-acme")).toEqual(secrets);
  });
});

test("the documented steps deploy a single instance with wrangler alone", async () => {
  const wrangler = async (line) => {
    const result = await node(
      [join(root, "node_modules/wrangler/bin/wrangler.js"), ...line.split(" ")],
      {
        cwd: installed,
      },
    );
    expect(result, line).toMatchObject({ status: 0 });
  };
  await wrangler("d1 create fasthook");
  const [config, name] = [join(installed, "wrangler.toml"), 'database_name = "fasthook"'];
  const id = `database_id = "${cloudflare.databases.get("fasthook").uuid}"`;
  writeFileSync(config, readFileSync(config, "utf8").replace(name, `${name}\n${id}`));
  await wrangler("r2 bucket create fasthook");
  await wrangler("queues create fasthook-work");
  await wrangler("d1 migrations apply fasthook --remote");
  writeFileSync(
    join(scratch, "fasthook.env"),
    "FASTHOOK_API_KEY=admin-key\nFASTHOOK_ENCRYPTION_KEY=sealing-key\n",
  );
  await wrangler(`deploy --secrets-file ${join(scratch, "fasthook.env")}`);
  const response = await cloudflare.fetchWorker("fasthook", "/v1/sources", {
    headers: { authorization: "Bearer admin-key" },
  });
  expect(response.status).toBe(200);
});
