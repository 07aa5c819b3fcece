import { beforeAll, describe, expect, test } from "vitest";
import {
  attemptSchema,
  eventSchema,
  latestInputSchema,
  requestSchema,
  traceSchema,
} from "../../../src/model/schemas/history";
import {
  bulk,
  call,
  connect,
  count,
  events,
  get,
  list,
  newDestination,
  newRoute,
  newSource,
  numbered,
  post,
  range,
  retryEvent,
  retryRequest,
  send,
  sendAtOnce,
  sendEach,
  transformRule,
} from "../../support/gateway";
import { keyedSource } from "../../support/signatures";
import { sleep, until } from "../../support/waiting";

const idsOf = (records) => records.map(({ id }) => id);

describe("every list", () => {
  const lists = {};

  beforeAll(async () => {
    const [source, destination] = [await newSource(), await newDestination({ type: "MOCK_API" })];
    const rule = await transformRule("");
    for (const n of range(7)) {
      await connect(source, destination, [n === 0 ? rule : await transformRule("")]);
      await connect(source, destination, [{ type: "filter", path: "/other" }]);
      await Promise.all([newSource(), newDestination({ type: "MOCK_API" })]);
      for (const subject of ["events", "requests"]) await bulk(subject, { source_id: source.id });
    }
    const [id] = await sendAtOnce(source, numbered(7));
    await events({ source_id: source.id, status: "SUCCESSFUL,CANCELLED" }, 98);
    await until(
      () => list("/attempts"),
      (attempts) => attempts.length === 49,
    );
    Object.assign(lists, { ":request": id, ":transformation": rule.transformation_id });
  });

  test.each([
    ["/sources"],
    ["/destinations"],
    ["/connections"],
    ["/transformations"],
    ["/transformations/:transformation/executions"],
    ["/requests"],
    ["/requests", { q: '"n"' }],
    ["/requests/:request/events"],
    ["/requests/:request/ignored_events"],
    ["/events"],
    ["/events", { q: '"n"', status: "SUCCESSFUL,CANCELLED" }],
    ["/attempts"],
    ["/events/bulk_operations"],
    ["/requests/bulk_operations"],
  ])("%s %j pages in both directions without a gap or a repeat", async (pattern, filter = {}) => {
    const path = pattern.replace(/:\w+/, (name) => lists[name]);
    const { models: all, next_cursor } = await get(path, filter);
    expect([all.length >= 7, next_cursor]).toEqual([true, null]);
    const times = all.map(({ created_at }) => created_at);
    expect(times).toEqual(times.toSorted().reverse());
    const limit = all.length > 20 ? 10 : 3;
    for (const [dir, name, expected] of [
      ["desc", "cursor", all],
      ["asc", "next", all.toReversed()],
    ]) {
      const seen = [];
      let cursor = null;
      do {
        const page = await get(path, { ...filter, limit, dir, ...(cursor && { [name]: cursor }) });
        cursor = page.next_cursor;
        expect(page).toMatchObject({
          count: Math.min(limit, all.length - seen.length),
          next: cursor,
          pagination: { dir, limit, next: cursor },
        });
        expect(cursor ?? "last").toMatch(/^[^-=][^=]*$/);
        seen.push(...page.models);
      } while (cursor);
      expect(idsOf(seen)).toEqual(idsOf(expected));
    }
    expect((await get(path, { ...filter, limit: all.length })).next_cursor).toBeNull();
    for (const wrong of ["limit=0", "limit=256", "dir=up", "cursor=%21", "unknown=1"]) {
      expect((await call("GET", `${path}?${wrong}`)).status, wrong).toBe(400);
    }
  });
});

describe("filters", () => {
  const known = {};

  beforeAll(async () => {
    const good = await newRoute({
      source: keyedSource("key-of-sender"),
      rules: [{ type: "filter", path: "/" }],
    });
    const bad = await newRoute({ replies: [{ when: "drop", drop: true }, { status: 503 }] });
    const headers = { "x-key": "key-of-sender" };
    await good.send("a", { headers });
    await good.send("b", { headers, path: "/ignored" });
    await post(good.source, "rejected");
    await sleep(5);
    known.middle = new Date().toISOString();
    await sleep(5);
    [known.request] = await sendEach(bad.source, ["c", "drop"]);
    known.event = (await bad.events("FAILED", 2))[0].id;
    await bad.receiver.script();
    await retryEvent({ id: known.event });
    await retryRequest(known.request);
    await Promise.all([bad.events("SUCCESSFUL", 2), good.events("SUCCESSFUL,CANCELLED", 2)]);
    Object.assign(known, {
      sources: `${good.source.id},${bad.source.id}`,
      connection: good.connection.id,
      destination: bad.destination.id,
    });
  });

  const queryOf = (text) => ({
    source_id: known.sources,
    ...Object.fromEntries(new URLSearchParams(text.replace(/:(\w+)/g, (_, name) => known[name]))),
  });

  test.each([
    ["/requests", "", 6],
    ["/requests", "status=REJECTED", 1],
    ["/requests", "verified=true", 2],
    ["/requests", "is_retry=false", 5],
    ["/requests", "retry_kind=single", 1],
    ["/requests", "retry_kind=bulk", 0],
    ["/requests", "from=:middle", 3],
    ["/requests", "from=now-1h&to=:middle", 3],
    ["/requests", "source_id=src_alerts", 0],
    ["/events", "", 5],
    ["/events", "status=cancelled", 1],
    ["/events", "status=failed,Successful", 5],
    ["/events", "connection_id=:connection", 1],
    ["/events", "webhook_id=:connection&status=SUCCESSFUL,CANCELLED", 2],
    ["/events", "destination_id=:destination", 4],
    ["/events", "destination_id=:destination&connection_id=:connection", 0],
    ["/events", "request_id=:request", 2],
    ["/events", "request_id=:request&status=FAILED", 1],
    ["/events", "is_retry=true", 2],
    ["/events", "response_status=503,404", 1],
    ["/events", "error_code=CONNECTION_FAILED", 1],
    ["/events", "unresolved=true", 1],
    ["/events", "to=:middle", 1],
    ["/attempts", "", 5],
    ["/attempts", "status=FAILED", 2],
    ["/attempts", "trigger=MANUAL", 2],
    ["/attempts", "event_id=:event", 1],
    ["/attempts", "event_id=:event&status=SUCCESSFUL", 0],
    ["/attempts", "request_id=:request", 2],
    ["/attempts", "destination_id=:destination", 4],
    ["/attempts", "to=now-1h", 0],
  ])("%s?%s finds %i", async (path, text, total) => {
    const page = await get(path, queryOf(text));
    expect(page.models).toHaveLength(total);
    if (path === "/attempts") return;
    expect(await get(path, { ...queryOf(text), limit: 1 })).toMatchObject({
      total,
      total_exact: true,
    });
    expect(await get(`${path}/count`, queryOf(text))).toMatchObject({
      count: total,
      total,
      total_exact: true,
    });
  });

  test("from is inclusive and to exclusive", async () => {
    const { created_at, source_id } = await get(`/requests/${known.request}`);
    expect(idsOf(await list("/requests", { source_id, from: created_at }))).toContain(
      known.request,
    );
    expect(await count("/requests", { source_id, to: created_at })).toBe(0);
  });

  test.each([
    ["/requests", requestSchema],
    ["/events", eventSchema],
    ["/attempts", attemptSchema],
  ])("%s have the documented fields, in a list and alone", async (path, schema) => {
    for (const record of await list(path, queryOf(""))) {
      expect(schema.parse(record)).toEqual(record);
      expect(await get(`${path}/${record.id}`)).toMatchObject(record);
    }
  });
});

describe.concurrent("a request's records", () => {
  test("the trace tells its whole story in order", async () => {
    const rules = [
      await transformRule("request.body.seen = true"),
      { type: "retry", count: 1, interval: 20 },
    ];
    const route = await newRoute({ rules, replies: [{ status: 500, times: 1 }] });
    const filtered = await newRoute({
      source: route.source,
      rules: [{ type: "filter", path: "/other" }],
    });
    const id = await route.send({});
    await Promise.all([route.event("SUCCESSFUL"), filtered.event("CANCELLED")]);
    const trace = traceSchema.parse(await get(`/requests/${id}/trace`));
    expect(trace).toMatchObject({
      request: { id, events_count: 1, ignored_count: 1 },
      events: [{ connection_id: route.connection.id }],
      ignored_events: [
        {
          connection_id: filtered.connection.id,
          status: "CANCELLED",
          reason: "filter",
          cause: "FILTERED",
        },
      ],
      attempts: [{ response_status: 500 }, { response_status: 200 }],
      transformations: [{ status: "SUCCESSFUL" }],
    });
    const types = trace.timeline.map(({ type }) => type);
    expect([types.length, types[0], ...types.slice(-2)]).toEqual([
      6,
      "request",
      "attempt",
      "attempt",
    ]);
    expect(idsOf(await list(`/requests/${id}/events`))).toEqual(idsOf(trace.events));
    expect(idsOf(await list(`/requests/${id}/ignored_events`))).toEqual(
      idsOf(trace.ignored_events),
    );
  });

  test("data shows the body as rules see it, and lists leave it out unless asked", async () => {
    const source = await newSource();
    await send(source, "a=1&a=2", {
      headers: { "content-type": "application/x-www-form-urlencoded" },
    });
    await sendEach(source, ["plain", Buffer.from([255, 0]), '{"__proto__":1}']);
    const bodies = (await list("/requests", { source_id: source.id, include: "data" })).map(
      ({ data }) => JSON.stringify([data.body, data.body_encoding]),
    );
    expect(bodies).toEqual([
      '[{"a":["1","2"]},null]',
      '["plain",null]',
      '["/wA=","base64"]',
      '[{"__proto__":1},null]',
    ]);
    expect((await list("/requests", { source_id: source.id }))[0].data ?? null).toBeNull();
  });

  test("a raw body is a download that a browser will not run", async () => {
    const id = await send(await newSource(), "<script></script>", {
      headers: { "content-type": "text/html" },
    });
    const { headers, text } = await call("GET", `/requests/${id}/raw_body`);
    expect([text, headers.get("content-disposition")]).toEqual([
      "<script></script>",
      expect.stringMatching(/^attachment/),
    ]);
    expect(headers.get("content-type")).not.toContain("html");
  });

  test("credential headers are redacted in every payload shown, and in searches", async () => {
    const config = { auth_type: "CUSTOM_HEADER", auth: { header_name: "X-Token", value: "ours" } };
    const rule = await transformRule("");
    const route = await newRoute({ config, rules: [rule] });
    const id = await route.send(
      {},
      { headers: { authorization: "hush-1", cookie: "hush-2", "x-token": "hush-3" } },
    );
    const event = await route.event("SUCCESSFUL");
    const executions = `/transformations/${rule.transformation_id}/executions`;
    const paths = [
      `/requests/${id}`,
      `/requests/${id}/trace`,
      `/events/${event.id}`,
      `/requests?include=data&source_id=${route.source.id}`,
      `/events?include=data&source_id=${route.source.id}`,
      `/connections/${route.connection.id}/latest-input`,
      `${executions}/${(await list(executions))[0].id}`,
    ];
    for (const path of paths) {
      const { text } = await call("GET", path);
      expect(text, path).toContain("[redacted]");
      expect(text, path).not.toContain("hush-");
    }
    expect(await count("/requests", { q: "hush-" })).toBe(0);
  });

  test("latest-input is the source's newest accepted request", async () => {
    const route = await newRoute();
    const latest = async () =>
      latestInputSchema.parse(await get(`/connections/${route.connection.id}/latest-input`))
        .latest_input;
    expect(await latest()).toBeNull();
    await route.send({ n: 1 });
    const request_id = await route.send({ n: 2 }, { path: "/a?b=c" });
    await post(route.source, undefined, { method: "GET" });
    expect(await latest()).toMatchObject({
      request_id,
      input: { path: "/a", query: { b: "c" }, body: { n: 2 } },
    });
  });

  test("records that do not exist are 404s", async () => {
    const [request, event] = ["/requests/req_none", "/events/evt_00000000002none"];
    const reads = ["", "/trace", "/events", "/ignored_events", "/raw_body"].map(
      (rest) => request + rest,
    );
    const calls = [
      ...[
        ...reads,
        event,
        `${event}/raw_body`,
        "/events/x",
        "/attempts/x",
        "/events/bulk_operations/x",
        "/destinations/x/status",
      ].map((path) => ["GET", path]),
      ...[
        `${request}/retry`,
        `${event}/retry`,
        `${event}/cancel`,
        "/events/bulk_operations/x/cancel",
      ].map((path) => ["POST", path]),
      ["DELETE", request],
    ];
    for (const [method, path] of calls) expect((await call(method, path)).status, path).toBe(404);
  });
});

describe("search", () => {
  let route;
  let ids;

  beforeAll(async () => {
    route = await newRoute();
    ids = [
      await route.send({ note: "Grüße from MÜNCHEN" }),
      await route.send("100% sure", { path: "/Invoices/7" }),
      await route.send("a_b", { headers: { "x-topic": 'Say "Refund"' } }),
      await route.send(`${"x".repeat(200_000)} needle in R2`),
      await route.send("zero\0byte"),
    ];
    await route.events("SUCCESSFUL", 5);
  });

  test.each([
    ["FROM m", [0]],
    ["münchen", [0]],
    ["invoices/7", [1]],
    ["0% s", [1]],
    ["1%e", []],
    ["a_b", [2]],
    ["s_re", []],
    ['"refund"', [2]],
    ["needle", [3]],
    ["byte", [4]],
    ["' OR 1=1 --", []],
  ])("%s is literal text in any letter case", async (q, positions) => {
    const [source_id, expected] = [route.source.id, positions.map((position) => ids[position])];
    expect(idsOf(await list("/requests", { source_id, q }))).toEqual(expected);
    expect(
      (await list("/events", { source_id, search_term: q })).map(({ request_id }) => request_id),
    ).toEqual(expected);
    expect(await get("/requests/count", { source_id, q })).toMatchObject({
      count: expected.length,
      partial: false,
    });
  });

  test("ids are found", async () => {
    const [event] = await list("/events", { q: ids[1] });
    expect(event.request_id).toBe(ids[1]);
    expect(idsOf(await list("/events", { q: event.id }))).toEqual([event.id]);
    expect(idsOf(await list("/requests", { q: ids[1].slice(6).toUpperCase() }))).toEqual([ids[1]]);
  });
});
