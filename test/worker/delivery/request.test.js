// What a receiver gets.
import { createHash, randomBytes } from "node:crypto";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import {
  api,
  call,
  get,
  newRoute,
  post,
  retryEvent,
  retryRequest,
  streamOf,
  transformRule,
} from "../../support/gateway";
import { startReceiver } from "../../support/receiver";
import {
  githubHeaders,
  hmac,
  nowInSeconds,
  providerSource,
  stripeHeaders,
} from "../../support/signatures";
import { placesHolding } from "../../support/storage";

const digest = (bytes) => createHash("sha256").update(bytes).digest("hex");
const noise = (size) => Buffer.alloc(size, randomBytes(4099));
const RETRY_ONCE = { type: "retry", count: 1, interval: 50 };

describe.concurrent("the body arrives byte for byte, on every kind of retry", () => {
  test.each([
    ["spaced JSON", Buffer.from('{ "id": 820982911946154508,\r\n "n": 1.0, "é": "\\u00e9😀" }\n')],
    ["a byte-order mark", Buffer.from('\ufeff{"a":1}')],
    ["NUL", Buffer.from("a\0b")],
    ["every byte", Buffer.from(Array.from({ length: 256 }, (_, byte) => byte))],
    ["half a surrogate pair", Buffer.from([0x22, 0xed, 0xa0, 0x80, 0x22])],
    ["nothing", Buffer.alloc(0)],
    ["gzip", gzipSync('{"a":1}'), { "content-encoding": "gzip" }],
    ["broken gzip", Buffer.from("not gzip"), { "content-encoding": "gzip" }],
    ["the most that D1 holds, in control characters", Buffer.alloc(128 * 1024, 1)],
    ["a body in R2", noise(128 * 1024 + 1)],
    ["gzip in R2", gzipSync(noise(200_000), { level: 0 }), { "content-encoding": "gzip" }],
    ["a small stream", noise(70_000), {}, streamOf],
    ["the largest small stream", noise(128 * 1024), {}, streamOf],
    ["a large stream", noise(400_000), {}, streamOf],
  ])("%s", async (_, bytes, headers = {}, wrap = (body) => body) => {
    const rules = [RETRY_ONCE, { type: "deduplicate", window: 1000 }];
    const route = await newRoute({ rules, replies: [{ status: 500, times: 1 }] });
    const requestId = await route.send(wrap(bytes), { headers });
    const event = await route.event("SUCCESSFUL");
    await retryEvent(event);
    await retryRequest(requestId);
    const calls = await route.receiver.received(4);
    expect(calls.map((sent) => digest(sent.bytes))).toEqual(Array(4).fill(digest(bytes)));
    for (const { headers: sent } of calls) {
      expect([sent["content-encoding"], sent["content-type"]]).toEqual([
        headers["content-encoding"],
        undefined,
      ]);
      expect(sent["content-length"]).toBe(`${bytes.length}`);
    }
    for (const path of [`/requests/${requestId}`, `/events/${event.id}`]) {
      expect(digest((await call("GET", `${path}/raw_body`)).bytes)).toBe(digest(bytes));
    }
  });
});

test("a body of exactly 10 MiB is delivered", async () => {
  const [route, bytes] = [await newRoute(), noise(10 * 2 ** 20)];
  await route.send(bytes);
  expect(digest((await route.receiver.received())[0].bytes)).toBe(digest(bytes));
});

describe.concurrent("the head", () => {
  test("keeps the sender's method and headers, drops those of the hop, and adds ours", async () => {
    const route = await newRoute();
    const kept = {
      "content-type": "application/x-thing",
      "x-topic": "a, b",
      authorization: "Bearer theirs",
      "user-agent": "Shop/1",
    };
    const dropped = {
      "x-hop": "sender's",
      te: "sender's",
      "keep-alive": "sender's",
      "proxy-authorization": "sender's",
      "cf-ray": "sender's",
      "cdn-loop": "sender's",
      "x-fasthook-attempt": "sender's",
      "x-fasthook-other": "sender's",
    };
    const requestId = await route.send("x", {
      method: "PATCH",
      headers: { ...kept, ...dropped, connection: "X-Hop", expect: "100-continue" },
    });
    const event = await route.event("SUCCESSFUL");
    const [{ method, headers }] = await route.receiver.calls();
    expect(method).toBe("PATCH");
    expect(Object.values(headers).join()).not.toMatch(/sender's|100-continue|X-Hop/);
    expect(headers).toMatchObject({
      ...kept,
      host: new URL(route.receiver.url).host,
      "x-fasthook-event-id": event.id,
      "x-fasthook-delivery-id": event.delivery_id,
      "x-fasthook-request-id": requestId,
      "x-fasthook-connection-id": route.connection.id,
      "x-fasthook-attempt": "1",
      "x-fasthook-trigger": "INITIAL",
    });
  });

  test("http_method replaces the method", async () => {
    const route = await newRoute({ config: { http_method: "PUT" } });
    await route.send("x");
    expect(await route.receiver.received()).toMatchObject([{ method: "PUT", text: "x" }]);
  });

  test.each([
    ["/hook", "/", {}, "/hook"],
    ["/hook/", "/a/b%20c?x=1&x=2", {}, "/hook/a/b%20c?x=1&x=2"],
    ["/hook?token=ours", "/a?token=theirs&%74oken=theirs&x=1", {}, "/hook/a?token=ours&x=1"],
    ["/hook?a=1", "/b?c=1", { path: "/more" }, "/hook/more/b?a=1&c=1"],
    ["/hook?a=1", "/b?c=1", { path_forwarding_disabled: true }, "/hook?a=1"],
    ["/hook", "/..%2fadmin/%252e%252e/..;/a", {}, "/hook/a"],
  ])("%s with inbound %s and %j is %s", async (path, inbound, config, url) => {
    const route = await newRoute({ path, config });
    await route.send({}, { path: inbound });
    expect(await route.receiver.received()).toMatchObject([{ url }]);
  });

  test("a webhook that keeps coming back stops after five hops", async () => {
    const route = await newRoute();
    const statuses = [];
    for (let headers = {}; statuses.at(-1) !== 508 && statuses.length < 10;) {
      statuses.push((await post(route.source, "again", { headers })).status);
      if (statuses.at(-1) === 200)
        ({ headers } = (await route.receiver.received(statuses.length)).at(-1));
    }
    expect(statuses).toEqual([200, 200, 200, 200, 200, 508]);
  });
});

describe.concurrent("a destination's credentials", () => {
  test.each([
    [
      "CUSTOM_HEADER",
      { header_name: "X-Token", value: "custom-secret" },
      "x-token",
      "custom-secret",
    ],
    ["BEARER_TOKEN", { token: "bearer-secret" }, "authorization", "Bearer bearer-secret"],
    [
      "BASIC_AUTH",
      { username: "me", password: "basic-secret" },
      "authorization",
      `Basic ${btoa("me:basic-secret")}`,
    ],
  ])(
    "%s replaces the sender's header, and is not kept when the reply echoes it",
    async (auth_type, auth, name, value) => {
      const route = await newRoute({
        config: { auth_type, auth },
        replies: [{ body: `got ${value}` }],
      });
      const id = await route.send({}, { headers: { [name]: "the sender's" } });
      await route.event("SUCCESSFUL");
      expect((await route.receiver.calls())[0].headers[name]).toBe(value);
      expect((await get(`/requests/${id}/trace`)).attempts[0].body).toMatch(/^got .*\[redacted\]$/);
      expect(await placesHolding(value.split(" ").at(-1))).toEqual([]);
    },
  );

  const token = (access_token, fields) => ({
    body: JSON.stringify({ access_token, expires_in: 3600, ...fields }),
  });
  const oauth = (server) => ({
    auth_type: "OAUTH2_CLIENT_CREDENTIALS",
    auth: { auth_server: server.url, client_id: "id", client_secret: "secret", scope: "write" },
  });
  const bearers = (calls) => calls.map(({ headers }) => headers.authorization);

  test("an OAuth2 token is cached, and renewed after a 401", async () => {
    const server = await startReceiver(
      { ...token("first-token"), times: 1 },
      token("second-token"),
    );
    const rules = [{ ...RETRY_ONCE, interval: 300 }];
    const route = await newRoute({
      config: oauth(server),
      rules,
      replies: [{ when: "refuse", status: 401, times: 1 }],
    });
    await route.send("one");
    await route.event("SUCCESSFUL");
    await route.send("refuse");
    expect(bearers(await route.receiver.received(3))).toEqual([
      "Bearer first-token",
      "Bearer first-token",
      "Bearer second-token",
    ]);
    const asked = {
      text: "grant_type=client_credentials&scope=write",
      headers: { authorization: `Basic ${btoa("id:secret")}` },
    };
    expect(await server.calls()).toMatchObject([asked, asked]);
  });

  test("an expired OAuth2 token is renewed, by form fields if need be", async () => {
    const when = "client_secret=secret";
    const server = await startReceiver(
      { ...token("short-token", { expires_in: 2 }), when, times: 1 },
      { ...token("long-token"), when },
      { status: 401 },
    );
    const route = await newRoute({
      config: oauth(server),
      rules: [{ ...RETRY_ONCE, interval: 2000 }],
      replies: [{ status: 500, times: 1 }],
    });
    await route.send();
    expect(bearers(await route.receiver.received(2))).toEqual([
      "Bearer short-token",
      "Bearer long-token",
    ]);
  });

  test("without an OAuth2 token nothing is sent, and the event says why", async () => {
    const route = await newRoute({ config: oauth(await startReceiver({ status: 500 })) });
    await route.send();
    expect(await route.event("FAILED")).toMatchObject({
      error_code: "CONNECTION_FAILED",
      failure_message: expect.stringContaining("OAuth2"),
    });
    expect(await route.receiver.calls()).toEqual([]);
  });

  test("our signatures name the delivery, and use both secrets after a rotation", async () => {
    const route = await newRoute({ config: { auth_type: "FASTHOOK_SIGNATURE" } });
    const signatureOf = ({ signing_secret }, { headers, text }) => {
      const key = Buffer.from(signing_secret.slice("whsec_".length), "base64");
      const content = `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${text}`;
      return `v1,${hmac(key, content, "base64")}`;
    };
    const old = await get("/project-secrets");
    await route.send("é".repeat(100_000));
    const event = await route.event("SUCCESSFUL");
    const rotated = await api("POST", "/project-secrets/rotate");
    await retryEvent(event);
    const [first, replay] = await route.receiver.received(2);
    expect(first.headers["webhook-signature"]).toBe(signatureOf(old, first));
    expect(replay.headers["webhook-signature"]).toBe(
      `${signatureOf(rotated, replay)} ${signatureOf(old, replay)}`,
    );
    expect(replay.headers["webhook-id"]).toBe(first.headers["webhook-id"]);
  });
});

describe.concurrent("a provider's signature", () => {
  const stripe = providerSource("STRIPE", "whsec_stripe");
  const stale = () => stripeHeaders("whsec_stripe", "{}", nowInSeconds() - 200);
  const timeOf = ({ headers }) => Number(/t=(\d+)/.exec(headers["stripe-signature"])[1]);

  test("is made afresh for each attempt if it covers a time", async () => {
    const route = await newRoute({
      source: stripe,
      rules: [{ ...RETRY_ONCE, interval: 1100 }],
      replies: [{ status: 500, times: 1 }],
    });
    const sentAt = nowInSeconds();
    await route.send("{}", { headers: stale() });
    const calls = await route.receiver.received(2);
    for (const sent of calls)
      expect(sent.headers).toMatchObject(stripeHeaders("whsec_stripe", "{}", timeOf(sent)));
    expect(timeOf(calls[0])).toBeGreaterThanOrEqual(sentAt);
    expect(timeOf(calls[1])).toBeGreaterThan(timeOf(calls[0]));
  });

  test("is forwarded as it came with refresh_signature: false", async () => {
    const [route, headers] = [
      await newRoute({ source: stripe, config: { refresh_signature: false } }),
      stale(),
    ];
    await route.send("{}", { headers });
    expect(await route.receiver.received()).toMatchObject([{ headers }]);
  });

  test("covers a transformed body", async () => {
    const rules = [await transformRule("request.body.added = true")];
    const route = await newRoute({ source: providerSource("GITHUB", "secret"), rules });
    await route.send("{}", { headers: githubHeaders("secret", "{}") });
    const text = '{"added":true}';
    expect(await route.receiver.received()).toMatchObject([
      { text, headers: githubHeaders("secret", text) },
    ]);
  });

  test("is never made for an unverified request, even once the source verifies", async () => {
    const route = await newRoute({ source: { type: "STRIPE", config: { auth_type: null } } });
    const headers = { "stripe-signature": "t=1,v1=unchecked" };
    const id = await route.send("{}", { headers });
    const event = await route.event("SUCCESSFUL");
    await api("PATCH", `/sources/${route.source.id}`, {
      config: { auth_type: "PROVIDER_SIGNATURE", ...stripe.config },
    });
    await retryEvent(event);
    await retryRequest(id);
    expect(await route.receiver.received(3)).toMatchObject(Array(3).fill({ headers }));
  });
});
