import { createHash } from "node:crypto";
import {
  appendFileSync,
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { resolve } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { beforeAll, describe, expect, test } from "vitest";
import { BACKUP_TABLES, FORMAT1_TABLES, isRecordTable } from "../../../src/model/schemas/backup";
import { countBecomes, refused, send, succeeded, TOKEN, useMachine } from "./fixtures.js";

const { machine, receiver, addRoute, folderWithKeyOf } = useMachine();

const BODIES = [
  Buffer.from('{"id":12345678901234567890,"name":"Zoë \\u0000 😀"}'),
  Buffer.from([0, 255, 254, 1, 10, 13]),
  Buffer.alloc(0),
  Buffer.alloc(3 * 2 ** 20, Buffer.from([200, 0, 7])),
  // Together more than one slice, and six times as long once escaped.
  ...Array.from({ length: 10 }, (_, n) => Buffer.alloc(120_000 + n, 1)),
];

const digest = (bytes) => createHash("sha256").update(bytes).digest("hex");
const receivedAt = (path) =>
  receiver.calls
    .filter((one) => one.path === path)
    .map(({ body }) => digest(body))
    .sort();

test("every table is backed up, or derived", () => {
  const folder = resolve(import.meta.dirname, "../../../migrations/meta");
  const snapshot = readdirSync(folder)
    .filter((name) => name.endsWith("_snapshot.json"))
    .sort()
    .at(-1);
  const { tables } = JSON.parse(readFileSync(resolve(folder, snapshot), "utf8"));
  const ofRecords = [
    "chunks",
    "totals",
    "request_replays",
    ...FORMAT1_TABLES.map((name) => `format1_${name}`),
  ];
  const ofWorkInHand = ["bulk_slices", "erasures", "pending_deletes"];
  const copied = BACKUP_TABLES.filter((table) => !isRecordTable(table));
  expect([...copied, ...ofRecords, ...ofWorkInHand].sort()).toEqual(Object.keys(tables).sort());
});

describe("an instance with finished, held and retrying events", () => {
  const routes = {};
  const history = async (instance) => ({
    requests: (await instance.get("/requests?include=data")).models,
    attempts: (await instance.get(`/attempts?connection_id=${routes.done.id}`)).models,
    finished: (await instance.get(`/events?connection_id=${routes.done.id}`)).models,
    signing: await instance.get("/project-secrets"),
  });
  let original;
  let before;
  let readKey;

  beforeAll(async () => {
    receiver.down.add("/retrying");
    original = await machine.serve("original");
    const code =
      'addHandler("transform", (request) => ({ ...request, body: { tag: process.env.TAG } }));';
    const { id } = await original.call("POST", "/transformations", {
      name: "tag",
      code,
      env: { TAG: "sealed" },
    });
    routes.done = await addRoute(original, "done");
    routes.held = await addRoute(original, "held");
    routes.transformed = await addRoute(original, "transformed", [
      { type: "transform", transformation_id: id },
    ]);
    routes.retrying = await addRoute(original, "retrying", [
      { type: "retry", strategy: "linear", interval: 2000, count: 50 },
    ]);
    for (const { id } of [routes.held, routes.transformed])
      await original.call("POST", `/connections/${id}/pause`);
    for (const body of BODIES) await send(original, routes.held, body);
    for (const body of BODIES.slice(0, 4))
      await Promise.all([routes.done, routes.retrying].map((route) => send(original, route, body)));
    await send(original, routes.transformed, "{}", "application/json");
    await countBecomes(original, "status=successful", 4);
    await countBecomes(original, "status=hold", BODIES.length + 1);
    await countBecomes(original, "status=scheduled&response_status=503", 4);
    readKey = (
      await original.call("POST", "/project-api-keys", {
        name: "reader",
        scopes: ["control:write"],
      })
    ).data.api_key;
    before = await history(original);
  });

  test("only the admin key reaches the routes, and bad input is named", async () => {
    for (const [method, path] of [
      ["GET", "/backup"],
      ["GET", "/backup/tables/sources"],
      ["GET", "/backup/objects?prefix=bodies/"],
      ["POST", "/rebuild"],
    ]) {
      expect((await original.request(method, path, undefined, readKey)).status).toBe(403);
    }
    await expect(original.get("/backup/tables/sqlite_master")).rejects.toThrow("404");
    await expect(original.get("/backup/tables/request_records?after=nonsense")).rejects.toThrow(
      "invalid_cursor",
    );
    await expect(original.get("/backup/object?key=sources/x")).rejects.toThrow("400");
    await expect(original.call("PUT", "/restores/x/tables/sources", { rows: [] })).rejects.toThrow(
      "not_restoring",
    );
  });

  test("a slice is bounded by bytes", async () => {
    const { rows } = await original.get("/backup/tables/request_records");
    expect(rows.length).toBeLessThan(before.requests.length);
    expect(JSON.stringify(rows).length).toBeLessThan(3 * 2 ** 20);
  });

  test("a running folder is backed up to private files that hold no secret", async () => {
    expect(await machine.run("backup --data original --to live")).toMatchObject(succeeded);
    const key = readFileSync(machine.path("original/encryption-key"), "utf8").trim();
    for (const name of readdirSync(machine.path("live")).filter((name) => name.endsWith(".gz"))) {
      const text = gunzipSync(readFileSync(machine.path("live", name))).toString();
      for (const secret of [TOKEN, key, original.key, readKey, before.signing.signing_secret])
        expect(text).not.toContain(secret);
      expect(statSync(machine.path("live", name)).mode & 0o777).toBe(0o600);
    }
    expect(await machine.run("backup --data original --to live")).toMatchObject(
      refused("is not empty"),
    );
    expect(await machine.run("restore --data original --from live")).toMatchObject(
      refused("needs an empty one"),
    );
  });

  test("a stopped folder is backed up without sending what is due", async () => {
    await original.stop();
    receiver.calls = [];
    receiver.down.clear();
    expect(await machine.run("backup --data original --to stopped")).toMatchObject(succeeded);
    expect(receiver.calls).toEqual([]);
  });

  test("a wrong name, or a damaged backup, touches nothing", async () => {
    expect(await machine.run("backup --data nowhere")).toMatchObject(
      refused("is not a data folder"),
    );
    expect(await machine.run("backup acme")).toMatchObject(refused('no profile "acme"'));
    expect(await machine.run("backup acme --data original")).toMatchObject(
      refused("Name one instance"),
    );
    expect(await machine.run("restore --data nowhere")).toMatchObject(refused("--from"));
    expect(await machine.run("restore --data nowhere --from original")).toMatchObject(
      refused("no manifest.json"),
    );
    cpSync(machine.path("live"), machine.path("damaged"), { recursive: true });
    const [object] = readdirSync(machine.path("damaged/objects"), { recursive: true }).filter(
      (name) => name.length > 2,
    );
    appendFileSync(machine.path("damaged/objects", object), "x");
    expect(await machine.run("restore --data nowhere --from damaged")).toMatchObject(
      refused("fails its checksum"),
    );
    expect(existsSync(machine.path("nowhere"))).toBe(false);
  });

  async function expectPausedThenDelivered(restored) {
    const { models } = await restored.get("/connections");
    expect(models.map(({ paused_at }) => paused_at !== null)).toEqual([true, true, true, true]);
    await countBecomes(restored, "status=hold", BODIES.length + 1);
    await countBecomes(restored, "status=scheduled", 4);
    expect(await history(restored)).toEqual(before);
    expect((await restored.get("/metrics/requests")).totals.count).toBe(before.requests.length);
    expect((await restored.request("GET", "/sources", undefined, readKey)).status).toBe(200);
    await send(restored, routes.done, "new");
    await countBecomes(restored, `status=hold&connection_id=${routes.done.id}`, 1);
    expect(receiver.calls).toEqual([]);

    for (const { id } of models) await restored.call("POST", `/connections/${id}/unpause`);
    await countBecomes(restored, "status=successful", before.requests.length + 1);
    expect(receivedAt("/held")).toEqual(BODIES.map(digest).sort());
    expect(receivedAt("/retrying")).toEqual(BODIES.slice(0, 4).map(digest).sort());
    expect(receivedAt("/transformed")).toEqual([digest('{"tag":"sealed"}')]);
    expect(receivedAt("/done")).toEqual([digest("new")]);
    expect(new Set(receiver.calls.map(({ authorization }) => authorization))).toEqual(
      new Set([`Bearer ${TOKEN}`]),
    );
    receiver.calls = [];
    await restored.stop();
  }

  test("a new folder takes the backup once it has the key, and comes up paused", async () => {
    expect(await machine.run("restore --data copy --from stopped")).toMatchObject(
      refused("copy/encryption-key"),
    );
    const [own, old] = ["copy", "original"].map((name) =>
      readFileSync(machine.path(name, "encryption-key"), "utf8").trim(),
    );
    writeFileSync(machine.path("copy/encryption-key"), `${own},${old}\n`);
    expect(await machine.run("restore --data copy --from stopped")).toMatchObject(succeeded);
    const copy = await machine.serve("copy");
    const { models } = await copy.get("/audit?action=restore.started,restore.finished&dir=asc");
    expect(models.map(({ action }) => action)).toEqual(["restore.started", "restore.finished"]);
    await expectPausedThenDelivered(copy);
  });

  test("a restore into a tenant that fails midway is finished by the same command", async () => {
    folderWithKeyOf("original", "tenant");
    const tenant = await machine.serve("tenant");
    const faults = { "tables/delivery_records": [503, ""], finish: [400, ""] };
    const url = await machine.proxy(tenant, (request) => {
      const name = Object.keys(faults).find((name) => request.url.endsWith(name));
      const fault = faults[name];
      delete faults[name];
      return fault;
    });
    expect(
      await machine.run(`login --profile acme --url ${url} --api-key ${tenant.key}`),
    ).toMatchObject({ status: 0 });

    cpSync(machine.path("live"), machine.path("newer"), { recursive: true });
    const manifest = JSON.parse(readFileSync(machine.path("newer/manifest.json"), "utf8"));
    writeFileSync(
      machine.path("newer/manifest.json"),
      JSON.stringify({
        ...manifest,
        version: "9.0.0",
        migrations: [...manifest.migrations, "9_x.sql"],
      }),
    );
    expect(await machine.run("restore acme --from newer")).toMatchObject(
      refused("fasthook-edge@9.0.0"),
    );

    expect(await machine.run("restore acme --from live")).toMatchObject(
      refused("run the same command again"),
    );
    expect(faults).toEqual({});
    expect(await machine.run("restore acme --from stopped")).toMatchObject(
      refused("is unfinished here"),
    );
    expect(await machine.run("restore acme --rebuild")).toMatchObject(
      refused("is unfinished here"),
    );
    expect(await machine.run("restore acme --from live")).toMatchObject(succeeded);
    await expectPausedThenDelivered(tenant);
  });

  test("a backup with fewer migrations, tables and columns is restored with defaults", async () => {
    cpSync(machine.path("live"), machine.path("older"), { recursive: true });
    const file = (name) => machine.path("older", name);
    const manifest = JSON.parse(readFileSync(file("manifest.json"), "utf8"));
    const rows = JSON.parse(gunzipSync(readFileSync(file("connections.jsonl.gz"))));
    const narrower = rows.map(
      ({ description: _nullable, replayed_seq: _defaulted, ...row }) => row,
    );
    const bytes = gzipSync(`${JSON.stringify(narrower)}\n`);
    writeFileSync(file("connections.jsonl.gz"), bytes);
    manifest.parts.connections.sha256 = digest(bytes);
    manifest.migrations.splice(2);
    delete manifest.parts.nonces;
    writeFileSync(file("manifest.json"), JSON.stringify(manifest));
    folderWithKeyOf("original", "upgraded");
    const restore = () => machine.run("restore --data upgraded --from older");
    expect(await restore()).toMatchObject(refused("leaves out nonces"));
    rmSync(file("nonces.jsonl.gz"));
    expect(await restore()).toMatchObject(succeeded);
    await expectPausedThenDelivered(await machine.serve("upgraded"));
  });

  test("--rebuild pauses an instance and loses nothing that waits", async () => {
    folderWithKeyOf("original", "rebuilt");
    expect(await machine.run("restore --data rebuilt --from live")).toMatchObject(succeeded);
    const rebuilt = await machine.serve("rebuilt");
    await rebuilt.call("POST", `/connections/${routes.done.id}/unpause`);
    expect(await machine.run("restore --data rebuilt --rebuild")).toMatchObject(succeeded);
    await expectPausedThenDelivered(rebuilt);
  });

  test("a restore drops orphaned records, and cancels unfinished bulk operations", async () => {
    const bare = await machine.serve("bare");
    const rowsOf = async (table) => (await bare.get(`/backup/tables/${table}`)).rows;
    const { format: _format, ...instance } = await bare.get("/backup");
    await bare.call("PUT", "/restores/one", { ...instance, key_ids: [] });
    for (const table of ["delivery_records", "execution_records"]) {
      const stored = JSON.parse(gunzipSync(readFileSync(machine.path(`live/${table}.jsonl.gz`))));
      const rows = stored.map((row) => ({ ...row, source_id: "src_gone" }));
      await bare.call("PUT", `/restores/one/tables/${table}`, { rows });
      expect(await rowsOf(table)).toEqual([]);
    }
    const unset = {
      failed_items: "[]",
      stalls: 0,
      last_error: null,
      new_delivery_id: 0,
      plan_cursor: null,
      failure_message: null,
      started_at: null,
      finished_at: null,
    };
    const counts = {
      planned_slices: 0,
      done_slices: 0,
      total_count: 0,
      done_count: 0,
      failed_count: 0,
    };
    const operation = {
      id: "bch_1",
      type: "event_bulk_retry",
      status: "RUNNING",
      filter: "{}",
      created_at: 1,
      advanced_at: 1,
    };
    const load = (row) => bare.call("PUT", "/restores/one/tables/bulk_operations", { rows: [row] });
    await expect(load(operation)).rejects.toThrow("has no plan_cursor");
    await load({ ...operation, ...unset, ...counts });
    expect(await rowsOf("bulk_operations")).toMatchObject([
      { status: "CANCELLED", finished_at: expect.any(Number) },
    ]);
  });
});
