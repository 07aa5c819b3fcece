import { env } from "cloudflare:workers";
import { describe, expect, test } from "vitest";
import {
  api,
  call,
  count,
  request as fetchOwn,
  get,
  list,
  newRoute,
  newSource,
  numbered,
  ORIGIN,
  post,
  range,
  send,
  sendAtOnce,
  streamOf,
} from "../../support/gateway";
import {
  githubHeaders,
  hmac,
  keyedSource,
  nowInSeconds,
  providerSource,
} from "../../support/signatures";
import { placesHolding } from "../../support/storage";
import { until } from "../../support/waiting";

const LIMIT = 10 * 2 ** 20;
const requestsOf = (source) => list("/requests", { source_id: source.id, include: "data" });

async function expectRejection(source, answer, status, rejection_cause) {
  expect(answer.status).toBe(status);
  const recorded = await requestsOf(source);
  expect(recorded).toMatchObject([
    { status: "rejected", rejection_cause, verified: false, events_count: 0 },
  ]);
  return recorded[0];
}

describe("answers", () => {
  test("an unknown source is a 404 and leaves no record", async () => {
    const before = await count("/requests");
    for (const token of ["nothing", "", "src_alerts", "%2Falerts", "/alerts"]) {
      expect((await post({ url: `${ORIGIN}/in/${token}` }, {})).status).toBe(404);
    }
    expect(await count("/requests")).toBe(before);
  });

  test("unknown tokens share their queries, and a new source works at once", async () => {
    let queries = 0;
    const DB = { prepare: (text) => ++queries && env.DB.prepare(text) };
    const guess = (n) => post({ url: `${ORIGIN}/in/guess${n}` }, {}, { bindings: { DB } });
    await guess(0);
    const answers = await Promise.all(range(50).map(guess));
    for (const n of range(50)) answers.push(await guess(n));
    expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([404]));
    expect(queries).toBe(2);
    await send(await newSource());
  });

  test("HEAD is a 200 without a record, unless the source takes it as a webhook", async () => {
    const plain = await newSource(providerSource("GITHUB", "secret"));
    const taking = await newSource({ config: { allowed_http_methods: ["HEAD"] } });
    for (const source of [plain, taking]) {
      expect((await fetchOwn(source.url, { method: "HEAD" })).status).toBe(200);
    }
    expect(await requestsOf(plain)).toEqual([]);
    expect(await requestsOf(taking)).toMatchObject([{ status: "accepted" }]);
  });

  test("the tokens of someone who is signed in through Access are not stored", async () => {
    const source = await newSource();
    const cookie = "CF_Authorization=signed-in; theme=dark";
    await send(source, {}, { headers: { cookie, "cf-access-jwt-assertion": "signed-in" } });
    expect(await placesHolding("theme=dark")).not.toEqual([]);
    expect(await placesHolding("signed-in")).toEqual([]);
  });

  test("an accepted request can be read as soon as it is answered", async () => {
    const source = await newSource();
    const answer = await post(
      source,
      { a: 1 },
      { path: "/orders/7?tag=a&tag=b", method: "PUT", headers: { "X-Shop": "one" } },
    );
    expect(answer.body).toEqual({
      ok: true,
      queued: true,
      request_id: expect.stringMatching(/^req_/),
    });
    expect(await get(`/requests/${answer.body.request_id}`)).toMatchObject({
      source_id: source.id,
      status: "accepted",
      verified: false,
      rejection_cause: null,
      is_retry: false,
      retried_at: null,
      data: {
        method: "PUT",
        path: "/orders/7",
        query: "tag=a&tag=b",
        parsed_query: { tag: ["a", "b"] },
        headers: { "x-shop": "one" },
        body: { a: 1 },
      },
    });
  });

  test("requests that arrive together are each stored once", async () => {
    const sources = [await newSource(), await newSource()];
    const ids = await Promise.all(sources.map((source) => sendAtOnce(source, numbered(60))));
    for (const [position, source] of sources.entries()) {
      const stored = (await requestsOf(source)).sort((a, b) => a.data.body.n - b.data.body.n);
      expect(stored.map(({ id }) => id)).toEqual(ids[position]);
    }
  });

  test("a disabled source is a 403 first and at once, and keeps its connections", async () => {
    const { source, connection, receiver } = await newRoute({
      source: keyedSource("key-of-sender"),
    });
    await post(source, {}, { headers: { "x-key": "key-of-sender" } });
    await api("POST", `/sources/${source.id}/disable`);
    expect((await post(source, undefined, { method: "GET" })).status).toBe(403);
    expect((await requestsOf(source))[1]).toMatchObject({
      status: "rejected",
      rejection_cause: "SOURCE_DISABLED",
    });
    expect((await get(`/connections/${connection.id}`)).disabled_at).toBeNull();
    await api("POST", `/sources/${source.id}/enable`);
    await send(source, {}, { headers: { "x-key": "key-of-sender" } });
    expect(await receiver.received(2)).toHaveLength(2);
  });

  test("a change that another isolate made takes hold by itself", async () => {
    const source = await newSource();
    await send(source);
    await env.DB.prepare("UPDATE sources SET disabled_at = 1, version = version + 1 WHERE id = ?")
      .bind(source.id)
      .run();
    const changedAt = Date.now();
    const late = await until(
      async () => ({ sentAt: Date.now(), status: (await post(source, {})).status }),
      ({ sentAt, status }) => status === 403 || sentAt > changedAt + 5000,
    );
    expect(late.status).toBe(403);
  });

  test("a deleted source is unknown", async () => {
    const source = await newSource();
    await send(source);
    await api("DELETE", `/sources/${source.id}`);
    expect((await post(source, {})).status).toBe(404);
  });

  test("a method that is not allowed is a 405 before verification", async () => {
    const source = await newSource(keyedSource("key-of-sender"));
    const answer = await post(source, undefined, { method: "GET" });
    await expectRejection(source, answer, 405, "SOURCE_METHOD_NOT_ALLOWED");
    expect(answer.headers.get("allow")).toBe("POST, PUT, PATCH, DELETE");
  });

  test("allowed_http_methods replaces the default", async () => {
    const { source, receiver } = await newRoute({
      source: { config: { allowed_http_methods: ["GET"] } },
    });
    expect((await post(source, {})).status).toBe(405);
    expect((await post(source, undefined, { method: "GET", path: "?ping=1" })).status).toBe(200);
    expect(await receiver.received()).toMatchObject([
      { method: "GET", url: "/hook?ping=1", text: "" },
    ]);
  });

  test.each([
    ["declared", (bytes) => [bytes, { headers: { "content-length": `${bytes.length}` } }]],
    ["streamed", (bytes) => [streamOf(bytes)]],
  ])("a %s body over 10 MiB is a 413 before verification, and is not kept", async (_, webhook) => {
    const source = await newSource(keyedSource("key-of-sender"));
    const answer = await post(source, ...webhook(new Uint8Array(LIMIT + 1)));
    const { id, data } = await expectRejection(source, answer, 413, "PAYLOAD_TOO_LARGE");
    expect(data.body_omitted).toBe(true);
    expect((await call("POST", `/requests/${id}/retry`)).status).toBe(409);
  });

  test("a source's own reply replaces the usual one", async () => {
    const custom_response = { content_type: "xml", body: "<Response/>", status: 202 };
    const source = await newSource({ config: { custom_response } });
    const answer = await post(source, {});
    expect([answer.status, answer.headers.get("content-type"), answer.text]).toEqual([
      202,
      "application/xml",
      "<Response/>",
    ]);
    expect(await requestsOf(source)).toMatchObject([{ status: "accepted" }]);
  });
});

describe("verification", () => {
  test("a forged webhook is a 401, is kept and is not delivered", async () => {
    const { source, receiver } = await newRoute({ source: providerSource("GITHUB", "right") });
    const answer = await post(source, "forged", { headers: githubHeaders("wrong", "forged") });
    expect((await expectRejection(source, answer, 401, "SOURCE_AUTH_FAILED")).data.body).toBe(
      "forged",
    );
    const id = await send(source, "real", { headers: githubHeaders("right", "real") });
    expect(await receiver.received()).toMatchObject([
      { text: "real", headers: githubHeaders("right", "real") },
    ]);
    expect((await get(`/requests/${id}`)).verified).toBe(true);
  });

  test("a consumed credential is not forwarded, shown or stored in the clear", async () => {
    const { source, receiver, event } = await newRoute({ source: keyedSource("consumed-key") });
    await send(source, {}, { headers: { "x-key": "consumed-key" } });
    await post(source, {}, { headers: { "x-key": "mistyped-key" } });
    await post(source, undefined, { method: "GET", headers: { "x-key": "consumed-key" } });
    await event("SUCCESSFUL");
    expect((await receiver.calls())[0].headers).not.toHaveProperty("x-key");
    expect(JSON.stringify(await requestsOf(source))).not.toMatch(/consumed-key|mistyped-key/);
    expect(await placesHolding("consumed-key", "mistyped-key")).toEqual([]);
  });

  test("a Mailgun signature is good for one body, which may be sent again", async () => {
    const source = await newSource(providerSource("MAILGUN", "signing-key"));
    const [timestamp, token] = [`${nowInSeconds()}`, "t".repeat(50)];
    const signature = { timestamp, token, signature: hmac("signing-key", timestamp + token) };
    const statusOf = async (event) =>
      (await post(source, { signature, "event-data": { event } })).status;
    expect([await statusOf("opened"), await statusOf("opened"), await statusOf("failed")]).toEqual([
      200, 200, 401,
    ]);
  });
});

describe("handshakes", () => {
  const noRequests = async (source) =>
    expect(await count("/requests", { source_id: source.id, status: "accepted" })).toBe(0);

  test("without a secret, Slack's challenge is echoed and the rest is rejected", async () => {
    const source = await newSource({ type: "SLACK" });
    expect(await post(source, { type: "url_verification", challenge: "abc" })).toMatchObject({
      status: 200,
      text: "abc",
    });
    expect((await post(source, { type: "event_callback" })).status).toBe(401);
    await noRequests(source);
  });

  test("a GET handshake is answered whatever the methods, but not while disabled", async () => {
    const source = await newSource({ type: "DROPBOX" });
    const handshake = () => post(source, undefined, { method: "GET", path: "?challenge=abc" });
    expect(await handshake()).toMatchObject({ status: 200, text: "abc" });
    await api("POST", `/sources/${source.id}/disable`);
    expect((await handshake()).status).toBe(403);
    await noRequests(source);
  });

  test("Asana's secret is kept sealed, verifies what follows, and is not replaced", async () => {
    const { source, receiver } = await newRoute({ source: { type: "ASANA" } });
    const offer = (secret) => post(source, "", { headers: { "x-hook-secret": secret } });
    expect((await offer("handed-over")).headers.get("x-hook-secret")).toBe("handed-over");
    expect((await offer("another")).status).toBe(403);
    await send(source, "task", { headers: { "x-hook-signature": hmac("handed-over", "task") } });
    expect(await receiver.received()).toMatchObject([{ text: "task" }]);
    expect(await placesHolding("handed-over")).toEqual([]);
  });
});
