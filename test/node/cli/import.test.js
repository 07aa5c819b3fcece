// biome-ignore-all lint/suspicious/noTemplateCurlyInString: variables look like this
import { createHmac } from "node:crypto";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { convert } from "../../../src/cli/import/convert";
import { fetchPages, readPage } from "../../../src/cli/import/hookdeck-api";
import { until, useGateway } from "../support/gateway.js";
import HOOKDECK from "./hookdeck-enums.json";

const gateway = useGateway();
const SECRET = "s3cret-of-hookdeck";
let ids = 0;

function connection({ source, destination, ...rest } = {}) {
  const n = ++ids;
  const config = { url: "https://app.example/hooks", ...destination?.config };
  return {
    id: `web_${n}`,
    name: null,
    source: { id: `src_${n}`, name: `from${n}`, type: "WEBHOOK", authenticated: false, ...source },
    destination: { id: `des_${n}`, name: `to${n}`, type: "HTTP", ...destination, config },
    rules: null,
    ...rest,
  };
}
const page = (models, next) => ({ pagination: { next }, count: models.length, models });
function converted(...records) {
  const { routes, report } = convert([readPage(page(records), "test")]);
  return { ...routes, notes: report.notes.join("\n") };
}
const rulesOf = (...rules) => converted(connection({ rules }));

/** Imports the files, and sets each variable that the command lists. */
async function importAndApply(files, valueFor, ...flags) {
  const { code, out, err } = await gateway.run(["import", "hookdeck", ...files]);
  expect(code, err).toBe(0);
  expect(out + err).not.toContain(SECRET);
  const variables = [...err.matchAll(/^ {2}(\w+): /gm)].map(([, name]) => [name, valueFor(name)]);
  const env = Object.fromEntries(variables);
  const applied = await gateway.run(["apply", gateway.write("routes.yaml", out), ...flags], {
    env,
  });
  return { routes: parse(out), err, applied };
}

test("an imported route acts as it did, from files with a byte-order mark and CRLF", async () => {
  const receiver = await gateway.receiver();
  const code = `addHandler("transform", (request) => {\r
    if (request.body.amount > 99) $transform.fail("too much");\r
    const { query, parsed_query } = request;\r
    request.body = { query, page: parsed_query.page, tag: \`\${process.env.TAG}\` };\r
    return request;\r\n}) // the end`;
  const auth = {
    header_key: "x-sig",
    algorithm: "sha1",
    encoding: "hex",
    webhook_secret_key: SECRET,
  };
  const record = connection({
    description: "costs ${PRICE}",
    source: { name: "shop", authenticated: true, config: { auth_type: "HMAC", auth } },
    destination: { config: { url: receiver.url, auth_type: "HOOKDECK_SIGNATURE", auth: {} } },
    rules: [
      { type: "filter", body: { amount: { $gt: 10 }, mode: { $neq: "test" } }, headers: null },
      { type: "transform", transformation_id: "trs_1" },
    ],
  });
  const saved = (name, models) =>
    gateway.write(name, `\ufeff${JSON.stringify(page(models), null, 2).replaceAll("\n", "\r\n")}`);
  const files = [
    saved("connections.json", [record]),
    saved("transformations.json", [{ id: "trs_1", name: "slim", code, env: { TAG: SECRET } }]),
  ];
  const { applied } = await importAndApply(files, () => "k");
  expect(applied.code, applied.err).toBe(0);

  const { url } = await gateway.api("GET", "/sources/shop");
  const post = async (fields, key = "k") => {
    const body = JSON.stringify(fields);
    const headers = { "x-sig": createHmac("sha1", key).update(body).digest("hex") };
    return (await fetch(`${url}?page=%32`, { method: "POST", headers, body })).status;
  };
  expect(await post({ amount: 50, mode: "live" }, "wrong")).toBe(401);
  for (const amount of [5, 500]) await post({ amount, mode: "live" });
  await post({ amount: 50 });
  await post({ amount: 50, mode: "live" });
  const [call] = await until(() => receiver.calls.length > 0 && receiver.calls);
  expect([call.url, `${call.bytes}`]).toEqual([
    "/?page=%32",
    '{"query":"page=2","page":"2","tag":"k"}',
  ]);
  expect(call.headers["x-hookdeck-signature"]).toBe(
    createHmac("sha256", "k").update(call.bytes).digest("base64"),
  );
  const failed = await until(
    async () => (await gateway.api("GET", "/events?status=FAILED")).models[0],
  );
  expect(failed.failure_message).toMatch(/too much/);
  expect(receiver.calls).toHaveLength(1);
});

test("every type and kind of auth gives a valid file, and no source loses its check", async () => {
  const verified = (type, auth_type) =>
    connection({ source: { type, authenticated: true, config: { auth_type } } });
  const sources = [
    ...HOOKDECK.sourceTypes.map((type) => verified(type)),
    ...HOOKDECK.sourceAuthTypes.map((auth) => verified("WEBHOOK", auth)),
  ];
  const destinations = HOOKDECK.destinationTypes.flatMap((type) =>
    HOOKDECK.destinationAuthTypes.map((auth_type) => {
      const config = { auth_type, ...(type !== "HTTP" && { url: undefined }) };
      return connection({ source: sources[0].source, destination: { type, config } });
    }),
  );
  const VALUES = [
    [/_ALGORITHM$/, "sha256"],
    [/_ENCODING$/, "hex"],
    [/_AUTH_SERVER$/, "https://login.example/token"],
    [/_REGION$/, "eu-west-1"],
  ];
  const file = gateway.write("all.json", page([...sources, ...destinations]));
  const valueFor = (name) => VALUES.find(([pattern]) => pattern.test(name))?.[1] ?? "abcd";
  const { routes, err, applied } = await importAndApply([file], valueFor, "--dry-run");
  // One value cannot be every kind of secret. Nothing else may be wrong with the file.
  const problems = applied.err.split("\n").filter((line) => /routes\.yaml/.test(line));
  expect(problems.map((line) => /The secret must be (.*?)[:,]/.exec(line)?.[1]).sort()).toEqual([
    "the application's public key",
    "the topic's ARN",
    "the verification key",
  ]);

  expect(routes.connections).toHaveLength(sources.length + destinations.length);
  for (const [index, { source }] of sources.entries()) {
    const { type, config } = routes.sources[index];
    expect(config.auth.secret ?? config.auth.api_key ?? config.auth.password).toMatch(/^\$\{/);
    expect(config.auth_type).not.toBeNull();
    const sameCheck =
      type && !config.auth_type ? true : config.auth_type === source.config.auth_type;
    expect(sameCheck || err.includes(`${source.name}: ${source.type} verification is not`)).toBe(
      true,
    );
  }
  for (const { destination } of destinations) {
    const { config } = routes.destinations.find(({ name }) => name === destination.name);
    const named = err.includes(`${destination.name}: ${destination.config.auth_type} is not`);
    expect(Boolean(config.auth_type)).toBe(!named);
  }
});

describe("sources", () => {
  const sourceOf = (source) => {
    const { sources, notes } = converted(connection({ source }));
    return { ...sources[0], notes };
  };

  test.each([
    [{ type: "WOOCOMMERCE", authenticated: true }, { type: "WOO_COMMERCE" }],
    [{ type: "WEBHOOK", config: { auth_type: "STRIPE" } }, { type: "STRIPE" }],
    [{ type: "GITLAB", config: { auth: { api_key: SECRET } } }, { type: "GITLAB" }],
    [{ type: "GITLAB", config: { auth_type: "STANDARD_WEBHOOKS" } }, { type: "GITLAB_SIGNED" }],
    [{ type: "STRIPE" }, { type: "STRIPE", config: { auth_type: null }, notes: "" }],
    [{ type: "SLACK" }, { notes: expect.stringMatching(/handshake is not answered/) }],
    [{ type: "OKTA" }, { notes: expect.stringMatching(/OKTA becomes WEBHOOK/) }],
    [{ type: "PUBLISH_API" }, { config: { auth_type: "API_KEY" } }],
    [
      { config: { auth_type: "HMAC", auth: { algorithm: "md5" } } },
      { config: { auth_type: "API_KEY" }, notes: expect.stringMatching(/md5/) },
    ],
    [
      { config: { allowed_http_methods: ["GET", "QUERY"], trim_payload: true } },
      {
        config: { allowed_http_methods: ["GET"] },
        notes: expect.stringMatching(/trim.*\n.*QUERY/),
      },
    ],
  ])("%j", (source, expected) => {
    expect(sourceOf(source)).toMatchObject(expected);
  });
});

test.each([
  [{ rate_limit: 3, rate_limit_period: "concurrent" }, { max_concurrency: 3 }, /^$/],
  [
    { delivery_policy: { rate: 5, period: "minute" }, delivery_timeout: 900 },
    { rate_limit: 5, rate_limit_period: "minute", timeout: 90_000 },
    /delivery_timeout is lowered/,
  ],
  [
    { auth_type: "API_KEY", auth: { key: "X-Key", api_key: SECRET, to: "header" } },
    { auth_type: "CUSTOM_HEADER", auth: { header_name: "X-Key" } },
    /^$/,
  ],
  [
    { auth_type: "API_KEY", auth: { key: "k", api_key: SECRET, to: "query" } },
    { url: expect.stringMatching(/hooks\?k=\$\{\w+_API_KEY\}$/) },
    /part of the URL/,
  ],
])("a destination's %j", (config, expected, note) => {
  const { destinations, notes } = converted(connection({ destination: { config } }));
  expect(destinations[0].config).toMatchObject(expected);
  expect(notes).toMatch(note);
});

test("delivery groups become a fair rule", () => {
  const groups = { key: "body.shop", rate: 2, rate_period: "second", overrides: { a: {} } };
  const { connections, notes } = converted(
    connection({ destination: { config: { delivery_policy: { groups } } } }),
  );
  expect(connections[0].rules).toEqual([
    { type: "fair", key_fields: ["body.shop"], rate_limit: 2, rate_limit_period: "second" },
  ]);
  expect(notes).toMatch(/overrides .* not carried over/);
});

test("rules keep their meaning", () => {
  const { connections, notes } = rulesOf(
    {
      type: "retry",
      strategy: "linear",
      interval: 5,
      count: null,
      response_status_codes: ["==404", ">=500"],
    },
    { type: "filter", body: { id: 820982911946154508n, gone: null }, headers: {}, path: "" },
    { type: "filter", body: null },
    { type: "deduplicate", window: 1000, exclude_fields: ["body.at"] },
    { type: "delay", delay: 5 },
  );
  expect(connections[0].rules).toEqual([
    {
      type: "retry",
      strategy: "linear",
      interval: 5,
      count: 50,
      response_status_codes: ["404", ">=500"],
    },
    { type: "filter", body: { id: 820982911946154508n, gone: null } },
    { type: "deduplicate", window: 1000, exclude_fields: ["body.at"] },
    { type: "delay", delay: 5 },
  ]);
  expect(notes).toMatch(/no count.*\n.*compares numbers.*\n.*only the body/);
});

test.each([
  [{ rules: [{ type: "filter", body: { a: { $eq: { $ref: "b" } } } }] }, /\$ref/],
  [{ rules: [{ type: "alert" }] }, /no alert rule/],
  [{ rules: [{ type: "delay", delay: 1e10 }] }, /delay\.delay/],
  [{ disabled_at: "2026-01-01" }, /it is disabled/],
  [{ source: { disabled_at: "2026-01-01" } }, /source is disabled/],
  [{ destination: { type: "KAFKA" } }, /no KAFKA/],
])("a connection with %j is left out, and named", (fields, reason) => {
  const { connections, notes } = converted(connection(fields));
  expect(connections).toEqual([]);
  expect(notes).toMatch(reason);
});

test("names become distinct, and a record that appears twice is one entry", () => {
  const first = connection({ name: "orders" });
  const { connections, sources } = converted(
    first,
    first,
    connection({ name: "orders", source: first.source }),
  );
  expect(connections.map(({ name }) => name)).toEqual(["orders", "orders-2"]);
  expect(sources).toHaveLength(1);
});

test.each([
  ['{"models":[', /not valid JSON: line 1/],
  [{ code: "UNAUTHORIZED", status: 401 }, /no answer of Hookdeck's/],
  [page([connection({ source: { type: undefined } })]), /record 1: source\.type: .*2025-01-01/],
  [
    page([connection({ rules: [{ type: "transform", transformation_id: "trs_9" }] })]),
    /trs_9 is missing/,
  ],
])("bad input is refused, and nothing is printed (%#)", async (content, message) => {
  const result = await gateway.run(["import", "hookdeck", gateway.write("bad.json", content)]);
  expect(result).toMatchObject({ code: 1, out: "", err: expect.stringMatching(message) });
});

test("a missing page is pointed out, and the instance's key is not used", async () => {
  const file = gateway.write("first.json", page([connection()], "web_2"));
  expect((await gateway.run(["import", "hookdeck", file])).err).toMatch(/more connections/);
  const bare = await gateway.run("import hookdeck", { env: { FASTHOOK_API_KEY: gateway.key } });
  expect(bare).toMatchObject({ code: 1, err: expect.stringMatching(/either files or/) });
});

test("with a key, every page is fetched", async () => {
  const asked = [];
  const fetcher = async (url, { headers }) => {
    if (headers.authorization !== "Bearer k") return new Response("", { status: 401 });
    asked.push(url.split("/").at(-1));
    if (url.includes("transformations")) return Response.json(page([]));
    return Response.json(page([connection()], url.includes("next=") ? undefined : "web_x"));
  };
  expect(convert(await fetchPages("k", fetcher)).routes.connections).toHaveLength(2);
  expect(asked).toEqual([
    "connections?limit=250",
    "connections?limit=250&next=web_x",
    "transformations?limit=250",
  ]);
  await expect(fetchPages("other", fetcher)).rejects.toThrow(/refused the key/);
});
