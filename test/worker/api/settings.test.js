import { describe, expect, test } from "vitest";
import { connectionSchema } from "../../../src/model/schemas/connections";
import { destinationSchema } from "../../../src/model/schemas/destinations";
import { sourceSchema } from "../../../src/model/schemas/sources";
import { transformationSchema } from "../../../src/model/schemas/transformations";
import {
  api,
  newConnection,
  newDestination,
  newSource,
  newTransformation,
  racedBy,
  storedRow,
  uniqueName,
} from "./client";

const basic = { auth_type: "BASIC_AUTH", auth: { username: "user", password: "hunter2" } };

describe.each([
  [
    "sources",
    sourceSchema,
    () => newSource({ type: "STRIPE", config: { auth: { secret: "hunter2" } } }),
  ],
  ["destinations", destinationSchema, () => newDestination(basic)],
  ["connections", connectionSchema, () => newConnection({ rules: [{ type: "retry", count: 3 }] })],
  [
    "transformations",
    transformationSchema,
    () => newTransformation(undefined, { env: { TOKEN: "hunter2" } }),
  ],
])("%s", (kind, schema, create) => {
  test("a record fits its schema, hides secrets, and is found by id, name and list", async () => {
    const record = await create();
    expect(schema.parse(record)).toEqual(record);
    expect(JSON.stringify([record, await storedRow(kind, record.id)])).not.toContain("hunter2");
    expect(await api("GET", `/${kind}/${record.id}`)).toEqual(record);
    expect(await api("GET", `/${kind}/${record.name}`)).toEqual(record);
    expect((await api("GET", `/${kind}?name=${record.name}`)).models).toEqual([record]);
  });

  test("sending a record back changes nothing", async () => {
    const record = await create();
    const before = await storedRow(kind, record.id);
    for (const path of [`/${kind}/${record.id}`, `/${kind}`])
      expect(await api("PUT", path, record)).toEqual(record);
    expect(await storedRow(kind, record.id)).toEqual(before);
  });

  test("a name can be changed, is taken until deletion, and may hold any text", async () => {
    const name = `a/b, 100% "é" ${uniqueName()}`;
    const record = await api("PATCH", `/${kind}/${(await create()).id}`, { name });
    const again = {
      ...record,
      ...(record.config && { config: record.config.url ? { url: record.config.url } : null }),
      ...(record.env && { env: null }),
    };
    expect((await api("POST", `/${kind}`, again, 409)).error).toBe("name_in_use");
    expect(await api("DELETE", `/${kind}/${encodeURIComponent(name)}`)).toEqual({
      id: record.id,
      deleted: true,
    });
    for (const method of ["GET", "PATCH", "DELETE"])
      await api(method, `/${kind}/${record.id}`, undefined, 404);
    expect((await api("PUT", `/${kind}`, again)).id).not.toBe(record.id);
  });

  test("If-Match refuses a write to a record that has been edited since", async () => {
    const record = await create();
    const path = `/${kind}/${record.id}`;
    const at = (version) => ({ headers: { "if-match": `"${version}"` } });
    const edited = await api("PATCH", path, { description: "first" }, 200, at(record.version));
    expect(edited.version).toBe(record.version + 1);
    for (const [method, to, body] of [
      ["PATCH", path, { description: "second" }],
      ["PUT", `/${kind}`, record],
      ["PUT", `/${kind}`, { ...record, name: uniqueName() }],
      ["DELETE", path],
    ])
      expect((await api(method, to, body, 412, at(record.version))).error).toBe(
        "changed_meanwhile",
      );
    const rival = racedBy(() => api("PATCH", path, { description: "rival" }));
    await api("PATCH", path, { description: "late" }, 412, { ...at(edited.version), ...rival });
    await api("PATCH", path, {}, 400, at("yesterday"));
    expect((await api("GET", path)).description).toBe("rival");
  });

  test("a change does not undo one that got in before its write", async () => {
    const [path, name] = [`/${kind}/${(await create()).id}`, uniqueName()];
    const rival = racedBy(() => api("PATCH", path, { description: "rival" }));
    expect(await api("PATCH", path, { name }, 200, rival)).toMatchObject({
      name,
      description: "rival",
    });
  });
});

test("simultaneous changes to different keys of a config all take effect", async () => {
  const path = `/destinations/${(await newDestination()).id}`;
  const config = {
    rate_limit: 5,
    timeout: 500,
    max_concurrency: 2,
    path: "/p",
    http_method: "PUT",
    refresh_signature: false,
  };
  await Promise.all(
    Object.entries(config).map(([key, value]) => api("PATCH", path, { config: { [key]: value } })),
  );
  expect((await api("GET", path)).config).toMatchObject(config);
});

test("of two calls that create one name, a POST is refused and a PUT replaces", async () => {
  const [first, second] = [uniqueName(), uniqueName()];
  await api(
    "POST",
    "/sources",
    { name: first },
    409,
    racedBy(() => newSource({ name: first })),
  );
  await api(
    "PUT",
    "/sources",
    { name: second, description: "last" },
    200,
    racedBy(() => newSource({ name: second })),
  );
  expect((await api("GET", `/sources?name=${second}`)).models).toMatchObject([
    { description: "last" },
  ]);
});

test("replacing resets what is left out, but not the URL, verification or state", async () => {
  const source = await newSource({
    description: "old",
    config: { allowed_http_methods: ["get"], ...basic },
    disabled_at: "now",
  });
  expect(await api("PUT", "/sources", { name: source.name })).toMatchObject({
    id: source.id,
    url: source.url,
    description: null,
    status: "disabled",
    disabled_at: source.disabled_at,
    config: {
      allowed_http_methods: ["POST", "PUT", "PATCH", "DELETE"],
      auth_type: "BASIC_AUTH",
      auth: { username: "user", password: "[redacted]" },
    },
  });
});

test("null puts a key of a config back to its default", async () => {
  const { id } = await newDestination({ timeout: 500, rate_limit: 9, method: "patch" });
  const { config } = await api("PATCH", `/destinations/${id}`, {
    config: { timeout: null, rate_limit: null },
  });
  expect(config).toMatchObject({
    url: "https://receiver.test/hook",
    timeout: 30_000,
    rate_limit: null,
    http_method: "PATCH",
  });
  expect(
    (await api("PATCH", `/destinations/${id}`, { config: { url: null } }, 400)).message,
  ).toMatch(/^config\.url/);
});

test("a source is switched by route, by disabled_at or by status", async () => {
  const source = await newSource();
  const path = `/sources/${source.id}`;
  const disabled = await api("POST", `${path}/disable`);
  expect((await api("PUT", `${path}/disable`)).disabled_at).toBe(disabled.disabled_at);
  expect((await api("PUT", path, { ...disabled, disabled_at: null })).status).toBe("enabled");
  expect((await api("PUT", path, { ...source, status: "disabled" })).disabled_at).not.toBeNull();
  expect((await api("PUT", `${path}/enable`)).disabled_at).toBeNull();
});

test("pages hold each record once, in both directions", async () => {
  const [source, destination] = [await newSource(), await newDestination()];
  const ids = [];
  for (const name of "abcde")
    ids.push(
      (await newConnection({ name, source_id: source.id, destination_id: destination.id })).id,
    );
  for (const [dir, expected] of [
    ["asc", ids],
    ["desc", ids.toReversed()],
  ]) {
    const list =
      `/connections?source_id=src_alerts&source_id=${source.name}` +
      `&destination_id=${destination.id}&limit=2&dir=${dir}`;
    const pages = [await api("GET", list)];
    while (pages.at(-1).next)
      pages.push(await api("GET", `${list}&cursor=${pages.at(-1).next_cursor}`));
    expect(pages.map((page) => page.count)).toEqual([2, 2, 1]);
    expect(pages.flatMap((page) => page.models.map(({ id }) => id))).toEqual(expected);
  }
  await api("GET", "/connections?cursor=junk", undefined, 400);
  await api("GET", "/connections?source_id=no-such-source", undefined, 400);
});

test("a page of long records ends early, and its cursor goes on", async () => {
  const ids = [];
  for (let n = 0; n < 7; n++)
    ids.unshift((await newTransformation(`/*${"€".repeat(249_000)}*/`)).id);
  const first = await api("GET", "/transformations?limit=7");
  const second = await api("GET", `/transformations?limit=1&cursor=${first.next}`);
  expect(first.count).toBe(6);
  expect([...first.models, ...second.models].map(({ id }) => id)).toEqual(ids);
});

test("the built-in source can be used but not changed, and is listed only when used", async () => {
  const listed = async () =>
    (await api("GET", "/sources?limit=255")).models.some(({ id }) => id === "src_alerts");
  expect((await api("GET", "/sources?name=fasthook-alerts")).models).toMatchObject([
    { type: "ALERTS", url: null },
  ]);
  await api("PUT", "/sources", { name: "fasthook-alerts" }, 409);
  for (const line of ["PATCH ", "DELETE ?force=true", "PUT /disable"]) {
    const [method, suffix] = line.split(" ");
    expect((await api(method, `/sources/src_alerts${suffix}`, undefined, 409)).error).toBe(
      "built_in",
    );
  }
  expect(await listed()).toBe(false);
  const { id } = await newConnection({ source_id: "fasthook-alerts" });
  expect(await listed()).toBe(true);
  await api("DELETE", `/connections/${id}`);
});

test("a connection's version stays when only what it uses is edited", async () => {
  const script = await newTransformation();
  const { id, version, source_id } = await newConnection({
    rules: [{ type: "transform", transformation_id: script.id }],
  });
  await api("PATCH", `/transformations/${script.id}`, { env: { A: "b" } });
  await api("PATCH", `/sources/${source_id}`, { config: basic });
  expect((await api("GET", `/connections/${id}`)).version).toBe(version);
});

test("alert settings have a version, and can be sent back after a source is deleted", async () => {
  const [kept, gone] = [await newSource(), await newSource()];
  const silent_sources = { [kept.name]: 60_000, [gone.id]: 60_000 };
  const read = await api("PATCH", "/alerts/settings", { silent_sources });
  await api("DELETE", `/sources/${gone.id}`);
  expect((await api("GET", "/alerts/settings")).silent_sources).toEqual({ [kept.id]: 60_000 });
  const headers = { "if-match": `"${read.version}"` };
  expect(
    await api("PUT", "/alerts/settings", { ...read, failed_events: 9 }, 200, { headers }),
  ).toEqual({
    ...read,
    failed_events: 9,
    version: read.version + 1,
    silent_sources: { [kept.id]: 60_000 },
  });
  await api("PATCH", "/alerts/settings", { failed_events: 2 }, 412, { headers });
  const unknown = await api("PATCH", "/alerts/settings", { silent_sources: { "a.b": 1000 } }, 400);
  expect(unknown.issues[0].path).toEqual(["silent_sources", "a.b"]);
});
