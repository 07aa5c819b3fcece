import { describe, expect, test } from "vitest";
import { answerHandshake, replyFor, signAsProvider } from "../../../src/providers";
import { authFor, discordHeaders, genuine, inbound, mac, NOW, SOURCE_URL } from "./senders.js";

const answer = (auth, parts) => answerHandshake({ auth }, inbound(parts));
const signed = (type, secret, parts) =>
  signAsProvider(authFor(type, secret), inbound(parts), { now: NOW, url: SOURCE_URL });
const echoOf = (body) => ({
  reply: {
    status: 200,
    body,
    headers: { "content-type": "text/plain", "x-content-type-options": "nosniff" },
  },
});

describe.each([
  ["SLACK", { body: '{"type":"url_verification","challenge":"<b>c</b>"}' }],
  [
    "TWITCH",
    {
      body: '{"challenge":"<b>c</b>"}',
      headers: { "twitch-eventsub-message-type": "webhook_callback_verification" },
    },
  ],
])("%s's challenge", (type, parts) => {
  test("is echoed as plain text if it is signed, or there is no secret yet", () => {
    expect(answer(authFor(type, "k"), signed(type, "k", parts))).toEqual(echoOf("<b>c</b>"));
    expect(answer(authFor(type), parts)).toEqual(echoOf("<b>c</b>"));
  });

  test("is refused with a wrong signature", () => {
    expect(answer(authFor(type, "k"), signed(type, "other", parts)).reply.status).toBe(401);
  });
});

test("Slack's SSL check is answered, and events that only mention a handshake are not", () => {
  const slack = authFor("SLACK", "k");
  const headers = { "content-type": "application/x-www-form-urlencoded" };
  expect(answer(slack, { headers, body: "ssl_check=1&token=t" })).toEqual(echoOf(""));
  expect(answer(slack, { headers, body: "text=ssl_check%3D1" })).toBeNull();
  expect(
    answer(slack, { body: '{"type":"event_callback","text":"url_verification &ssl_check=1&"}' }),
  ).toBeNull();
});

test("Zoom's token is signed for Zoom alone", () => {
  const parts = { body: '{"event":"endpoint.url_validation","payload":{"plainToken":"T"}}' };
  const { reply } = answer(authFor("ZOOM", "k"), signed("ZOOM", "k", parts));
  expect([reply.status, JSON.parse(reply.body)]).toEqual([
    200,
    { plainToken: "T", encryptedToken: mac("k", "T") },
  ]);
  for (const refused of [
    answer(authFor("ZOOM", "k"), parts),
    answer(authFor("ZOOM", "k"), signed("ZOOM", "other", parts)),
    answer(authFor("ZOOM"), parts),
  ]) {
    expect(refused.reply.status).toBe(401);
    expect(refused.reply.body).not.toMatch(/[\da-f]{64}/);
  }
});

test("Discord's ping gets 204, its badly signed probe 401, and type 1 is an event", () => {
  const { auth, secret } = genuine("DISCORD_EVENTS");
  const send = (body, signedBody = body) =>
    answer(auth, { body, headers: discordHeaders(secret, signedBody) });
  expect(send('{"type":0}').reply).toEqual({
    status: 204,
    headers: { "content-type": "application/json" },
    body: "",
  });
  expect(send('{"type":0}', "other").reply.status).toBe(401);
  expect(send('{"type":1}')).toBeNull();
});

test.each(["META", "WHATSAPP"])("%s's subscription needs the verify token", (type) => {
  const get = (verify_token, given, mode = "subscribe") =>
    answer(authFor(type, undefined, { verify_token }), {
      method: "GET",
      body: "",
      query: `hub.mode=${mode}&hub.verify_token=${given}&hub.challenge=42`,
    });
  expect(get("v t", "v+t")).toEqual(echoOf("42"));
  expect(
    [get("v", "x"), get("v", "v", "other"), get(undefined, ""), get("", "")].map(
      ({ reply }) => reply.status,
    ),
  ).toEqual([403, 403, 403, 403]);
});

test.each([
  ["DROPBOX", "GET", "challenge"],
  ["MICROSOFT_GRAPH", "POST", "validationToken"],
])("%s's query is echoed, decoded and within a limit", (type, method, name) => {
  const send = (query) => answer(authFor(type), { method, query, body: "" });
  expect(send(`${name}=Validation%3a+%3Cb%3E`)).toEqual(echoOf("Validation: <b>"));
  expect(send(`${name}=${"x".repeat(2049)}`).reply.status).toBe(400);
  expect(send("other=1")).toBeNull();
});

test("WooCommerce's ping and Intercom's HEAD get 200", () => {
  expect(answer(authFor("WOO_COMMERCE", "k"), { body: "webhook_id=12" })).toEqual(echoOf(""));
  expect(answer(authFor("INTERCOM", "k"), { method: "HEAD", body: "" })).toEqual(echoOf(""));
});

describe.each([
  [
    "ASANA",
    (secret) => ({ headers: { "x-hook-secret": secret }, body: "" }),
    { "x-hook-secret": "first" },
  ],
  ["NOTION", (secret) => ({ body: JSON.stringify({ verification_token: secret }) }), {}],
])("%s's secret", (type, offer, headers) => {
  test("is captured while the source has none", () => {
    expect(answer(authFor(type), offer("first"))).toMatchObject({
      capturedSecret: "first",
      reply: { status: 200, headers },
    });
  });

  test("is never replaced, though the same one may be offered again", () => {
    const answers = ["second", "first"].map((secret) =>
      answer(authFor(type, "first"), offer(secret)),
    );
    expect(answers.map(({ reply, capturedSecret }) => [reply.status, capturedSecret])).toEqual([
      [403, undefined],
      [200, undefined],
    ]);
  });

  test("is refused if it is no plausible secret", () => {
    const { reply, capturedSecret } = answer(authFor(type), offer("x".repeat(513)));
    expect([reply.status, capturedSecret]).toEqual([400, undefined]);
  });
});

test("other sources answer no handshakes", () => {
  const parts = { body: '{"type":"url_verification","challenge":"c"}' };
  expect(answer(authFor("STRIPE", "k"), parts)).toBeNull();
  expect(answer({ type: "API_KEY", header_name: "x", api_key: "k" }, parts)).toBeNull();
});

test.each([
  ["ADYEN", "accepted", { status: 200, body: "[accepted]" }],
  [
    "DISCORD_EVENTS",
    "accepted",
    { status: 204, body: "", headers: { "content-type": "application/json" } },
  ],
  ["TELEGRAM", "accepted", { status: 200, body: "" }],
  [
    "TWILIO",
    "accepted",
    { status: 200, body: "<Response/>", headers: { "content-type": "text/xml" } },
  ],
  ["XERO", "accepted", { status: 200, body: "" }],
  ["XERO", "rejected", { status: 401, body: "" }],
])("%s has its own reply when %s", (type, outcome, reply) => {
  expect(replyFor(type, outcome)).toMatchObject(reply);
});

test("most providers take any reply", () => {
  expect([replyFor("STRIPE", "accepted"), replyFor("ADYEN", "rejected")]).toEqual([null, null]);
});

test("Trello's HEAD gets 200", () => {
  expect(answer(authFor("TRELLO"), { method: "HEAD", body: "" }).reply.status).toBe(200);
});

describe.each([
  ["its own auth", (type) => authFor(type, "k")],
  ["an API key", () => ({ type: "API_KEY", header_name: "k", api_key: "k" })],
  ["no auth", () => null],
])("with %s", (_name, authOf) => {
  const replyTo = (type, parts) =>
    answerHandshake({ type, auth: authOf(type) }, inbound(parts))?.reply;

  test("monday.com's challenge is echoed, and an event that mentions one is not", () => {
    expect(replyTo("MONDAY", { body: '{"challenge":"c"}' })).toMatchObject({
      status: 200,
      body: '{"challenge":"c"}',
      headers: { "content-type": "application/json" },
    });
    expect(replyTo("MONDAY", { body: '{"event":{},"challenge":"c"}' })).toBeUndefined();
    expect(replyTo("STRIPE", { body: '{"challenge":"c"}' })).toBeUndefined();
  });

  test("Event Grid is answered in both its schemas", () => {
    const type = "AZURE_EVENT_GRID";
    const body = '[{"data":{"validationCode":"c"}}]';
    const validation = { "aeg-event-type": "SubscriptionValidation" };
    expect(replyTo(type, { body, headers: validation }).body).toBe('{"validationResponse":"c"}');
    expect(replyTo(type, { body: "[]", headers: validation }).status).toBe(400);
    expect(replyTo(type, { body, headers: { "aeg-event-type": "Notification" } })).toBeUndefined();
    const headers = { "webhook-request-origin": "eventgrid.azure.net" };
    expect(replyTo(type, { method: "OPTIONS", headers })).toMatchObject({
      status: 200,
      headers: { "webhook-allowed-origin": "eventgrid.azure.net" },
    });
    expect(replyTo(type, { headers })).toBeUndefined();
  });
});
