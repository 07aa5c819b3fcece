import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { beforeAll, describe, expect, test } from "vitest";
import { reindex } from "../../../src/store/search/indexing";
import { indexObject, termsOf } from "../../../src/store/search/terms";
import { batch } from "../../../src/store/sql";
import { readState } from "../../../src/store/state";
import {
  bulk,
  call,
  count,
  get,
  list,
  newRoute,
  retryEvent,
  transformRule,
} from "../../support/gateway";
import { placesHolding } from "../../support/storage";
import { archiveAll } from "../../support/upkeep";

const ids = {};
let route;

beforeAll(async () => {
  route = await newRoute({ rules: [await transformRule("request.body = 'changed'")] });
  const form = { "content-type": "application/x-www-form-urlencoded" };
  ids.order = await route.send({ id: 12345, customer: { email: "Ines@shop.test" } });
  ids.other = await route.send({ id: 112345, customer: { email: "maria.ines@shop.test" } });
  ids.form = await route.send("email=ines%40shop.test", { headers: form });
  ids.head = await route.send("", {
    path: "/orders/77?ref=A%20b",
    headers: { "x-shop": "north", cookie: "hidden" },
  });
  ids.long = await route.send('{"id":9007199254740993}');
  ids.large = await route.send({ sku: "in-a-large-body", text: "x".repeat(200_000) });
  await route.events("SUCCESSFUL", 6);
});

const CASES = [
  [{ value: "12345" }, ["order"]],
  [{ value: "INES@shop.test" }, ["order", "form"]],
  [{ value: "77" }, ["head"]],
  [{ value: "a b" }, ["head"]],
  [{ value: "north" }, ["head"]],
  [{ value: "hidden" }, []],
  [{ value: "9007199254740993" }, ["long"]],
  [{ value: "in-a-large-body" }, ["large"]],
  [{ value: "nobody@shop.test" }, []],
  [{ body: '{"id":12345}' }, ["order"]],
  [{ body: '{"id":9007199254740992}' }, []],
  [{ body: '{"id":{"$gt":12000,"$lt":200000}}' }, ["order", "other"]],
  [{ headers: '{"x-shop":"north"}', query: '{"ref":"A b"}', path: "/orders/77" }, ["head"]],
  [{ value: "12345", body: '{"id":112345}' }, []],
];

async function expectFound(filter, names) {
  const expected = names.map((name) => ids[name]);
  expect((await list("/requests", filter)).map(({ id }) => id)).toEqual(expected);
  expect((await list("/events", filter)).map(({ request_id }) => request_id)).toEqual(expected);
  expect(await get("/requests/count", filter)).toMatchObject({
    count: names.length,
    partial: false,
  });
}

const documentsWith = async (value) => {
  const key = await readState(env.DB, "search_key");
  return indexObject(env, key, 0).find(termsOf(key, [value]), 10);
};

describe("in D1", () => {
  test.each(CASES)("%j finds %j", expectFound);
});

describe("in the archive", () => {
  beforeAll(archiveAll);
  test.each(CASES)("%j finds %j", expectFound);

  test("the index knows a value's chunk, and holds none of its text", async () => {
    expect([await documentsWith("ines@shop.test"), await documentsWith("absent")]).toEqual([
      [0],
      [],
    ]);
    const stub = indexObject(env, await readState(env.DB, "search_key"), 0);
    const stored = await runInDurableObject(stub, (_, { storage }) =>
      storage.sql
        .exec("SELECT block FROM terms_data")
        .toArray()
        .map(({ block }) => Buffer.from(block).toString("latin1"))
        .join(),
    );
    expect(stored.length).toBeGreaterThan(100);
    expect(stored).not.toMatch(/ines|shop|north/);
  });

  test("nothing is missed while the index is rebuilt, or after", async () => {
    await batch(env.DB, reindex());
    await expectFound(...CASES[1]);
    await archiveAll();
    await expectFound(...CASES[1]);
    expect(await documentsWith("12345")).toHaveLength(1);
  });

  test("a replay is found by its request's value", async () => {
    const [event] = await list("/events", { value: "112345" });
    const replay = await retryEvent(event);
    expect((await list("/events", { value: "112345" })).map(({ id }) => id)).toEqual([
      event.id,
      replay,
    ]);
  });

  test("erasing by value reaches the archive, the index and the operation", async () => {
    await bulk("requests", { type: "request_bulk_erase", filter: { value: "north" } });
    await bulk("requests", {
      type: "request_bulk_erase",
      filter: { body: { customer: { email: "Ines@shop.test" } } },
    });
    expect(await placesHolding("north", "Ines@")).toEqual([]);
    await archiveAll();
    expect([await documentsWith("north"), await documentsWith("12345")]).toEqual([[], []]);
    expect(await count("/requests", { value: "ines@shop.test" })).toBe(1);
  });
});

test.each([
  ["body={", /^body/],
  ['body={"id":{"$nope":1}}', /\$nope/],
  ["value=", /^value/],
])("?%s is refused", async (query, message) => {
  expect(await call("GET", `/requests?${query}`)).toMatchObject({
    status: 400,
    body: { message: expect.stringMatching(message) },
  });
});
