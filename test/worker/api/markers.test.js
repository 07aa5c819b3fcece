// Plants a marker in each kind of private data, reads all that each scope can reach, and compares
// where the markers turn up with the table in docs/security.md.

import { env } from "cloudflare:workers";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { routes } from "../../../src/api/routes";
import { BACKUP_TABLES } from "../../../src/model/schemas/backup";
import { SCOPES } from "../../../src/model/schemas/keys";
import { searchForAny } from "../../../src/store/search/query";
import { bulk, connect, events, post, request, send } from "../../support/gateway";
import { startReceiver } from "../../support/receiver";
import { archiveAll, tick } from "../../support/upkeep";
import { until } from "../../support/waiting";
import { api, call, newDestination, newKey, newSource, newTransformation, ORIGIN } from "./client";

const NAMES = "payload redacted reply log sourceSecret destinationSecret env".split(" ");
const MARKERS = Object.fromEntries(NAMES.map((name, n) => [name, `marker${n}x7q`]));
const READERS = ["payload", "reply", "log", "sourceUrl"];
const MAY_SEE = {
  "control:observe": [],
  "control:read": READERS,
  "control:execute": READERS,
  "control:write": READERS,
  "audit:read": [],
  "tunnel:connect": ["payload", "redacted"],
  "pull:consume": ["payload", "redacted"],
  admin: [...READERS, "redacted", "signingSecret"],
};

const { payload, redacted } = MARKERS;
const webhook = (source, email) =>
  send(
    source,
    { city: payload, email },
    { path: `?email=${email}`, headers: { "x-key": MARKERS.sourceSecret, "x-email": email } },
  );

const log = [];
const keys = { admin: env.FASTHOOK_API_KEY };
let guarded, laptop, consumer, ids;

async function transforming(code) {
  const { id } = await newTransformation(code, { env: { TOKEN: MARKERS.env } });
  return [{ type: "transform", transformation_id: id }];
}

async function receiving(body) {
  const { url } = await startReceiver({ status: 500, body });
  const auth = { token: MARKERS.destinationSecret };
  return newDestination({ url, auth_type: "BEARER_TOKEN", auth });
}

beforeAll(async () => {
  for (const level of ["log", "warn", "error"])
    vi.spyOn(console, level).mockImplementation((...parts) => log.push(parts.join(" ")));
  for (const scope of SCOPES) keys[scope] = (await newKey(scope)).api_key;
  const auth = { header_name: "x-key", api_key: MARKERS.sourceSecret };
  const config = { auth_type: "API_KEY", auth };
  const redact = ["body.email", "query.email", "headers.x-email"];
  const open = await newSource({ config });
  guarded = await newSource({ config: { ...config, redact } });
  laptop = await newDestination({ url: null }, { type: "CLI" });
  consumer = await newDestination({ url: null }, { type: "PULL" });

  // The log's marker is not in the code, which anyone who reads settings can see.
  const logs = `console.log("${MARKERS.log.slice(0, 3)}" + "${MARKERS.log.slice(3)}");`;
  const moves = "console.log(request.body.email); request.body = { moved: request.body.email };";
  const throws = "throw new Error(request.body.email + request.body.city);";
  const echo = await receiving(`No such user: ${redacted}`);
  await connect(open, await receiving(MARKERS.reply), await transforming(`${logs} return request`));
  await connect(open, await receiving("no"), await transforming(throws));
  await connect(guarded, echo);
  await connect(guarded, await receiving("no"), await transforming(`${moves} return request`));
  await connect(guarded, await receiving("no"), await transforming(throws));
  await connect(guarded, laptop, [{ type: "fair", key_fields: ["body.email"] }]);
  await connect(guarded, consumer);
  await connect({ id: "src_alerts" }, await newDestination({ url: null }, { type: "MOCK_API" }));

  await webhook(open, "nobody");
  await webhook(guarded, redacted);
  await post(guarded, `{"email": "${redacted}`, { headers: { "x-key": "wrong" } });
  await events({ status: "FAILED" }, 5);
  await bulk("events", { type: "event_bulk_dismiss", value: redacted });
  await tick();

  MARKERS.sourceUrl = guarded.url.split("/").at(-1);
  MARKERS.signingSecret = (await api("GET", "/project-secrets")).signing_secret;
  MARKERS.apiKey = keys["control:write"];
  const idsAt = async (path) => (await api("GET", path)).models.map(({ id }) => id);
  ids = { "events/bulk_operations": await idsAt("/events/bulk_operations") };
  const settings = ["sources", "destinations", "connections", "transformations"];
  for (const kind of [...settings, "requests", "events", "attempts", "audit"])
    ids[kind] = await idsAt(`/${kind}`);
});

afterAll(() => vi.restoreAllMocks());

/** Every GET of the table of routes, for every record that its path can name. */
async function readingPaths({ path, query }) {
  if (path.endsWith(":table")) return BACKUP_TABLES.map((table) => path.replace(":table", table));
  if (path === "/backup/object")
    return (await env.BUCKET.list()).objects.map(({ key }) => `${path}?key=${key}`);
  const [, kind] = /^\/(.*?)\/:id/.exec(path) ?? [];
  const paths = kind ? (ids[kind] ?? []).map((id) => path.replace(":id", id)) : [path];
  if (path.endsWith(":execution_id")) {
    const lists = paths.map((one) => one.replace("/:execution_id", ""));
    const pages = await Promise.all(lists.map((list) => api("GET", list)));
    return pages.flatMap(({ models }, n) => models.map(({ id }) => `${lists[n]}/${id}`));
  }
  return query?.shape.include ? paths.map((one) => `${one}?include=data`) : paths;
}

async function throughTunnel(key) {
  const headers = { upgrade: "websocket", authorization: `Bearer ${key}` };
  const { webSocket } = await request(`${ORIGIN}/connect?destination_id=${laptop.id}`, { headers });
  if (!webSocket) return "";
  const frames = [];
  webSocket.accept();
  webSocket.addEventListener("message", ({ data }) => void frames.push(data));
  const delivery = await until(() => frames.find((frame) => frame.includes('"delivery"')));
  webSocket.close();
  return delivery;
}

async function everythingFor(scope) {
  const key = keys[scope];
  const { scopes } = await api("GET", "/auth/me", undefined, 200, { key });
  const texts = [];
  const read = async (method, path, body) =>
    texts.push([`${method} ${path}`, (await call(method, path, body, { key })).text]);
  // That the other routes refuse this caller is the subject of every-endpoint.test.js.
  const admitted = routes.filter((route) => [...scopes, "key", "open"].includes(route.scope));
  for (const route of admitted.filter(({ method }) => method === "GET"))
    for (const path of await readingPaths(route)) await read("GET", path);
  for (const transformation_id of ids.transformations) {
    const code = 'addHandler("transform", (request, context) => ({ body: context.env }));';
    await read("POST", "/transformations/run", { transformation_id, code, request: {} });
  }
  if (scope === "pull:consume") await read("POST", `/destinations/${consumer.id}/pull`, {});
  if (scope !== "admin") texts.push(["the tunnel", await throughTunnel(key)]);
  return texts;
}

const namesIn = (text) => Object.keys(MARKERS).filter((name) => text.includes(MARKERS[name]));

// The tunnel and the pull come last, since they take the waiting events.
const LAST = ["tunnel:connect", "pull:consume"];
test.each(["admin", ...SCOPES.filter((scope) => !LAST.includes(scope)), ...LAST])(
  "%s sees what the docs say, and nothing else",
  async (scope) => {
    const found = (await everythingFor(scope)).flatMap(([place, text]) =>
      namesIn(text).map((name) => ({ name, place })),
    );
    expect(found.filter(({ name }) => !MAY_SEE[scope].includes(name))).toEqual([]);
    expect(new Set(found.map(({ name }) => name))).toEqual(new Set(MAY_SEE[scope]));
  },
);

const searchesFor = (text, field) => [
  { q: text },
  { value: text },
  { body: { [field]: text } },
  { body: { [field]: { $startsWith: text.slice(0, 8) } } },
];

/** What a count, a list and a dry run say. */
async function matches(scope, subject, search) {
  const options = { key: keys[scope] };
  const filter = { ...search, source_id: guarded.id };
  const query = new URLSearchParams(
    Object.entries(filter).map(([name, one]) => [name, one.length ? one : JSON.stringify(one)]),
  );
  const answers = [
    await call("GET", `/${subject}/count?${query}`, undefined, options),
    await call("GET", `/${subject}?${query}`, undefined, options),
    await call("POST", `/${subject}/bulk_operations`, { filter, dry_run: true }, options),
  ];
  return answers.map(({ status, body }) =>
    status === 200 ? (body.count ?? body.total_count) > 0 : status,
  );
}

test.each(["requests", "events"])("a search of %s confirms no guess", async (subject) => {
  const inHead = [{ query: { email: redacted } }, { headers: { "x-email": redacted } }];
  for (const search of [...searchesFor(redacted, "email"), ...inHead]) {
    expect(await matches("admin", subject, search)).toEqual([true, true, true]);
    expect(await matches("control:write", subject, search)).toEqual([false, false, false]);
  }
  for (const search of searchesFor(payload, "city")) {
    expect(await matches("control:write", subject, search)).toEqual([true, true, true]);
    expect(await matches("control:observe", subject, search)).toEqual([403, 403, 403]);
  }
  const secret = { q: MARKERS.sourceSecret };
  expect(await matches("admin", subject, secret)).toEqual([false, false, false]);
});

test("the index opens no chunk for a guess, and follows a change of what is redacted", async () => {
  const source = await newSource();
  await send(source, { email: "indexed@example.com", city: "Arles" });
  const opened = async (value) => {
    await archiveAll();
    return (await searchForAny(env, [value])).documents.length;
  };
  const found = async (scope) =>
    (
      await api("GET", "/requests/count?value=indexed@example.com", undefined, 200, {
        key: keys[scope],
      })
    ).count;
  expect(await opened("indexed@example.com")).toBe(1);

  await api("PATCH", `/sources/${source.id}`, { config: { redact: ["body.email"] } });
  expect([await opened("indexed@example.com"), await opened("arles")]).toEqual([0, 1]);
  expect([await found("control:read"), await found("admin")]).toEqual([0, 1]);

  await api("PATCH", `/sources/${source.id}`, { config: { redact: null } });
  expect(await found("control:read")).toBe(1);
  expect([await opened("indexed@example.com"), await found("control:read")]).toEqual([1, 1]);
});

test("a bulk operation searches with the rights of whoever started it", async () => {
  const [byAdmin] = (await api("GET", "/events/bulk_operations")).models;
  expect([byAdmin.done_count, byAdmin.filter]).toEqual([3, { value: redacted }]);
  const options = { key: keys["control:execute"] };
  const started = await api("POST", "/events/bulk_operations", { value: redacted }, 201, options);
  expect(started.total_count).toBe(0);
  await api("POST", "/events/bulk_operations", { value: redacted, unredacted: true }, 400, options);
});

test("only the admin key shows a redacted field again, and deleting does not", async () => {
  const [path, options] = [`/sources/${guarded.id}`, { key: keys["control:write"] }];
  const { redact } = guarded.config;
  for (const fewer of [null, redact.slice(1)])
    await api("PATCH", path, { config: { redact: fewer } }, 403, options);
  await api(
    "PATCH",
    path,
    { config: { redact: [...redact, "path"], retention_days: 90 } },
    200,
    options,
  );
  expect((await api("PUT", "/sources", { name: guarded.name }, 200, options)).config).toMatchObject(
    {
      redact: [...redact, "path"],
      retention_days: 90,
    },
  );
  await api("PATCH", path, { config: { redact } });
  for (const wrong of ["email", "method"])
    await api("PATCH", path, { config: { redact: [wrong] } }, 400);
  await api("DELETE", `${path}?force=true`, undefined, 200, options);
  for (const list of ["/requests?include=data", "/events?include=data", "/attempts"])
    expect((await call("GET", list, undefined, options)).text).not.toContain(redacted);
});

test("the Worker's log holds no marker", () => {
  expect(namesIn(log.join("\n"))).toEqual([]);
});
