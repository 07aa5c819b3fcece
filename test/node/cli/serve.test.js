import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Gateway, until } from "../support/gateway.js";

function scratch() {
  const gateway = new Gateway();
  onTestFinished(() => gateway.dispose());
  return gateway;
}

const isClosed = (url) =>
  fetch(`${url}/health`).then(
    () => false,
    () => true,
  );

test("a first start makes private keys, and its printed steps deliver a webhook", async () => {
  const gateway = await scratch().start();
  expect(gateway.url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  expect(gateway.serve.out).toContain(
    `${gateway.url}/ui#key=${gateway.read(".fasthook/admin-key")}`,
  );
  for (const file of ["admin-key", "encryption-key"])
    expect(statSync(join(gateway.data, file)).mode & 0o777).toBe(0o600);
  expect(gateway.read(".fasthook/.gitignore")).toBe("*\n");

  const steps = [...gateway.serve.out.matchAll(/^ {2}fasthook (.*)$/gm)].map(([, line]) =>
    line.replaceAll("'", ""),
  );
  expect(steps).toHaveLength(5);
  for (const step of steps) await gateway.json(step, { cwd: gateway.data });
  await until(
    async () => (await gateway.api("GET", "/events/count?status=SUCCESSFUL")).count === 1,
  );

  expect(await (await fetch(`${gateway.url}/ui`)).text()).toContain("<script");
  for (const path of ["local/scheduled", "platform-proxy", "explorer"]) {
    const response = await fetch(`${gateway.url}/cdn-cgi/${path}`);
    expect([response.status, (await response.json()).error]).toEqual([404, "not_found"]);
  }
});

test("a second serve on the same folder or port is refused, and Ctrl-C frees both", async () => {
  const gateway = await scratch().start();
  const sameFolder = await gateway.run("serve --port 0");
  expect(sameFolder).toMatchObject({
    code: 1,
    err: expect.stringMatching(/^Another fasthook is using the data folder/),
  });
  const samePort = await gateway.run(`serve --port ${gateway.port} --data other`);
  expect(samePort).toMatchObject({
    code: 1,
    err: expect.stringContaining(`Port ${gateway.port} on 127.0.0.1 is already in use`),
  });
  await gateway.json("sources list");

  expect(await gateway.stop("SIGINT")).toBe(0);
  expect(await isClosed(gateway.url)).toBe(true);
  expect(existsSync(join(gateway.data, "serve.lock"))).toBe(false);
  expect((await gateway.run("sources list")).err).toMatch(/^No instance to talk to/);
});

test("after SIGKILL no workerd is left, and a restart has the same keys and data", async () => {
  const gateway = await scratch().start();
  const { key } = gateway;
  const auth = { auth_type: "API_KEY", auth: { header_name: "x-key", api_key: "open sesame" } };
  const route = await gateway.route({ source: { config: auth } });
  await gateway.stop("SIGKILL");
  await until(() => isClosed(gateway.url));

  await gateway.start();
  expect(gateway.key).toBe(key);
  await route.post({ n: 1 }, { headers: { "x-key": "open sesame" } });
  await route.events("SUCCESSFUL", 1);
});

test("given keys are neither printed nor stored, and variables reach the Worker", async () => {
  const env = {
    FASTHOOK_API_KEY: `fhp_${"7".repeat(64)}`,
    FASTHOOK_ENCRYPTION_KEY: "e".repeat(64),
    MAX_DEDUP_WINDOW_MS: "86400000",
  };
  const gateway = await scratch().start({ env });
  const { connection } = await gateway.route({
    rules: [{ type: "deduplicate", window: 86_400_000 }],
  });
  expect(connection.rules[0].window).toBe(86_400_000);
  expect(gateway.serve.out + gateway.read("config/fasthook-edge/local.json")).not.toContain(
    env.FASTHOOK_API_KEY,
  );
  expect(
    ["admin-key", "encryption-key"].filter((file) => existsSync(join(gateway.data, file))),
  ).toEqual([]);
  expect((await gateway.run("sources list")).err).toMatch(/^No API key for http/);
});

test("--demo brings its own folder and traffic", async () => {
  const gateway = await scratch().start({ args: ["--demo"] });
  await until(async () => (await gateway.api("GET", "/events/count?status=SUCCESSFUL")).count > 0);
  expect([gateway.data, `${gateway.data}-demo`].map((folder) => existsSync(folder))).toEqual([
    false,
    true,
  ]);
  expect(await gateway.stop("SIGINT")).toBe(0);
});

test.each([
  ["serve --port 99999", {}, "Give a port from 0 to 65535"],
  [
    "serve --port 0",
    { RETENTION_DAYS: "a month" },
    'RETENTION_DAYS must be a positive number, not "a month"',
  ],
])("%s with %o is refused", async (line, env, message) => {
  expect(await scratch().run(line, { env })).toMatchObject({
    code: 1,
    err: expect.stringContaining(message),
  });
});
