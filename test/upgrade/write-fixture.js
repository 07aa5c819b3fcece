// Writes test/fixtures/0.1.0 with a built checkout of that version (commit 0ab1c90):
//
//   cc -shared -fPIC -o shift.so test/upgrade/shift-clock.c
//   LD_PRELOAD=$PWD/shift.so SHIFT_DAYS=-220 node test/upgrade/write-fixture.js <checkout>
//
// The early date makes the fixture old from the start, so that a test which depends on its age
// fails at once. SQL is used for two things that the API cannot do: a dedup window of a century,
// and making D1 refuse writes, which leaves work in the spool and in an outbox.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { range, until } from "../faults/support/loopback.js";
import { startReceiver } from "../faults/support/receiver.js";
import { Serve } from "../faults/support/serve.js";
import * as shared from "./support.js";

const { ARCHIVE, CENTURY_DAYS, RECORDED, SOURCE_SECRET, TOKEN, signed } = shared;
const DAY_MS = 86_400_000;
const EVERY_STATUS = "status=QUEUED,SCHEDULED,HOLD,SUCCESSFUL,FAILED,CANCELLED";
const REFUSED_TABLES = ["requests", "attempts"];
const TAG = `addHandler("transform", (request, { env }) => {
  console.log("tagging", request.body.n);
  if (request.body.n === "throw") throw new Error("no tag for this one");
  return { body: { n: request.body.n, tag: env.TAG } };
});`;

const folder = mkdtempSync(join(tmpdir(), "fasthook-fixture-"));
const serve = new Serve(folder, resolve(process.argv[2]));
const failing = new Set(["/failing", "/ordered", "/scheduled"]);
const receiver = await startReceiver(({ url }) => ({ status: failing.has(url) ? 503 : 200 }));
const routes = {};

const inStores = (use) => shared.withStores(serve.data, use);
const keysUnder = async (bucket, prefix) =>
  (await bucket.list({ prefix })).objects.map(({ key }) => key);
const databaseSize = () =>
  inStores(async (db) => (await db.prepare("SELECT 1").run()).meta.size_after);

async function createRoute(name, rules, { sourceConfig, config, source } = {}) {
  source ??= await serve.api("POST", "/sources", { name, config: sourceConfig });
  const destination = await serve.api("POST", "/destinations", {
    name,
    config: { url: `${receiver.url}/${name}`, ...config },
  });
  const ends = { source_id: source.id, destination_id: destination.id };
  const { id } = await serve.api("POST", "/connections", { ...ends, rules });
  routes[name] = { source, destinationId: destination.id, connectionId: id };
}

async function send(name, body, options) {
  const bytes = typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body);
  const { id, text } = await serve.post(routes[name].source, bytes, options);
  assert.ok(id, text);
  return id;
}

async function sendMany(name, count, first = 0) {
  const ids = [];
  for (const n of range(count, first)) ids.push(await send(name, { n, key: n % 2 }));
  return ids;
}

const events = (name, status, count) =>
  until(`${name} has ${count} events that are ${status}`, async () => {
    const found = await serve.list("/events", { connection_id: routes[name].connectionId, status });
    return found.length === count && found;
  });

async function bulk(subject, filter) {
  const { id } = await serve.api("POST", `/${subject}/bulk_operations`, filter);
  const read = () => serve.api("GET", `/${subject}/bulk_operations/${id}`);
  await until(`${id} has finished`, async () => (await read()).finished_at);
}

/** Runs upkeep on a database that has that share of its limit, once its records are old enough. */
async function fillTo(share) {
  await sleep(6000);
  await serve.kill();
  await serve.start({ D1_SIZE_LIMIT_BYTES: `${Math.round((await databaseSize()) / share)}` });
  await sleep(4000);
  await serve.kill();
  await serve.start();
}

async function writeSettings() {
  const script = await serve.api("POST", "/transformations", {
    name: "tag",
    code: TAG,
    env: { TAG: "sealed" },
  });
  const transform = { type: "transform", transformation_id: script.id };
  // 0.1.0 ran the filter after the transformation, wherever it stood.
  const tagging = [{ type: "filter", body: { tag: "sealed", n: { $neq: 2 } } }, transform];
  const retry = (interval) => ({ type: "retry", interval, count: 100 });
  await createRoute("exported");
  await createRoute("plain");
  await createRoute("filtered", [{ type: "filter", body: { key: 0 } }], routes.plain);
  await createRoute("deduplicated", [
    { type: "deduplicate", window: 3_600_000, include_fields: ["body.n"] },
  ]);
  await createRoute("signed", [], {
    sourceConfig: {
      auth_type: "HMAC",
      auth: { signature_header: "x-signature", secret: SOURCE_SECRET },
    },
    config: { auth_type: "BEARER_TOKEN", auth: { token: TOKEN } },
  });
  await createRoute("transformed", tagging);
  await createRoute("failing", [{ type: "retry", interval: 50, count: 1 }]);
  await createRoute("deleted");
  await createRoute("held", tagging);
  await createRoute("ordered", [{ type: "order", key_fields: ["body.key"] }, retry(1000)]);
  await createRoute("scheduled", [retry(DAY_MS)]);
  await createRoute("delayed", [{ type: "delay", delay: DAY_MS }]);
  await createRoute("outbox");
  await createRoute("spooled");
  await serve.api("PUT", `/connections/${routes.held.connectionId}/pause`);
  await serve.kill();
  await inStores((db) =>
    db
      .prepare("UPDATE connections SET rules = json_set(rules, '$[0].window', ?) WHERE id = ?")
      .bind(CENTURY_DAYS * DAY_MS, routes.deduplicated.connectionId)
      .run(),
  );
  await serve.start();
}

/** Finished records of every kind. `round` is 0 for those that go into packs, and then 1. */
async function writeHistory(round) {
  const [first, soFar] = [round * 10, (n) => n * (round + 1)];
  const form = { headers: { "content-type": "application/x-www-form-urlencoded" } };
  const [plain] = await sendMany("plain", 4, first);
  await send("plain", { text: `${round} ${"é".repeat(80_000)}` });
  await send("plain", Buffer.from(range(256, round)));
  await send("plain", gzipSync('{"packed":true}'), { headers: { "content-encoding": "gzip" } });
  await send("plain", "name=anna&plan=pro", { ...form, suffix: "/a/path?x=1&x=2" });
  await send("plain", '{"id":12345678901234567890,"customer":"needle"}');
  await send("plain", "");
  await serve.api("POST", `/requests/${plain}/retry`);
  await events("plain", "SUCCESSFUL", soFar(11));

  await sendMany("deduplicated", 3, first);
  await sendMany("deduplicated", 1, first);
  await events("deduplicated", "CANCELLED", soFar(1));

  const body = JSON.stringify({ n: first });
  await send("signed", body, signed(body));
  assert.equal((await serve.post(routes.signed.source, body, signed(body, "wrong"))).status, 401);

  await sendMany("transformed", 3);
  await send("transformed", { n: "throw" });
  await events("transformed", "FAILED", soFar(1));

  failing.add("/failing");
  const since = new Date().toISOString();
  const filter = { connection_id: routes.failing.connectionId, from: since };
  await sendMany("failing", 3, first);
  const [one, another] = (await events("failing", "FAILED", round * 6 + 3)).slice(-3);
  await serve.api("POST", `/events/${another.id}/retry`);
  await events("failing", "FAILED", round * 6 + 4);
  failing.delete("/failing");
  await serve.api("POST", `/events/${one.id}/retry`);
  await events("failing", "SUCCESSFUL", round * 6 + 1);
  await bulk("events", { ...filter, unresolved: true });
  await bulk("requests", { source_id: routes.failing.source.id, from: since });
  await events("failing", "SUCCESSFUL", soFar(6));
  // These stay unresolved.
  failing.add("/failing");
  await sendMany("failing", 2, first + 3);
  await events("failing", "FAILED", soFar(6));

  await sendMany("held", 4, first);
}

async function writeRemovals() {
  await sendMany("deleted", 2);
  await events("deleted", "SUCCESSFUL", 2);
  await serve.api("DELETE", `/connections/${routes.deleted.connectionId}`);
  const [{ id }] = await events("held", "HOLD", 7);
  await serve.api("POST", `/events/${id}/cancel`);
}

/** Every question about the routes on which nothing happens until the test acts. */
async function questions(from) {
  const names = ["plain", "deduplicated", "signed", "transformed", "failing", "deleted", "held"];
  const period = `from=${from}&to=${new Date(Date.parse(from) + DAY_MS).toISOString()}`;
  const [script] = await serve.list("/transformations");
  const paths = ["/sources", "/destinations", "/transformations", "/connections"];
  paths.push("/project-secrets", "/project-api-keys", "/events/bulk_operations");
  paths.push(`/transformations/${script.id}/executions`, "/requests?q=needle");
  for (const { id } of await serve.list(`/transformations/${script.id}/executions`))
    paths.push(`/transformations/${script.id}/executions/${id}`);
  for (const { id } of await serve.list("/requests/bulk_operations"))
    paths.push(`/requests/bulk_operations/${id}`, `/requests?batch_operation_id=${id}`);
  for (const name of names) {
    const ofSource = `source_id=${routes[name].source.id}`;
    for (const filter of ["", "&status=rejected", "&is_retry=true", "&verified=true"])
      paths.push(`/requests?${ofSource}${filter}`, `/requests/count?${ofSource}${filter}`);
    for (const filter of [EVERY_STATUS, "unresolved=true", "retry_kind=bulk", "status=FAILED"])
      paths.push(`/events?${ofSource}&${filter}`, `/events/count?${ofSource}&${filter}`);
    paths.push(`/attempts?${ofSource}`);
    for (const subject of ["requests", "events", "attempts"])
      paths.push(`/metrics/${subject}?${ofSource}&${period}&granularity=1d`);
    const filter = { source_id: routes[name].source.id };
    for (const { id } of await serve.list("/requests", filter))
      paths.push(`/requests/${id}/trace`, `/requests/${id}/raw_body`);
    for (const { id } of await serve.list("/events", filter))
      paths.push(`/events/${id}`, `/events/${id}/raw_body`);
    for (const { id } of await serve.list("/attempts", filter)) paths.push(`/attempts/${id}`);
  }
  return paths;
}

/** Leaves results in an outbox and webhooks in the spool, as an outage of D1 does. */
async function writeOutage() {
  const refuse = (table) =>
    `CREATE TRIGGER refuse_${table} BEFORE INSERT ON ${table}
    BEGIN SELECT RAISE(ABORT, 'down'); END`;
  const sent = {};
  for (const [table, name] of [
    ["attempts", "outbox"],
    ["requests", "spooled"],
  ]) {
    await serve.kill();
    await inStores((db) => db.prepare(refuse(table)).run());
    await serve.start();
    sent[name] = await sendMany(name, 3);
    await sleep(2000);
  }
  assert.equal(receiver.accepted().filter(({ url }) => url === "/outbox").length, 3);
  assert.deepEqual(await serve.list("/attempts", { source_id: routes.outbox.source.id }), []);
  return sent;
}

try {
  const today = `${new Date().toISOString().slice(0, 10)}T00:00:00.000Z`;
  await serve.start();
  await writeSettings();
  const readKey = await serve.api("POST", "/project-api-keys", {
    name: "reader",
    scopes: ["control:read"],
  });
  const exported = await sendMany("exported", 3);
  await events("exported", "SUCCESSFUL", 3);
  await fillTo(0.9);
  await writeHistory(0);
  await fillTo(0.6);
  await writeHistory(1);
  await writeRemovals();
  const erased = await send("plain", { customer: "erased" });
  await events("plain", "SUCCESSFUL", 23);
  await serve.api("DELETE", `/requests/${erased}`);
  const sent = { exported };
  for (const [name, count] of Object.entries({ ordered: 6, scheduled: 2, delayed: 2 }))
    sent[name] = await sendMany(name, count);
  await events("scheduled", "SCHEDULED", 2);
  await sleep(10_000);

  const answers = {};
  for (const path of [...(await questions(today)), `/requests/${erased}`])
    answers[path] = await shared.answerTo(serve, path);
  Object.assign(sent, await writeOutage());
  await serve.cli("backup", "--to", join(folder, "backup"));
  await serve.kill();
  await inStores(async (db, bucket) => {
    for (const table of REFUSED_TABLES) await db.prepare(`DROP TRIGGER refuse_${table}`).run();
    for (const prefix of ["bodies/", "packs/", "exports/", "spool/"])
      assert.notDeepEqual(await keysUnder(bucket, prefix), [], `R2 has nothing under ${prefix}`);
  });

  const recorded = { receiverUrl: receiver.url, readKey: readKey.data.api_key, routes, sent };
  writeFileSync(RECORDED, gzipSync(JSON.stringify({ ...recorded, answers }), { level: 9 }));
  const contents = ["data/d1", "data/do", "data/r2", "backup"];
  execFileSync("tar", ["-czf", ARCHIVE, "--owner=0", "--group=0", "-C", folder, ...contents]);
} finally {
  await serve.kill();
  receiver.close();
  rmSync(folder, { recursive: true });
}
