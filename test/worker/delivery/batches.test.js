import { Webhook } from "standardwebhooks";
import { describe, expect, test } from "vitest";
import { call, get, newRoute, numbered, range, sendEach } from "../../support/gateway";

const RETRY = { type: "retry", count: 3, interval: 20 };
const batchesOf = (calls) => calls.map(({ text }) => JSON.parse(text).map(({ body }) => body.n));

/** A route whose events are all waiting when it starts to send. */
async function withBacklog(bodies, batch, settings = {}) {
  const config = { batch: { max_wait: 0, ...batch }, ...settings.config };
  const route = await newRoute({ ...settings, config });
  await route.turn("pause");
  await sendEach(route.source, bodies);
  await route.events("HOLD", bodies.length);
  await route.turn("unpause");
  return route;
}

describe.concurrent("batches", () => {
  test("wait for company, and carry each event as an item", async () => {
    const config = { batch: { max_events: 2, max_wait: 600_000 }, auth_type: "FASTHOOK_SIGNATURE" };
    const route = await newRoute({ config });
    const options = { path: "/a?b=c", headers: { "content-type": "application/json" } };
    const requestId = await route.send('{"id":9007199254740993}', options);
    await route.send(Buffer.from([255, 0]));
    const [event] = await route.events("SUCCESSFUL", 2);
    const [{ text, url, headers }, ...others] = await route.receiver.calls();
    expect([url, headers["x-fasthook-batch-size"], others]).toEqual(["/hook", "2", []]);
    expect(text).toContain('"body":{"id":9007199254740993}');
    const { signing_secret } = await get("/project-secrets");
    expect(new Webhook(signing_secret).verify(text, headers)).toMatchObject([
      { event_id: event.id, request_id: requestId, attempt: 1, path: "/a", query: "b=c" },
      { body: "/wA=", body_encoding: "base64" },
    ]);
  });

  test("go when their oldest event has waited max_wait", async () => {
    const route = await newRoute({ config: { batch: { max_events: 50, max_wait: 300 } } });
    const sentAt = Date.now();
    await route.send({ n: 0 });
    expect((await route.receiver.received())[0].at - sentAt).toBeGreaterThanOrEqual(299);
  });

  test("take one token and one count of the breaker, and give each event an attempt", async () => {
    const circuit_breaker = { failures: 2, cooldown: 3_600_000 };
    const config = {
      rate_limit: 5,
      rate_limit_period: "hour",
      max_concurrency: 1,
      circuit_breaker,
    };
    const replies = [{ status: 503, times: 1 }];
    const route = await withBacklog(
      numbered(10),
      { max_events: 10 },
      { config, replies, rules: [RETRY] },
    );
    await route.events("SUCCESSFUL", 10);
    expect(batchesOf(await route.receiver.calls())).toEqual([range(10), range(10)]);
    expect([(await route.attempts()).length, (await route.status()).tokens_left]).toEqual([20, 3]);
  });

  test("stay within max_bytes, also when JSON makes a body longer", async () => {
    const bodies = numbered(8, { pad: "x".repeat(900) });
    const route = await withBacklog([...bodies, "\u0001".repeat(600)], {
      max_events: 9,
      max_bytes: 5000,
    });
    await route.events("SUCCESSFUL", 9);
    const calls = await route.receiver.calls();
    expect(Math.max(...calls.map(({ bytes }) => bytes.length))).toBeLessThanOrEqual(5000);
    expect(batchesOf(calls).flat()).toHaveLength(9);
  });

  test.each([413, 422, 500])(
    "are halved on a %i until the bad event fails alone",
    async (status) => {
      const bodies = numbered(8).with(5, { n: 5, bad: true });
      const route = await withBacklog(
        bodies,
        { max_events: 8 },
        { replies: [{ when: '"bad"', status }] },
      );
      await route.events("SUCCESSFUL", 7);
      expect(await route.event("FAILED")).toMatchObject({ response_status: status, attempts: 4 });
    },
  );

  test("keep the order of a key, within a batch and through a retry", async () => {
    const settings = { rules: [{ type: "order" }, RETRY], replies: [{ status: 503, times: 1 }] };
    const route = await withBacklog(numbered(7), { max_events: 4 }, settings);
    await route.events("SUCCESSFUL", 7);
    expect(batchesOf(await route.receiver.calls())).toEqual([range(4), range(4), [4, 5, 6]]);
  });

  test("count the events behind an order key towards a full batch", async () => {
    const config = { batch: { max_events: 3, max_wait: 600_000 } };
    const route = await newRoute({ config, rules: [{ type: "order" }] });
    await sendEach(route.source, numbered(3));
    expect(batchesOf(await route.receiver.received())).toEqual([range(3)]);
  });

  test("are refused where they cannot be sent", async () => {
    const batch = { max_events: 2, max_wait: 0 };
    for (const [fields, message] of [
      [{ type: "CLI", config: { batch } }, /^config\.batch/],
      [{ config: { batch, url: "https://a.example.com", http_method: "GET" } }, /^config\.http_m/],
    ]) {
      const { status, body } = await call("POST", "/destinations", { name: "refused", ...fields });
      expect([status, body.message]).toEqual([400, expect.stringMatching(message)]);
    }
  });
});
