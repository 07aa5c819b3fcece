// biome-ignore-all lint/suspicious/noTemplateCurlyInString: route files refer to variables this way
import { readFileSync } from "node:fs";
import { afterEach, expect, test } from "vitest";
import { parse } from "yaml";
import { until, useGateway } from "../support/gateway.js";

const gateway = useGateway();
const KINDS = ["connections", "sources", "destinations", "transformations"];
const SCRIPT =
  'addHandler("transform", (r, { env }) => ({ ...r, body: { tag: `${env.TAG}` } }));\n';
const ROUTES = `sources:
  - name: café
    type: stripe
    config:
      auth:
        secret: \${SECRET}

destinations:
  - name: billing
    description: costs $\${PRICE}
    config:
      url: \${TARGET}/hook
      auth_type: BEARER_TOKEN
      auth:
        token: \${TOKEN}

transformations:
  - name: tag
    file: scripts/tag.js
    env:
      TAG: \${TAG}

connections:
  - source: café
    destination: billing
    rules:
      - { type: transform, transformation: tag }
      - { type: filter, body: { id: { $neq: 820982911946154509 } } }
      - { type: retry, strategy: Exponential, count: 3 }
  - source: fasthook-alerts
    destination: billing
`;

const everything = async () =>
  (await Promise.all(KINDS.map((kind) => gateway.api("GET", `/${kind}`)))).flatMap(
    (page) => page.models,
  );

async function prepare(text = ROUTES) {
  const receiver = await gateway.receiver();
  const variables = {
    SECRET: "whsec_first",
    TOKEN: "tok_first",
    TAG: "blue",
    TARGET: receiver.url,
  };
  gateway.write("infra/scripts/tag.js", SCRIPT);
  gateway.write("infra/routes.yaml", text);
  const apply = (flags = "", env = {}) =>
    gateway.run(`apply infra/routes.yaml ${flags}`.trim(), { env: { ...variables, ...env } });
  return { receiver, variables, apply };
}

afterEach(async () => {
  for (const kind of KINDS) {
    for (const { id } of (await gateway.api("GET", `/${kind}`)).models)
      await gateway.api("DELETE", `/${kind}/${id}?force=true`);
  }
});

test("a dry run shows the drift, apply makes working routes, and again does nothing", async () => {
  const { receiver, apply } = await prepare();
  const preview = await apply("--dry-run");
  expect(preview).toMatchObject({
    code: 2,
    out: expect.stringContaining("+ connection café-to-billing"),
  });
  expect(preview.out).not.toMatch(/whsec_first|tok_first|blue|127\.0\.0\.1/);
  expect(await everything()).toEqual([]);

  expect((await apply()).out).toContain("5 created, 0 updated, 0 deleted.");
  await gateway.json("send café");
  const { url, headers, bytes } = await until(() => receiver.calls[0]);
  expect([url, headers.authorization, `${bytes}`]).toEqual([
    "/hook",
    "Bearer tok_first",
    '{"tag":"blue"}',
  ]);
  expect((await gateway.run("connections get café-to-billing")).out).toMatch(
    /820982911946154509.*costs|costs.*820982911946154509/s,
  );

  const before = await everything();
  for (const flags of ["", "--dry-run", "--prune"])
    expect(await apply(flags)).toEqual({ code: 0, out: "No changes.\n", err: "" });
  expect(await everything()).toEqual(before);
});

test("a changed secret or a manual edit is drift, and pause state is left alone", async () => {
  const { receiver, apply } = await prepare();
  await apply();
  await gateway.json("connections pause café-to-billing");
  await gateway.api("PATCH", "/connections/café-to-billing", { rules: [] });
  await gateway.api("PATCH", "/destinations/billing", { config: { rate_limit: 5 } });

  const { code, out } = await apply("--dry-run", { TOKEN: "tok_second" });
  expect(code).toBe(2);
  expect(out).toContain(
    "~ destination billing\n    - config.rate_limit: 5\n" +
      "    ~ config.auth.token: the secret changed\n",
  );
  expect(out).toContain('+ rules: {"type":"transform","transformation":"tag"}');
  expect((await apply("", { TOKEN: "tok_second" })).out).toContain("0 created, 2 updated");

  expect((await gateway.json("connections get café-to-billing")).paused_at).not.toBeNull();
  await gateway.json("connections unpause café-to-billing");
  await gateway.json("send café");
  expect((await until(() => receiver.calls[0])).headers.authorization).toBe("Bearer tok_second");
});

test("a secret that the file leaves out is kept", async () => {
  const { apply } = await prepare("sources:\n  - { name: late, type: GITHUB }\n");
  await apply();
  await gateway.api("PATCH", "/sources/late", { config: { auth: { secret: "set by hand" } } });
  expect((await apply("--dry-run")).code).toBe(0);
  gateway.write(
    "infra/routes.yaml",
    "sources:\n  - { name: late, type: GITHUB, description: changed }\n",
  );
  await apply();
  expect((await gateway.json("send late")).status).toBe(200);
});

test("only --prune deletes, never waiting events, and a source only with consent", async () => {
  const { apply } = await prepare();
  const extra = await gateway.route();
  expect((await apply()).out).toContain(
    `kept without --prune: connection ${extra.connection.name}`,
  );
  expect((await apply("--dry-run")).code).toBe(0);
  expect(await apply("--dry-run --prune")).toMatchObject({
    code: 2,
    out: expect.stringContaining(`- source ${extra.source.name}`),
  });
  expect(await apply("--prune")).toMatchObject({
    code: 1,
    err: expect.stringContaining("Add --yes"),
  });

  await gateway.api("POST", `/connections/${extra.connection.id}/pause`);
  await extra.post({ n: 1 });
  await extra.events("HOLD", 1);
  expect(await apply("--prune --yes")).toMatchObject({
    code: 1,
    err: expect.stringContaining("1 waiting events"),
  });
  await gateway.api("POST", `/connections/${extra.connection.id}/unpause`);
  await extra.events("SUCCESSFUL", 1);
  expect((await apply("--prune --yes")).out).toContain("3 deleted");
});

test.each([
  [
    "secret: ${SECRET}",
    "secret: ${MISSING}",
    "line 6: sources[0].config.auth.secret: the variable MISSING is not set",
  ],
  [
    "token: ${TOKEN}",
    'token: "[redacted]"',
    "line 15: destinations[0].config.auth.token: [redacted] is a placeholder",
  ],
  ["token: ${TOKEN}", "username: me", "line 14: destinations[0].config.auth.token: is missing"],
  ["    type: stripe", "    typ: stripe", "line 3: sources[0].typ: is not a key that belongs here"],
  ["    type: stripe", "\ttype: stripe", "line 3: Tabs are not allowed"],
  ["scripts/tag.js", "scripts/gone.js", "line 19: transformations[0].file: Cannot read"],
  [
    "file: scripts/tag.js",
    'code: "a b"',
    "line 19: transformations[0].code: line 1 of the script does not parse",
  ],
  [
    "transformation: tag",
    "transformation: tog",
    'line 27: connections[0].rules[0].transformation: there is no transformation "tog"',
  ],
  [
    "retry, strategy: Exponential, count: 3",
    "deduplicate, window: 86400000",
    "line 29: connections[0].rules[2].window: may be 3600000",
  ],
  [
    "source: fasthook-alerts",
    "source: café",
    "line 30: connections[1].name: the connection café-to-billing is there twice",
  ],
  [
    "source: fasthook-alerts",
    "source: café\n    paused_at: now",
    "line 31: connections[1].paused_at: is not a key",
  ],
])("replacing %j with %j changes nothing", async (good, bad, message) => {
  const { apply } = await prepare(ROUTES.replace(good, () => bad));
  expect(await apply()).toMatchObject({
    code: 1,
    out: "",
    err: expect.stringContaining(`infra/routes.yaml, ${message}`),
  });
  expect(await everything()).toEqual([]);
});

test("files mean the same with any line ending, and JSON gets lines too", async () => {
  const { apply } = await prepare();
  await apply();
  const windows = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
  gateway.write("infra/routes.yaml", windows(`\n\n${ROUTES}\n\n`));
  gateway.write("infra/scripts/tag.js", windows(SCRIPT));
  expect(await apply("--dry-run")).toEqual({ code: 0, out: "No changes.\n", err: "" });

  gateway.write("infra/routes.yaml", ROUTES.replaceAll("\n", "\r"));
  gateway.write("infra/scripts/tag.js", SCRIPT.replaceAll("\n", "\r"));
  expect(await apply("--dry-run")).toEqual({ code: 0, out: "No changes.\n", err: "" });

  gateway.write("bad.json", windows('{\n\t"sources": [\n\t\t{ "name": "a", "type": 5 }\n\t]\n}'));
  expect((await gateway.run("apply bad.json")).err).toContain("bad.json, line 3: sources[0].type");
  gateway.write("infra/routes.yaml", ROUTES.normalize("NFD"));
  expect((await apply()).err).toContain(
    "line 2: sources[0].name: encodes its accents unlike the stored name",
  );
  gateway.write("empty.yaml", "# nothing yet\n");
  expect((await gateway.run("apply empty.yaml --prune --yes")).err).toContain("holds no routes");
});

test("an export applies cleanly, with the secrets' variables or with --keep-secrets", async () => {
  const { apply, variables } = await prepare();
  await apply();
  await gateway.api("POST", "/sources", {
    name: "no",
    type: "GITHUB",
    config: { auth_type: null },
  });
  const { out, err } = await gateway.run("export");
  expect(out).not.toMatch(/redacted|whsec_first|name: fasthook-alerts\n/);
  expect(err).toContain("SOURCE_CAFE_SECRET, DESTINATION_BILLING_TOKEN, TRANSFORMATION_TAG_TAG");
  const env = {
    SOURCE_CAFE_SECRET: variables.SECRET,
    DESTINATION_BILLING_TOKEN: variables.TOKEN,
    TRANSFORMATION_TAG_TAG: variables.TAG,
  };
  expect(await gateway.run("apply - --prune", { input: out, env })).toMatchObject({
    code: 0,
    out: "No changes.\n",
  });

  for (const file of ["a/all.yaml", "b/all.json"]) {
    expect((await gateway.run(`export ${file}`)).code).toBe(0);
    expect(await gateway.run(`apply ${file} --prune --keep-secrets`)).toMatchObject({
      code: 0,
      out: "No changes.\n",
    });
  }
  expect(gateway.read("a/transformations/tag.js")).toBe(SCRIPT);
  expect((await gateway.run("export a/all.yaml")).err).toContain("already exists");
  gateway.write("a/all.yaml", gateway.read("a/all.yaml").replace("127.0.0.1", "localhost"));
  expect((await gateway.run("apply a/all.yaml --keep-secrets")).err).toContain(
    "no stored secret fits this type and host",
  );
});

test("init's starter has retries, a breaker and the provider's key, and applies", async () => {
  const receiver = await gateway.receiver();
  expect((await gateway.run(`init --provider github --to ${receiver.url}`)).out).toContain(
    "Set GITHUB_SECRET",
  );
  const { destinations, connections } = parse(gateway.read("fasthook.yaml"));
  const [deduplicate, retry] = connections[0].rules;
  expect(deduplicate.include_fields).toEqual(["headers.x-github-delivery"]);
  expect(Math.floor((retry.interval * (2 ** retry.count - 1)) / 86_400_000)).toBe(3);
  expect(destinations[0].config.circuit_breaker).toBeDefined();
  expect((await gateway.run("apply fasthook.yaml", { env: { GITHUB_SECRET: "s" } })).code).toBe(0);
  await gateway.json("send github");
  await until(() => receiver.calls.length === 1);

  expect((await gateway.run("init")).err).toContain("already exists");
  expect((await gateway.run("init x.yaml --provider nobody")).err).toContain("STRIPE");
  await gateway.run(`init plain.json --to ${receiver.url}`);
  expect((await gateway.run("apply plain.json")).code).toBe(0);
});

test("later files override earlier ones, with typed variables and alert settings", async () => {
  const { variables } = await prepare(
    `${ROUTES.replace("${TOKEN}", "${ONLY_IN_STAGING}")}alerts:\n  failed_events: 7\n`,
  );
  gateway.write("prod/tag.js", `${SCRIPT}// prod\n`);
  gateway.write(
    "prod/over.yaml",
    `\ufeffsources:
destinations:
  - name: billing
    config:
      auth_type: BASIC_AUTH
      auth: { username: "\${USER_NAME:-app}", password: "\${DIGITS}" }
      rate_limit: \${BILLING_RATE:-50}
      timeout: \${UNSET:-}
      refresh_signature: \${REFRESH}
transformations:
  - { name: tag, file: tag.js }
connections:
  - name: café-to-billing
    rules:
      - { type: filter, body: { livemode: "\${REFRESH:boolean}", account: "\${DIGITS:text}" } }
alerts:
  silent_sources: { café: "\${SILENCE:-60000}" }
`.replaceAll("\n", "\r\n"),
  );
  const apply = (env, flags = "") =>
    gateway.run(`apply infra/routes.yaml prod/over.yaml${flags}`, {
      env: { ...variables, DIGITS: "12345", REFRESH: "false", ...env },
    });
  expect(await apply()).toMatchObject({ code: 0, err: "" });
  const { destination, source, rules } = await gateway.api("GET", "/connections/café-to-billing");
  expect(destination.config).toMatchObject({
    url: `${variables.TARGET}/hook`,
    auth: { username: "app" },
    rate_limit: 50,
    timeout: 30_000,
    refresh_signature: false,
  });
  expect(rules).toEqual([{ type: "filter", body: { livemode: false, account: "12345" } }]);
  expect((await gateway.api("GET", "/transformations/tag")).code).toContain("// prod");
  expect(await gateway.api("GET", "/alerts/settings")).toMatchObject({
    failed_events: 7,
    silent_sources: { [source.id]: 60_000 },
  });
  expect((await apply({}, " --prune")).out).toBe("No changes.\n");
  expect(await apply({ SILENCE: "5000" }, " --dry-run")).toMatchObject({
    code: 2,
    out: expect.stringContaining("~ alert settings\n    ~ silent_sources.café: 60000 → 5000"),
  });
  expect((await apply({ BILLING_RATE: "many" })).err).toContain(
    "prod/over.yaml, line 7: destinations[0].config.rate_limit: " +
      "the variable BILLING_RATE must be a number",
  );
  expect((await apply({ TARGET: "nowhere" })).err).toContain("infra/routes.yaml, line 12:");
});

test("in a filter, a variable that could be a number or text has to say which", async () => {
  const { apply } = await prepare(ROUTES.replace("820982911946154509", '"${ID}"'));
  expect((await apply("", { ID: "42" })).err).toContain("write ${ID:number} or ${ID:text}");
  expect((await apply("", { ID: "acct_42" })).code).toBe(0);
});

test("the editors' schema describes the file", () => {
  const { properties, additionalProperties } = JSON.parse(
    readFileSync("dist/routes.schema.json", "utf8"),
  );
  expect([Object.keys(properties).sort(), additionalProperties]).toEqual([
    ["$schema", "alerts", "tests", ...KINDS].sort(),
    false,
  ]);
});
