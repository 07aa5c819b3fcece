// Providers whose keys are fetched, through the whole Worker. Only loopback requests leave it.
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { call, list, newRoute, newSource, post } from "../../support/gateway";
import * as senders from "../../unit/providers/fetched-keys.js";
import { SOURCE_URL } from "../../unit/providers/senders.js";

const typed = (type, auth) => ({ type, config: { auth } });
const deliver = (source, { body, headers }) => post(source, body, { headers });
let servers;
let asked;

beforeEach(() => {
  [servers, asked] = [senders.providerServers, []];
  const realFetch = fetch;
  vi.spyOn(globalThis, "fetch").mockImplementation(async (url, init) => {
    if (new URL(url).hostname === "127.0.0.1") return realFetch(url, init);
    asked.push(url);
    return servers(url, init);
  });
});
afterEach(() => vi.restoreAllMocks());

test("an SNS subscription is confirmed, and its notifications are delivered", async () => {
  const { source, receiver } = await newRoute({
    source: typed("AWS_SNS", { secret: senders.TOPIC }),
  });
  expect((await deliver(source, senders.snsConfirmation())).status).toBe(200);
  expect(asked).toEqual([senders.SNS_CERTIFICATE, senders.SUBSCRIBE_URL]);
  expect((await deliver(source, senders.sns({ TopicArn: `${senders.TOPIC}2` }))).status).toBe(401);
  expect((await deliver(source, senders.sns())).status).toBe(200);
  expect((await receiver.received(1)).map(({ text }) => text)).toEqual([senders.sns().body]);
});

test("while PayPal's certificate cannot be fetched, the sender is told to try again", async () => {
  const source = await newSource(typed("PAYPAL", { secret: "WH1" }));
  servers = () => new Response("", { status: 500 });
  expect((await deliver(source, senders.paypal())).status).toBe(503);
  servers = senders.providerServers;
  expect((await deliver(source, senders.paypal())).status).toBe(200);
  expect(await list("/requests", { source_id: source.id })).toMatchObject([{ verified: true }]);
});

test("Google's token verifies, and is not forwarded", async () => {
  const auth = { secret: senders.ACCOUNT, audience: SOURCE_URL };
  const { source, receiver } = await newRoute({ source: typed("GOOGLE_PUBSUB", auth) });
  expect((await deliver(source, senders.google({}, "g1", Date.now()))).status).toBe(200);
  expect((await receiver.received(1))[0].headers.authorization).toBeUndefined();
});

test("Plaid needs its client id, and verifies with it", async () => {
  const refused = await call("POST", "/sources", { name: "p", ...typed("PLAID", { secret: "s" }) });
  expect(refused.body.message).toMatch(/client_id/);
  const source = await newSource(typed("PLAID", { secret: "s3cret", client_id: "c1" }));
  expect((await deliver(source, senders.plaid("p1", Date.now()))).status).toBe(200);
});

test("a monday.com source without verification still answers the challenge", async () => {
  const source = await newSource({ type: "MONDAY", config: { auth_type: null } });
  expect((await post(source, { challenge: "c" })).body).toEqual({ challenge: "c" });
  expect((await post(source, { event: {} })).body.queued).toBe(true);
  expect(await list("/requests", { source_id: source.id })).toHaveLength(1);
});
