import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import {
  api,
  call,
  newConnection,
  newDestination,
  newSource,
  newTransformation,
  racedBy,
  scriptOf,
  send,
  storedRow,
  uniqueName,
} from "./client";

const transformBy = ({ name }) => [{ type: "transform", transformation_id: name }];
const logHead = ({ id }) =>
  env.DB.prepare("SELECT max(last_key) AS seq FROM chunks WHERE owner = ?").bind(id).first("seq");

test("ends and transformations can be given by name, and are stored by id", async () => {
  const [source, destination, transformation] = [
    await newSource(),
    await newDestination(),
    await newTransformation(),
  ];
  const given = {
    source_id: source.name,
    destination: { id: destination.name },
    rules: transformBy(transformation),
  };
  expect(await api("POST", "/connections", given)).toMatchObject({
    name: `${source.name}-to-${destination.name}`,
    source,
    destination_id: destination.id,
    rules: [{ transformation_id: transformation.id }],
  });
});

test("what a connection refers to must exist, and its ends stay", async () => {
  const [{ id, name, source_id }, other] = [await newConnection(), await newDestination()];
  for (const [method, path, body, field] of [
    ["POST", "", { source_id }, "destination_id: is required"],
    ["POST", "", { source_id: "nothing", destination_id: other.id }, "source_id: there is no"],
    ["PUT", "", { name, source_id, destination_id: other.id }, "destination_id: the destination"],
    ["PATCH", `/${id}`, { destination: { id: other.id } }, "destination_id: the destination"],
    ["PATCH", `/${id}`, { rules: transformBy({ name: "nothing" }) }, "rules[0].transformation_id"],
  ]) {
    expect((await api(method, `/connections${path}`, body, 400)).message).toContain(field);
  }
});

test("a name that two sources share does not pick a connection", async () => {
  const name = uniqueName();
  const [first] = [await newConnection({ name }), await newConnection({ name })];
  expect((await api("PUT", `/connections/${name}/pause`, undefined, 409)).message).toContain(
    first.id,
  );
});

test("the deduplication window has the instance's ceiling", async () => {
  const path = `/connections/${(await newConnection()).id}`;
  const body = { rules: [{ type: "deduplicate", window: 3_600_001 }] };
  expect((await api("PATCH", path, body, 400)).message).toMatch(/^rules\[0\]\.window/);
  await api("PATCH", path, body, 200, { bindings: { MAX_DEDUP_WINDOW_MS: "86400000" } });
});

test("long integers in rules keep their digits", async () => {
  const path = `/connections/${(await newConnection()).id}`;
  const rules = '"rules":[{"type":"filter","body":{"id":820982911946154509}}]';
  await api("PATCH", path, `{${rules}}`);
  await api("PATCH", path, { description: "rules stay" });
  expect((await call("GET", path)).text).toContain(rules);
});

test("replacing keeps a pause, and paused_at lifts it", async () => {
  const { id, source_id, destination_id } = await newConnection({
    rules: [{ type: "delay", delay: 5 }],
  });
  const { paused_at } = await api("PUT", `/connections/${id}/pause`);
  expect(await api("PUT", "/connections", { source_id, destination_id })).toMatchObject({
    id,
    paused_at,
    rules: [],
  });
  expect((await api("PATCH", `/connections/${id}`, { paused_at: null })).paused_at).toBeNull();
});

test("only creation and changes to routing are marked with the log's head", async () => {
  const source = await newSource();
  await send(source);
  const { id } = await newConnection({ source_id: source.id });
  let mark = await logHead(source);
  expect(await storedRow("connections", id)).toMatchObject({ changed_seq: mark, routed_seq: mark });
  for (const [change, marks] of [
    [{ paused_at: "now", description: "x", rules: [] }, false],
    [{ rules: [{ type: "retry", count: 1 }] }, true],
    [{ disabled_at: "now" }, true],
  ]) {
    await send(source);
    await api("PATCH", `/connections/${id}`, change);
    if (marks) mark = await logHead(source);
    const row = await storedRow("connections", id);
    expect([row.changed_seq, row.synced_version]).toEqual([mark, row.version]);
  }
});

test("a change to a source's auth or to a transformation reaches their connections", async () => {
  const transformation = await newTransformation();
  const [connection, bystander] = [
    await newConnection({ rules: transformBy(transformation) }),
    await newConnection(),
  ];
  await api("PATCH", `/sources/${connection.source_id}`, { type: "GITHUB" });
  await api("PATCH", `/transformations/${transformation.id}`, {
    code: scriptOf("return { ...request };"),
  });
  expect(await storedRow("connections", connection.id)).toMatchObject({
    version: 3,
    synced_version: 3,
  });
  expect((await storedRow("connections", bystander.id)).version).toBe(1);
});

test.each(["source", "destination"])(
  "a %s in use is deleted only with force, and loses its secret",
  async (end) => {
    const connection = await newConnection();
    const path = `/${end}s/${connection[end].id}`;
    await api("PATCH", path, {
      config: { auth_type: "BASIC_AUTH", auth: { username: "u", password: "p" } },
    });
    expect((await api("DELETE", path, undefined, 409)).message).toContain(connection.name);
    await api("DELETE", `${path}?force=true`);
    await api("GET", `/connections/${connection.id}`, undefined, 404);
    expect(await storedRow(`${end}s`, connection[end].id)).toMatchObject({
      auth: null,
      deleted_at: expect.any(Number),
    });
  },
);

test("a connection with a waiting event is deleted only with force, which cancels it", async () => {
  const { id, source } = await newConnection({ paused_at: "now" });
  await send(source);
  expect((await api("DELETE", `/connections/${id}`, undefined, 409)).message).toContain(
    "1 waiting event.",
  );
  await api("DELETE", `/connections/${id}?force=true`);
  const statuses = async () =>
    (await api("GET", `/events?connection_id=${id}&status=CANCELLED`)).count;
  await expect.poll(statuses, { timeout: 20_000 }).toBe(1);
});

test("a transformation in use cannot be deleted", async () => {
  const transformation = await newTransformation();
  const { id } = await newConnection({ rules: transformBy(transformation) });
  await api("DELETE", `/transformations/${transformation.id}?force=true`, undefined, 409);
  await api("DELETE", `/connections/${id}`);
  await api("DELETE", `/transformations/${transformation.id}`);
});

test.each(["source", "destination", "transformation"])(
  "no race leaves a connection without its %s",
  async (noun) => {
    for (const deletionWins of [true, false]) {
      const parts = {
        source: await newSource(),
        destination: await newDestination(),
        transformation: await newTransformation(),
      };
      const body = {
        source_id: parts.source.id,
        destination_id: parts.destination.id,
        rules: transformBy(parts.transformation),
      };
      const [create, remove] = [
        ["POST", "/connections", body],
        ["DELETE", `/${noun}s/${parts[noun].id}`, undefined],
      ];
      if (deletionWins)
        await api(
          ...create,
          400,
          racedBy(() => api(...remove)),
        );
      else
        await api(
          ...remove,
          409,
          racedBy(() => api(...create)),
        );
    }
  },
);
