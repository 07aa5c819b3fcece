import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import {
  api,
  call,
  count,
  get,
  list,
  newRoute,
  restart,
  retryEvent,
  retryRequest,
  scriptOf,
  sendAtOnce,
  sendEach,
  transformRule,
} from "../../support/gateway";
import { sleep, until } from "../../support/waiting";

const FORM = { "content-type": "application/x-www-form-urlencoded" };
const LONG = 820982911946154508n;
const dedup = (fields) => ({ type: "deduplicate", window: 60_000, ...fields });

/** How a request's one event ends: its status, or why it was ignored. */
async function fateOf(id) {
  const read = () => list("/events", { request_id: id, status: "SUCCESSFUL,FAILED,CANCELLED" });
  const [event] = await until(read, (found) => found.length > 0);
  return event.ignored_reason ?? event.status;
}

/** Each webhook is a body, or a body and its options. */
async function fatesOf(rules, webhooks) {
  const route = await newRoute({ rules });
  const ids = [];
  for (const webhook of webhooks) ids.push(await route.send(...[webhook].flat()));
  return Promise.all(ids.map(fateOf));
}

describe.concurrent("filters", () => {
  test("see every part of the envelope, and all must match", async () => {
    const rules = [
      {
        type: "filter",
        method: "PUT",
        path: { $starts_with: "/orders" },
        query: { page: { $gt: 9 } },
      },
      { type: "filter", headers: { "X-TOPIC": "paid" }, body: { "data.currency": "eur" } },
    ];
    const [body, head] = [
      { data: { currency: "eur" } },
      { method: "PUT", path: "/orders/1?page=10", headers: { "x-topic": "paid" } },
    ];
    const misses = [
      { method: "POST" },
      { path: "/users?page=10" },
      { path: "/orders?page=2" },
      { headers: {} },
    ];
    const webhooks = [
      [body, head],
      [{ data: {} }, head],
      ...misses.map((miss) => [body, { ...head, ...miss }]),
    ];
    expect(await fatesOf(rules, webhooks)).toEqual(["SUCCESSFUL", ...Array(5).fill("filter")]);
  });

  test("read a body however it is wrapped", async () => {
    const webhooks = [
      ['{"a":"b"}', { headers: FORM }],
      '\ufeff{"a":"b"}',
      [gzipSync('{"a":"b"}'), { headers: { "content-encoding": "gzip" } }],
      ["a=b&c=d", { headers: FORM }],
      { a: "b", padding: "x".repeat(200_000) },
    ];
    expect(await fatesOf([{ type: "filter", body: { a: "b" } }], webhooks)).toEqual(
      Array(5).fill("SUCCESSFUL"),
    );
  });

  test("a body that cannot be parsed is accepted and matches nothing", async () => {
    const bomb = gzipSync(`{"a":"b"${" ".repeat(11 * 2 ** 20)}}`);
    const webhooks = [
      '{"a":"b"',
      `{"a":"b","c":${"[".repeat(300)}${"]".repeat(300)}}`,
      Buffer.from([255]),
      [bomb, { headers: { "content-encoding": "gzip" } }],
    ];
    expect(await fatesOf([{ type: "filter", body: { a: "b" } }], webhooks)).toEqual(
      Array(4).fill("filter"),
    );
  });

  test("long integers keep their digits, from the saved rule to the API's output", async () => {
    const route = await newRoute();
    await api(
      "PATCH",
      `/connections/${route.connection.id}`,
      `{"rules":[{"type":"filter","body":{"id":${LONG}}}]}`,
    );
    const ids = await sendEach(route.source, [`{"id":${LONG}}`, `{"id":${LONG + 1n}}`]);
    expect(await Promise.all(ids.map(fateOf))).toEqual(["SUCCESSFUL", "filter"]);
    expect((await call("GET", `/requests/${ids[1]}`)).text).toContain(`"body":{"id":${LONG + 1n}}`);
  });

  test("changed rules hold from the moment that the call returns", async () => {
    const route = await newRoute();
    const ids = [];
    for (const path of ["/", "/other", "/", "/other"]) {
      await api("PATCH", `/connections/${route.connection.id}`, {
        rules: [{ type: "filter", path }],
      });
      ids.push(await route.send());
    }
    expect(await Promise.all(ids.map(fateOf))).toEqual([
      "SUCCESSFUL",
      "filter",
      "SUCCESSFUL",
      "filter",
    ]);
  });
});

describe.concurrent("deduplication", () => {
  const [NEW, SEEN] = ["SUCCESSFUL", "deduplicate"];

  test.each([
    [
      "the body's value",
      {},
      ['{"a":1,"b":2}', ['{ "b": 2, "a": 1 }', { path: "/x" }], '{"a":"1","b":2}'],
      [NEW, SEEN, NEW],
    ],
    [
      "long integers",
      { include_fields: ["body.id"] },
      [`{"id":${LONG}}`, `{"id":${LONG + 1n}}`, `{"id":${LONG},"x":1}`],
      [NEW, NEW, SEEN],
    ],
    [
      "a header",
      { include_fields: ["headers.X-Id"] },
      ["a", "b"].map((body) => [body, { headers: { "x-id": "1" } }]),
      [NEW, SEEN],
    ],
    [
      "all but excluded fields",
      { exclude_fields: ["body.l[*].at"] },
      [{ l: [{ a: 1, at: 1 }] }, { l: [{ a: 1, at: 2 }] }, { l: [{ a: 2 }] }],
      [NEW, SEEN, NEW],
    ],
    [
      "the body, if every field is missing",
      { include_fields: ["body.id"] },
      [{ a: 1 }, { a: 2 }, { a: 1 }],
      [NEW, NEW, SEEN],
    ],
    [
      "the request line, if the body is empty",
      {},
      ["?a", "?b", "?a"].map((path) => ["", { path }]),
      [NEW, NEW, SEEN],
    ],
    ["bytes", {}, [[255], [254], [255]].map((bytes) => Buffer.from(bytes)), [NEW, NEW, SEEN]],
  ])("goes by %s", async (_, fields, webhooks, fates) => {
    expect(await fatesOf([dedup(fields)], webhooks)).toEqual(fates);
  });

  test("of copies at once, one is sent per connection and the rest point to it", async () => {
    const route = await newRoute({ rules: [dedup()] });
    const other = await newRoute({ source: route.source, rules: [dedup()] });
    await sendAtOnce(route.source, Array(30).fill("same"));
    for (const { event, events, receiver, connection } of [route, other]) {
      const { id } = await event("SUCCESSFUL");
      expect(await events("CANCELLED", 29)).toMatchObject(
        Array(29).fill({ duplicate_of_event_id: id, attempts: 0 }),
      );
      expect(await count("/events", { connection_id: connection.id })).toBe(1);
      expect(await receiver.texts()).toEqual(["same"]);
    }
  });

  test("the window runs from the first copy's receipt, and copies do not extend it", async () => {
    const route = await newRoute({ rules: [dedup({ window: 1000 })] });
    const ids = [];
    while (ids.length < 8) {
      ids.push(await route.send("same"));
      await sleep(300);
    }
    let claimedAt = 0;
    for (const id of ids) {
      const receivedAt = Date.parse((await get(`/requests/${id}`)).ingested_at);
      if (receivedAt - claimedAt >= 1000) claimedAt = receivedAt;
      expect(await fateOf(id)).toBe(claimedAt === receivedAt ? NEW : SEEN);
    }
  });

  test("a key outlasts a restart", async () => {
    const route = await newRoute({ rules: [dedup()] });
    await fateOf(await route.send("same"));
    await restart(route);
    expect(await fateOf(await route.send("same"))).toBe(SEEN);
  });

  test("an event that is filtered out or whose transformation fails claims no key", async () => {
    const rules = [
      await transformRule("if (request.body.bad) throw 1"),
      { type: "filter", body: { paid: true } },
      dedup({ include_fields: ["body.id"] }),
    ];
    const bodies = [{ id: 1 }, { id: 1, bad: true }, { id: 1, paid: true }, { id: 1, bad: true }];
    expect(await fatesOf(rules, bodies)).toEqual(["filter", "FAILED", NEW, SEEN]);
  });

  test("retries skip the rule and claim no key", async () => {
    const route = await newRoute();
    const id = await route.send("same");
    const event = await route.event("SUCCESSFUL");
    await api("PATCH", `/connections/${route.connection.id}`, { rules: [dedup()] });
    expect(await fateOf(await retryRequest(id))).toBe(NEW);
    expect(await fateOf(await route.send("same"))).toBe(NEW);
    expect(await fateOf(await retryRequest(id))).toBe(NEW);
    await retryEvent(event);
    await route.events("SUCCESSFUL", 5);
  });
});

describe.concurrent("transformations", () => {
  test("run in turn, and what they return is what is sent and shown", async () => {
    const first = await transformRule(
      `console.log("seen", typeof request.body.id);
       request.body = { z: request.body.id + 1n, a: context.env.A };
       request.headers["x-added"] = process.env.A;
       request.path = "/moved"; request.query = { q: "1" }`,
      { env: { A: "from env" } },
    );
    const route = await newRoute({
      rules: [
        first,
        await transformRule("request.body.last = true"),
        { type: "filter", body: { last: true } },
      ],
    });
    const id = await route.send(`{ "id": ${LONG} }`);
    const event = await route.event("SUCCESSFUL");
    const text = `{"z":${LONG + 1n},"a":"from env","last":true}`;
    expect(await route.receiver.calls()).toMatchObject([
      { text, url: "/hook/moved?q=1", headers: { "x-added": "from env" } },
    ]);
    expect((await call("GET", `/events/${event.id}/raw_body`)).text).toBe(text);
    expect((await call("GET", `/requests/${id}/raw_body`)).text).toBe(`{ "id": ${LONG} }`);
    expect((await get(`/events/${event.id}`)).data).toMatchObject({
      path: "/moved",
      body: { last: true },
    });

    const path = `/transformations/${first.transformation_id}/executions`;
    const [execution] = await list(path);
    expect(await get(`${path}/${execution.id}`)).toMatchObject({
      event_id: event.id,
      request_id: id,
      status: "SUCCESSFUL",
      logs: [{ type: "log", message: "seen bigint" }],
      input: { path: "/" },
      output: { path: "/moved", body: { a: "from env" } },
    });
  });

  test.each([10, 200_000])(
    "a body of %i bytes that is left alone goes out as it came, and a changed one compactly",
    async (size) => {
      const route = await newRoute({
        rules: [await transformRule('if (request.path === "/change") request.body.b = 2')],
      });
      const padding = "x".repeat(size);
      await fateOf(await route.send(`{ "a": "${padding}" }`));
      await fateOf(await route.send(`{ "a": "${padding}" }`, { path: "/change" }));
      expect(await route.receiver.texts()).toEqual([
        `{ "a": "${padding}" }`,
        `{"a":"${padding}","b":2}`,
      ]);
    },
  );

  test("run once per event, however it is retried, and anew for a request retry", async () => {
    const rule = await transformRule("request.body = { version: 1, luck: Math.random() }");
    const route = await newRoute({
      rules: [rule, { type: "retry", count: 1, interval: 10 }],
      replies: [{ status: 500, times: 1 }],
    });
    const id = await route.send();
    const event = await route.event("SUCCESSFUL");
    await api("PATCH", `/transformations/${rule.transformation_id}`, {
      code: scriptOf("request.body = { version: 2 }"),
    });
    await retryEvent(event);
    await route.receiver.received(3);
    await retryRequest(id);
    const texts = (await route.receiver.received(4)).map(({ text }) => text);
    expect(texts).toEqual([texts[0], texts[0], texts[0], '{"version":2}']);
  });

  test("a failure sends nothing, and retrying it runs the current code", async () => {
    const rule = await transformRule('throw new Error("no total")');
    const route = await newRoute({ rules: [rule, { type: "retry", count: 3, interval: 10 }] });
    await route.send({ card: "private" });
    const event = await route.event("FAILED");
    expect(event).toMatchObject({
      error_code: "TRANSFORMATION_FAILED",
      attempts: 0,
      failure_message: expect.stringContaining("no total"),
    });
    await retryEvent(event);
    const [, replay] = await route.events("FAILED", 2);
    expect(replay.error_code).toBe("TRANSFORMATION_FAILED");
    await api("PATCH", `/transformations/${rule.transformation_id}`, {
      code: scriptOf("delete request.body.card"),
    });
    await retryEvent(replay);
    await retryEvent(await route.event("SUCCESSFUL"));
    expect(await route.receiver.received(2)).toMatchObject([{ text: "{}" }, { text: "{}" }]);
  });
});

test.each([
  ["loops", "for (;;);"],
  ["hoards memory", 'const all = []; for (;;) all.push("x".repeat(1e6) + all.length);'],
  ["recurses", "(function down() { down(); })();"],
  ["returns nothing", "return;"],
])("a transformation that %s fails its own event only", async (_, code) => {
  const route = await newRoute({
    rules: [await transformRule(`if (request.body.bad) { ${code} }`)],
  });
  const other = await newRoute({ source: route.source });
  await sendEach(route.source, [{ bad: true }, { good: true }]);
  await other.events("SUCCESSFUL", 2);
  expect((await route.event("FAILED")).error_code).toBe("TRANSFORMATION_FAILED");
  expect(await route.receiver.received()).toMatchObject([{ text: '{"good":true}' }]);
});
