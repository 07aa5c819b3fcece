import { beforeAll, describe, expect, test } from "vitest";
import { destinationStatusSchema, metricsSchema } from "../../../src/model/schemas/metrics";
import {
  api,
  bulk,
  call,
  count,
  get,
  list,
  newRoute,
  numbered,
  post,
  retryEvent,
  retryRequest,
  sendEach,
} from "../../support/gateway";
import { archiveAll } from "../../support/upkeep";
import { until } from "../../support/waiting";

const is = (status) => (record) => record.status === status;
const MEASURES = {
  requests: {
    count: () => true,
    accepted_count: is("accepted"),
    rejected_count: is("rejected"),
    retry_count: ({ is_retry }) => is_retry,
  },
  events: {
    count: ({ ignored_reason }) => !ignored_reason,
    delivered_count: is("SUCCESSFUL"),
    failed_count: is("FAILED"),
    queued_count: is("QUEUED"),
    scheduled_count: is("SCHEDULED"),
    processing_count: is("SCHEDULED"),
    hold_count: is("HOLD"),
    ignored_count: ({ ignored_reason }) => ignored_reason,
    retry_count: ({ is_retry, ignored_reason }) => is_retry && !ignored_reason,
  },
  attempts: { count: () => true, delivered_count: is("SUCCESSFUL"), failed_count: is("FAILED") },
};
const EVERY_STATUS = "QUEUED,SCHEDULED,HOLD,SUCCESSFUL,FAILED,CANCELLED";

const measure = (subject, records) =>
  Object.fromEntries(
    Object.entries(MEASURES[subject]).map(([name, counts]) => [
      name,
      records.filter(counts).length,
    ]),
  );

let main;
let held;
let limited;

async function expectAgreement() {
  const middle = (await list("/events"))[5].created_at;
  const from = new Date(Date.now() - 300_000).toISOString();
  const views = [
    [{}, "1h"],
    [{}, "1d"],
    [{ from }, "1s"],
    [{ from: middle }, "5s"],
    [{ from, to: middle }, "1m"],
    [{ from, source_id: main.source.id }, "30s"],
  ];
  for (const subject of Object.keys(MEASURES)) {
    const own = subject === "requests" ? [] : [[{ destination_id: held.destination.id }, "15m"]];
    for (const [filter, granularity] of [...views, ...own]) {
      const listed = { ...filter, ...(subject === "events" && { status: EVERY_STATUS }) };
      const records = await list(`/${subject}`, listed);
      const { totals, series } = metricsSchema.parse(
        await get(`/metrics/${subject}`, { ...filter, granularity }),
      );
      const view = `${subject} ${JSON.stringify(filter)} by ${granularity}`;
      expect(totals, view).toMatchObject(measure(subject, records));
      const inStep =
        (n) =>
        ({ created_at }) =>
          created_at >= series[n].timestamp && !(created_at >= series[n + 1]?.timestamp);
      expect(series, view).toMatchObject(
        series.map((_, n) => measure(subject, records.filter(inStep(n)))),
      );
      if (subject !== "attempts")
        expect(await count(`/${subject}`, listed), view).toBe(records.length);
    }
  }
  expect(await count("/events", { unresolved: true })).toBe(
    (await list("/events", { unresolved: true })).length,
  );
}

beforeAll(async () => {
  main = await newRoute({
    rules: [{ type: "deduplicate", window: 60_000 }],
    replies: [{ when: "bad", status: 500, delay: 200 }],
  });
  held = await newRoute({ source: main.source });
  limited = await newRoute({ config: { rate_limit: 2, rate_limit_period: "hour" } });
  await held.turn("pause");
  await sendEach(main.source, ["a", "a", "b", "bad 1", "bad 2", "bad 3"]);
  await post(main.source, undefined, { method: "GET" });
  await sendEach(limited.source, numbered(6));
  await Promise.all([
    main.events("FAILED", 3),
    main.events("SUCCESSFUL", 2),
    held.events("HOLD", 6),
    limited.events("SCHEDULED", 4),
    limited.events("SUCCESSFUL", 2),
  ]);
});

test("a destination's status shows its backlog", async () => {
  const [oldest] = await limited.events("SCHEDULED", 4);
  const status = destinationStatusSchema.parse(await limited.status());
  expect(status).toMatchObject({
    backlog: 4,
    held: 0,
    in_flight: 0,
    tokens_left: 0,
    breaker: null,
    tunnel_connected: null,
    oldest_waiting_at: oldest.created_at,
  });
  expect(status.estimated_drain_time).toBeGreaterThanOrEqual(3_600_000);
  expect(await held.status()).toMatchObject({ backlog: 6, held: 6, tokens_left: null });
  expect(await main.status()).toMatchObject({
    backlog: 0,
    oldest_waiting_at: null,
    oldest_waiting_age: null,
  });
});

test("latency percentiles follow the attempts", async () => {
  const latencies = (await main.attempts())
    .map(({ response_latency }) => response_latency)
    .sort((a, b) => a - b);
  const { totals } = await get("/metrics/attempts", { connection_id: main.connection.id });
  expect(Math.abs(totals.latency_p50 / latencies[2] - 1)).toBeLessThan(0.11);
  expect(Math.abs(totals.latency_p99 / latencies[4] - 1)).toBeLessThan(0.11);
});

test("a series is zero-filled, and has the measures and statuses that were asked for", async () => {
  const day = await get("/metrics/events", { measures: "count,hold_count", status: "HOLD" });
  expect(day.totals).toEqual({ count: 6, hold_count: 6 });
  expect(Date.parse(day.date_range.end) - Date.parse(day.date_range.start)).toBe(86_400_000);
  const empty = await get("/metrics/requests", {
    from: "2026-01-01",
    to: "2026-01-03",
    granularity: "1d",
    measures: "count",
  });
  expect(empty.series).toEqual(
    ["01", "02"].map((date) => ({ timestamp: `2026-01-${date}T00:00:00.000Z`, count: 0 })),
  );
});

test.each([
  "granularity=1s",
  "granularity=2m",
  "measures=latency_p50",
  "from=now&to=now-1h",
  "from=yesterday",
])("?%s is a 400", async (query) => {
  expect((await call("GET", `/metrics/events?${query}`)).status).toBe(400);
});

test("Prometheus's text is typed, agrees with the records, and keeps names as text", async () => {
  await api("PATCH", `/destinations/${limited.destination.id}`, { name: 'a "quoted" \\ name' });
  const { text, headers } = await call("GET", "/metrics/prometheus");
  console.error(`PROM ${btoa(text)}`);
  expect(headers.get("content-type")).toMatch(/^text\/plain/);
  const samples = text
    .trimEnd()
    .split("\n")
    .filter((line) => !line.startsWith("#"));
  for (const line of samples) {
    expect(line).toMatch(/^fasthook_\w+(\{(\w+="([^"\\]|\\["\\n])*",?)*\})? [\d.]+$/);
    expect(text).toContain(`# TYPE ${/^\w+/.exec(line)} `);
  }
  const sum = (name, label) =>
    samples
      .filter((line) => line.startsWith(`${name}{`) && line.includes(label))
      .reduce((total, line) => total + Number(line.split(" ").at(-1)), 0);
  expect(sum("fasthook_backlog_events", limited.destination.id)).toBe(4);
});

describe("metrics and counts agree with the records", () => {
  test("while they are in D1", expectAgreement);

  test("once they are archived", async () => {
    await archiveAll();
    await expectAgreement();
  });

  test("after records that were archived have changed", async () => {
    const [first, second, third] = await main.events("FAILED", 3);
    await main.receiver.script();
    await retryEvent(first);
    await retryRequest(second.request_id, { connection_ids: [main.connection.id] });
    await api("DELETE", `/requests/${third.request_id}`);
    await held.turn("unpause");
    await bulk("events", { type: "event_bulk_cancel", connection_id: limited.connection.id });
    await Promise.all([
      main.events("SUCCESSFUL", 4),
      held.events("SUCCESSFUL", 5),
      limited.events("CANCELLED", 4),
    ]);
    await until(
      () => list("/attempts"),
      (attempts) => attempts.length === 13,
    );
    await expectAgreement();
  });
});
