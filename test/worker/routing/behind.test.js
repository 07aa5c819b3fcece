// Webhooks that are accepted and not yet routed, and what is stored for routing.
import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, inject, test } from "vitest";
import { wakeReaders } from "../../../src/ingress/wake";
import { transformsBeforeFilters } from "../../../src/model/rule-order";
import { newRequestId } from "../../../src/model/syntax/ids";
import { DedupKeys } from "../../../src/routing/dedup-keys";
import { RouterStorage } from "../../../src/routing/storage";
import { append } from "../../../src/store/log/append";
import { formatFacet } from "../../../src/store/log/entries";
import {
  api,
  call,
  count,
  newRoute,
  numbered,
  range,
  sendAtOnce,
  transformRule,
  WITHOUT_INGEST,
} from "../../support/gateway";
import { tickUntil } from "../../support/upkeep";

const setRules = ({ connection }, rules, status) =>
  api("PATCH", `/connections/${connection.id}`, { rules }, status);
const inObject = (name, work) =>
  runInDurableObject(env.CONNECTIONS.getByName(name), (_, { storage }) => work(storage));

test("requests that wait to be routed count as backlog, and guard what they need", async () => {
  const slow = await transformRule("for (let turn = 0; turn < 600_000; turn++);");
  const route = await newRoute({ rules: [slow] });
  await sendAtOnce(route.source, numbered(10));
  const { backlog } = await route.status();
  expect(backlog).toBeGreaterThanOrEqual(10 - (await route.receiver.load()).count);
  await setRules(route, []);
  const refusals = await Promise.all([
    call("DELETE", `/transformations/${slow.transformation_id}`),
    call("DELETE", `/connections/${route.connection.id}`),
  ]);
  expect(refusals.map(({ body }) => body.error)).toEqual(["in_use", "events_waiting"]);
  await route.events("SUCCESSFUL", 10);
  await api("DELETE", `/transformations/${slow.transformation_id}`);
});

test("rules of 650 KB can be edited again and again", async () => {
  const blocklist = (edition) => {
    const customers = range(36_000).map((n) => `Łcustomer-${edition}${n}`);
    return [{ type: "filter", body: { customer: { $nin: customers } } }];
  };
  const route = await newRoute({ rules: blocklist(1) });
  for (const edition of [2, 3]) await setRules(route, blocklist(edition));
  await route.send({ customer: "Łcustomer-17" });
  await route.event("SUCCESSFUL");
});

test("too many rules or regexes are refused", async () => {
  const route = await newRoute();
  const filterOf = (regexes) => ({
    type: "filter",
    body: { $or: range(regexes).map((n) => ({ id: { $regex: `^${n}` } })) },
  });
  expect((await setRules(route, Array(51).fill(filterOf(1)), 400)).message).toMatch(/50 rules/);
  expect((await setRules(route, [filterOf(101)], 400)).message).toMatch(/100 \$regex/);
  await setRules(route, Array(50).fill(filterOf(2)));
});

test("a filter before a transformation sees the webhook as received", async () => {
  const slim = await transformRule("request.body = { invoice: request.body.id }");
  const route = await newRoute({ rules: [{ type: "filter", body: { live: true } }, slim] });
  await route.send({ id: 1, live: false });
  await route.send({ id: 2, live: true });
  await route.event("SUCCESSFUL");
  expect(await route.receiver.texts()).toEqual(['{"invoice":2}']);
});

const STORED_RULES = `[${[
  '{"type":"filter","body":{"id":12345678901234567890,"type":"transform"}}',
  '{"type":"retry","count":1}',
  '{"type":"transform","transformation_id":"a"}',
  '{"type":"filter","path":"/ü"}',
  '{"type":"transform","transformation_id":"b"}',
  '{"type":"filter","method":"PUT"}',
]}]`;

test("the migration reorders stored rules as a restore does", async () => {
  const { connection } = await newRoute();
  const { queries } = inject("migrations").find(({ name }) => name.includes("rule_order"));
  const read = env.DB.prepare("SELECT rules FROM connections WHERE id = ?").bind(connection.id);
  await env.DB.prepare("UPDATE connections SET rules = ? WHERE id = ?")
    .bind(STORED_RULES, connection.id)
    .run();
  await env.DB.batch(queries.map((query) => env.DB.prepare(query)));
  const rules = await read.first("rules");
  expect(rules).toBe(transformsBeforeFilters(STORED_RULES));
  expect(rules).toMatch(/retry.*"a".*"b".*12345678901234567890.*ü.*PUT/);
});

test("an object of 0.1.0 keeps its cursors, its epochs and its dedup keys", () =>
  inObject("released", (storage) => {
    storage.sql.exec(`DROP TABLE epochs;
      CREATE TABLE claims (key TEXT PRIMARY KEY, seq INTEGER, at INTEGER) WITHOUT ROWID;
      INSERT INTO claims VALUES ('seen', 6, 1000)`);
    storage.kv.delete("storage_version");
    const progress = { generation: "", routed: 8, replayed: 3, adoptThrough: 0, crashes: 0 };
    const epochs = [
      { after: 0, rules: STORED_RULES, active: true },
      { after: 20, rules: "[]", active: true },
    ];
    storage.kv.put("progress", { ...progress, epochs });

    const opened = new RouterStorage(storage);
    opened.noteSettings({ generation: "", rules: "[]", disabled_at: null, deleted_at: null });
    expect(opened.progress).toEqual(progress);
    expect(opened.epochs.map((epoch) => [epoch.after, opened.rulesOf(epoch)])).toEqual([
      [0, transformsBeforeFilters(STORED_RULES)],
      [20, "[]"],
    ]);
    expect(opened.keys.find([{ key: "seen", at: 1500 }], 1000)[0]).toBe(6);
  }));

test("dedup keys last for their window, and go with their table", () =>
  inObject("keys", (storage) => {
    const [keys, hour] = [new DedupKeys(storage), 3_600_000];
    for (const step of range(40)) {
      const now = (step * hour) / 4;
      keys.dropExpired(hour, now);
      keys.add([{ key: `key${step}`, seq: step, at: now }], hour, now);
      for (let back = 0; back < 4 && back <= step; back++) {
        expect(keys.find([{ key: `key${step - back}`, at: now }], hour)[0]).toBe(step - back);
      }
      expect(keys.find([{ key: `key${step - 4}`, at: now }], hour)[0]).toBeUndefined();
    }
    const tables = () => [
      ...storage.sql.exec("SELECT 1 FROM sqlite_master WHERE name GLOB 'keys*'"),
    ];
    expect(tables().length).toBeLessThanOrEqual(3);
    keys.forget([39]);
    expect(keys.find([{ key: "key39", at: 9.75 * hour }], hour)[0]).toBeUndefined();
    keys.dropExpired(hour, 12 * hour);
    expect(tables()).toEqual([]);
  }));

test("retention goes on after a disabled connection is deleted", async () => {
  const route = await newRoute();
  await route.turn("disable");
  await route.send();
  await api("DELETE", `/connections/${route.connection.id}`);
  await route.send();
  await tickUntil(
    () => count("/requests", { source_id: route.source.id }),
    (stored) => stored === 0,
    { RETENTION_DAYS: "0.000001" },
  );
});

test("spooled webhooks count as backlog", async () => {
  const route = await newRoute();
  const bindings = { ...WITHOUT_INGEST, D1_SIZE_LIMIT_BYTES: "1" };
  await route.send("fills D1", { bindings });
  await route.event("SUCCESSFUL");
  for (const body of numbered(3)) await route.send(body, { bindings });
  expect(await route.status()).toMatchObject({ backlog: 3, oldest_waiting_at: expect.any(String) });
  await tickUntil(route.status, ({ backlog }) => backlog === 0);
  await route.events("SUCCESSFUL", 4);
});

test("after the clock steps back, an erased request's number is not used again", async () => {
  const route = await newRoute();
  // A receipt in the future stands for a clock that was ahead.
  const ingested_at = Date.now() + 60_000;
  const id = newRequestId(ingested_at);
  const head = JSON.stringify({ method: "POST", path: "/", query: "", headers: {} });
  const payload = { head, body: "ahead", size: 5, object_key: null };
  const facet = formatFacet({ status: "accepted", verified: false });
  const entry = { id, source_id: route.source.id, facet, ingested_at, ...payload };
  await wakeReaders(env, (await append(env, [entry])).readers);
  await route.receiver.received(1);
  await api("DELETE", `/requests/${id}`);
  await route.send("later");
  expect((await route.receiver.received(2))[1].text).toBe("later");
});
