import { describe, expect, test } from "vitest";
import {
  connect,
  events,
  gapsOf,
  get,
  newDestination,
  newRoute,
  newSource,
  numbered,
  retryEvent,
  send,
  sendAtOnce,
  triggersOf,
} from "../../support/gateway";
import { startReceiver } from "../../support/receiver";
import { until } from "../../support/waiting";

const retry = (fields) => [{ type: "retry", interval: 50, count: 2, ...fields }];
const WEEK_MS = 7 * 86_400_000;

async function outcomeOf(reply, status, config) {
  const route = await newRoute({ replies: [reply], config });
  await route.send();
  const event = await route.event(status);
  const attempts = await until(route.attempts, (found) => found.length > 0);
  expect(attempts).toHaveLength(1);
  return { route, event, attempt: attempts[0] };
}

describe.concurrent("the outcome", () => {
  test("a success is recorded on the event and its attempt", async () => {
    const { route, event, attempt } = await outcomeOf(
      { status: 201, body: "thanks", delay: 100 },
      "SUCCESSFUL",
    );
    const ids = {
      request_id: event.request_id,
      connection_id: route.connection.id,
      destination_id: route.destination.id,
    };
    expect(event).toMatchObject({
      ...ids,
      source_id: route.source.id,
      attempts: 1,
      response_status: 201,
      error_code: null,
      next_attempt_at: null,
    });
    expect(Date.parse(event.successful_at)).toBeGreaterThanOrEqual(Date.parse(event.created_at));
    expect(attempt).toMatchObject({
      ...ids,
      event_id: event.id,
      status: "SUCCESSFUL",
      attempt_number: 1,
      trigger: "INITIAL",
      response_status: 201,
      body: "thanks",
      requested_url: `${route.receiver.url}/hook`,
      http_method: "POST",
      bulk_retry_id: null,
    });
    expect(attempt.response_latency).toBeGreaterThanOrEqual(95);
    expect(await get(`/attempts/${attempt.id}`)).toEqual(attempt);
  });

  test.each([
    [{ status: 404 }, "BAD_RESPONSE", 404],
    [{ status: 503 }, "BAD_RESPONSE", 503],
    [{ drop: true }, "CONNECTION_FAILED", null],
    [{ hold: true }, "TIMEOUT", null, { timeout: 300 }],
  ])(
    "without a retry rule, %j is final as %s",
    async (reply, error_code, response_status, config = {}) => {
      const { event, attempt } = await outcomeOf(reply, "FAILED", config);
      expect(event).toMatchObject({
        error_code,
        response_status,
        attempts: 1,
        successful_at: null,
        next_attempt_at: null,
      });
      expect(attempt).toMatchObject({ status: "FAILED", error_code, response_status });
    },
  );

  test("a redirect fails and is not followed", async () => {
    const elsewhere = await startReceiver();
    const { event } = await outcomeOf(
      { status: 307, headers: { location: elsewhere.url } },
      "FAILED",
    );
    expect(event.response_status).toBe(307);
    expect(await elsewhere.calls()).toEqual([]);
  });

  test.each([
    ["huge", { body: "x".repeat(2 ** 20) }, 16_384],
    ["huge and endless", { body: "x".repeat(20_000), endless: true }, 16_384],
    ["stalled", { body: "x", endless: true }, 1, { timeout: 3000 }],
  ])(
    "a 2xx whose body is %s succeeds, and its beginning is kept",
    async (_, reply, length, config = {}) => {
      const { route, attempt } = await outcomeOf(reply, "SUCCESSFUL", config);
      expect(attempt.body).toBe("x".repeat(length));
      await until(route.receiver.load, ({ open }) => open === 0);
    },
  );

  test("a reply with NUL and bytes that are no text is recorded", async () => {
    const { attempt } = await outcomeOf({ body: "a\0b\ud800" }, "SUCCESSFUL");
    expect(attempt.body).toMatch(/^a.b.$/s);
  });

  test("an event in flight is QUEUED", async () => {
    const route = await newRoute({ replies: [{ hold: true }] });
    await route.send();
    await route.receiver.received();
    expect((await route.event("QUEUED")).attempts).toBe(0);
    await route.receiver.release();
    await route.event("SUCCESSFUL");
  });

  test("a MOCK_API destination answers by itself", async () => {
    const source = await newSource();
    await connect(source, await newDestination({ type: "MOCK_API" }));
    await sendAtOnce(source, [...numbered(20), "x".repeat(200_000)]);
    expect(
      (await events({ source_id: source.id, status: "SUCCESSFUL" }, 21))[0].response_status,
    ).toBe(200);
  });
});

describe.concurrent("the retry rule", () => {
  test.each([
    ["linear", [300, 300, 300]],
    ["exponential", [300, 600, 1200]],
  ])("%s waits %j, and then fails for good", async (strategy, waits) => {
    const route = await newRoute({
      rules: retry({ strategy, interval: 300, count: 3 }),
      replies: [{ status: 500 }],
    });
    await route.send();
    expect((await route.event("FAILED")).attempts).toBe(4);
    const calls = await route.receiver.calls();
    for (const [n, gap] of gapsOf(calls).entries())
      expect(gap).toBeGreaterThanOrEqual(waits[n] - 2);
    expect(calls.map(({ headers }) => headers["x-fasthook-attempt"])).toEqual(["1", "2", "3", "4"]);
    expect(triggersOf(calls)).toEqual(["INITIAL", "AUTOMATIC", "AUTOMATIC", "AUTOMATIC"]);
    expect((await route.attempts()).map(({ attempt_number }) => attempt_number)).toEqual([
      1, 2, 3, 4,
    ]);
  });

  test("a success ends the retries and clears the error", async () => {
    const route = await newRoute({
      rules: retry({ count: 5 }),
      replies: [
        { drop: true, times: 1 },
        { status: 500, times: 1 },
      ],
    });
    await route.send();
    expect(await route.event("SUCCESSFUL")).toMatchObject({
      attempts: 3,
      error_code: null,
      failure_message: null,
      response_status: 200,
    });
  });

  test.each([
    [[429], { status: 500 }, 1],
    [[">=500", "!501"], { status: 501 }, 1],
    [["!404"], { status: 400 }, 3],
    [["500-599"], { status: 502 }, 3],
    [[429], { drop: true }, 3],
  ])("with codes %j, %j gets %i attempts", async (response_status_codes, reply, attempts) => {
    const route = await newRoute({ rules: retry({ response_status_codes }), replies: [reply] });
    await route.send();
    expect((await route.event("FAILED")).attempts).toBe(attempts);
  });

  test.each([
    ["7200", 7_200_000],
    ["99999999", WEEK_MS],
    ["5", 600_000],
    ["soon", 600_000],
    ["Wed, 21 Oct 2015 07:28:00 GMT", 600_000],
  ])("after Retry-After: %s the event is SCHEDULED %i ms ahead", async (header, wait) => {
    const route = await newRoute({
      rules: retry({ interval: 600_000 }),
      replies: [{ status: 429, headers: { "retry-after": header } }],
    });
    const before = Date.now();
    await route.send();
    const event = await route.event("SCHEDULED");
    expect(event).toMatchObject({ attempts: 1, response_status: 429, error_code: "BAD_RESPONSE" });
    expect(Date.parse(event.next_attempt_at)).toBeGreaterThanOrEqual(before + wait);
    expect(Date.parse(event.next_attempt_at)).toBeLessThanOrEqual(Date.now() + wait * 1.1);
  });

  test("a wait that is left to the object's alarm ends", async () => {
    const route = await newRoute({
      rules: retry({ interval: 5500 }),
      replies: [{ status: 500, times: 1 }],
    });
    await route.send();
    expect(gapsOf(await route.receiver.received(2))[0]).toBeGreaterThanOrEqual(5498);
  });

  test("many events each get exactly their attempts", async () => {
    const route = await newRoute({ rules: retry(), replies: [{ status: 500 }] });
    await sendAtOnce(route.source, numbered(60));
    expect((await route.events("FAILED", 60)).map(({ attempts }) => attempts)).toEqual(
      Array(60).fill(3),
    );
    expect((await route.receiver.load()).count).toBe(180);
  });
});

describe.concurrent("the delay rule", () => {
  test("holds an event as SCHEDULED from its receipt", async () => {
    const route = await newRoute({ rules: [{ type: "delay", delay: 3_600_000 }] });
    const { ingested_at } = await get(`/requests/${await route.send()}`);
    const event = await route.event("SCHEDULED");
    expect(Date.parse(event.next_attempt_at) - Date.parse(ingested_at)).toBe(3_600_000);
    await retryEvent(event);
    expect(triggersOf(await route.receiver.received())).toEqual(["MANUAL"]);
  });

  test("sends it when the time has come", async () => {
    const route = await newRoute({ rules: [{ type: "delay", delay: 700 }] });
    const before = Date.now();
    await route.send();
    const [{ at, headers }] = await route.receiver.received();
    expect(at - before).toBeGreaterThanOrEqual(698);
    expect(headers["x-fasthook-trigger"]).toBe("INITIAL");
  });
});

describe.concurrent("the circuit breaker", () => {
  const breaker = (failures, cooldown) => ({
    max_concurrency: 1,
    circuit_breaker: { failures, cooldown },
  });

  test("opens, probes once per cooldown without using retries, and resumes", async () => {
    const replies = [{ status: 429, times: 1 }, { drop: true, times: 1 }, { status: 503 }];
    const route = await newRoute({ config: breaker(3, 400), replies });
    await sendAtOnce(route.source, numbered(10));
    const probes = (await route.receiver.received(6)).slice(2);
    for (const gap of gapsOf(probes)) expect(gap).toBeGreaterThanOrEqual(398);
    expect((await route.status()).breaker.state).not.toBe("closed");
    await route.receiver.recover();
    await route.events("SUCCESSFUL", 7);
    await route.events("FAILED", 3);
    expect((await route.status()).breaker).toMatchObject({ state: "closed", failures: 0 });
  });

  test("events wait as SCHEDULED while it is open, and go when it is removed", async () => {
    const route = await newRoute({
      config: breaker(1, 3_600_000),
      replies: [{ status: 500, times: 1 }],
    });
    await sendAtOnce(route.source, numbered(4));
    expect((await route.events("SCHEDULED", 3)).map(({ attempts }) => attempts)).toEqual([0, 0, 0]);
    expect((await route.status()).breaker).toMatchObject({
      state: "open",
      failures: 1,
      next_probe_at: expect.any(String),
    });
    await route.configure({ circuit_breaker: null });
    await route.events("SUCCESSFUL", 3);
  });

  test("answers that show a live receiver do not open it", async () => {
    const route = await newRoute({
      config: breaker(2, 3_600_000),
      replies: [{ when: "down", status: 500 }, { status: 400 }],
    });
    for (const body of ["down", "bad", "bad", "down", "bad"]) await send(route.source, body);
    await route.events("FAILED", 5);
    expect((await route.status()).breaker.state).toBe("closed");
  });
});
