import { createHmac } from "node:crypto";
import * as fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { answerHandshake, checkSecret, signAsProvider, verify } from "../../../src/providers";
import { providerUrl } from "../../../src/providers/provider-hosts";
import * as senders from "./fetched-keys.js";
import { authFor, inbound, NOW, SOURCE_URL } from "./senders.js";

const { ACCOUNT, clientOf, FETCHING_SENDERS, google, paypal, plaid, sns, TOPIC } = senders;
const authOf = (type, changes) => ({ ...FETCHING_SENDERS[type][0], ...changes });
async function outcome(auth, request, client = clientOf()) {
  const verdict = await verify(auth, request, client);
  return verdict.ok || verdict.reason;
}
const edited = (request, changes) => ({
  ...request,
  body: JSON.stringify({ ...JSON.parse(request.body), ...changes }),
});

afterEach(() => vi.restoreAllMocks());

describe.each(Object.entries(FETCHING_SENDERS))("%s", (_type, [auth, send]) => {
  test("genuine requests pass, on one fetch of the key", async () => {
    const client = clientOf();
    expect(checkSecret(auth)).toBeNull();
    expect(await answerHandshake({ auth }, send(), client)).toBeNull();
    expect(await outcome(auth, send(), client)).toBe(true);
    expect(await outcome(auth, send(), client)).toBe(true);
    expect(client.asked).toHaveLength(1);
  });

  test("another customer's request fails, and so does any without a secret", async () => {
    expect(await outcome({ ...auth, secret: "other" }, send())).not.toBe(true);
    expect(await outcome({ ...auth, secret: undefined }, send())).toMatch(/no secret/);
  });

  test("while the provider is down there is no verdict, and nothing is remembered", async () => {
    let down = true;
    const client = clientOf((...call) =>
      down ? new Response("", { status: 503 }) : senders.providerServers(...call),
    );
    await expect(outcome(auth, send(), client)).rejects.toThrow(/answered 503/);
    down = false;
    expect(await outcome(auth, send(), client)).toBe(true);
  });

  test("a changed character of the proof is refused, and nothing throws", async () => {
    const [request, client] = [send(), clientOf()];
    const inBody = auth.provider === "AWS_SNS";
    const [name] = Object.keys(request.headers);
    const proof = inBody ? JSON.parse(request.body).Signature : request.headers[name];
    const change = fc.tuple(fc.integer({ min: 8, max: proof.length - 5 }), fc.string());
    const property = fc.property(change, async ([at, rest]) => {
      const changed =
        proof.slice(0, at) + (proof[at] === "A" ? "B" : "A") + rest + proof.slice(at + 1);
      const forged = inBody
        ? edited(request, { Signature: changed })
        : { ...request, headers: { ...request.headers, [name]: changed } };
      return (await outcome(auth, forged, client)) !== true;
    });
    await fc.assert(property, { seed: 1, numRuns: 100 });
  });

  test("it cannot be imitated", () => {
    expect(() => signAsProvider(auth, send(), { now: NOW, url: SOURCE_URL })).toThrow(/private/);
  });
});

test.each([
  ["paypal-certificate", senders.PAYPAL_CERTIFICATE, true],
  ["paypal-certificate", "https://api.sandbox.paypal.com/v1/notifications/certs/CERT-1", true],
  ["paypal-certificate", "http://api.paypal.com/v1/notifications/certs/CERT-1", false],
  ["paypal-certificate", "https://api.paypal.com:8443/v1/notifications/certs/CERT-1", false],
  ["paypal-certificate", "https://api.paypal.com.a.example/v1/notifications/certs/C", false],
  ["paypal-certificate", "https://api.paypal.com@a.example/v1/notifications/certs/C", false],
  ["paypal-certificate", "https://api.paypal.com/v1/notifications/certs/../../x", false],
  ["paypal-certificate", "https://www.paypal.com/v1/notifications/certs/CERT-1", false],
  ["paypal-certificate", "not a URL", false],
  ["sns-certificate", senders.SNS_CERTIFICATE, true],
  ["sns-certificate", senders.SNS_CERTIFICATE.replace("eu-west", "us-gov-west"), true],
  ["sns-certificate", senders.SNS_CERTIFICATE.replace("eu-west", "s3-us-west"), false],
  ["sns-certificate", senders.SNS_CERTIFICATE.replace("eu-west-1", "s3"), false],
  ["sns-certificate", `${senders.SNS}/?a=/SimpleNotificationService-1.pem`, false],
  ["sns-confirmation", senders.SUBSCRIBE_URL, true],
  ["sns-confirmation", `${senders.SNS}/?Action=Unsubscribe&SubscriptionArn=a`, false],
])("as a %s, %s may be fetched: %s", (place, url, allowed) => {
  expect(providerUrl(place, url)).toBe(allowed ? url : null);
});

test("PayPal: the body and an old webhook id count, and a foreign URL is not fetched", async () => {
  const [auth, client] = [authOf("PAYPAL"), clientOf()];
  const foreign = paypal({ "paypal-cert-url": "https://a.example/v1/notifications/certs/C" });
  expect(await outcome(auth, foreign, client)).toMatch(/not name a certificate/);
  expect(client.asked).toEqual([]);
  expect(await outcome(auth, { ...paypal(), body: "123456780" })).toMatch(/does not match/);
  const rotated = { ...auth, secret: "WH2", previous: { secret: "WH1", until: NOW + 1 } };
  expect(await outcome(rotated, paypal())).toBe(true);
  const unknown = paypal({ "paypal-cert-url": `${senders.PAYPAL_CERTIFICATE}x` });
  expect(await outcome(auth, unknown)).toMatch(/no certificate/);
});

describe("AWS SNS", () => {
  const auth = authOf("AWS_SNS", { secret: `${TOPIC}-2, ${TOPIC}` });

  test("both versions verify, with a subject or without", async () => {
    for (const request of [sns({ Subject: "s" }), sns({ Subject: null }), sns({}, "2")])
      expect(await outcome(auth, request)).toBe(true);
    for (const change of [{ Message: "x" }, { Subject: "x" }, { SignatureVersion: "2" }])
      expect(await outcome(auth, edited(sns(), change))).toMatch(/does not match/);
    expect(await outcome(auth, edited(sns({ Subject: "" }), { Subject: {} }))).not.toBe(true);
    expect(await outcome(auth, inbound())).toMatch(/raw message delivery/);
    expect(checkSecret({ ...auth, secret: "orders" })).toMatch(/ARN/);
  });

  test("only a signed confirmation of the source's topic is confirmed", async () => {
    const attempt = async (request, as = auth) => {
      const client = clientOf();
      const { reply } = await answerHandshake({ auth: as }, request, client);
      return [reply.status, client.asked.filter((url) => url !== senders.SNS_CERTIFICATE)];
    };
    const genuine = senders.snsConfirmation();
    expect(await attempt(genuine)).toEqual([200, [senders.SUBSCRIBE_URL]]);
    expect(await attempt(genuine, { ...auth, secret: `${TOPIC}-2` })).toEqual([401, []]);
    expect(await attempt(edited(genuine, { Token: "2" }))).toEqual([401, []]);
    expect(await attempt(senders.snsConfirmation("https://a.example/"))).toEqual([400, []]);
    const expired = `${senders.SUBSCRIBE_URL}0`;
    expect(await attempt(senders.snsConfirmation(expired))).toEqual([502, [expired]]);
  });
});

describe("Google Pub/Sub", () => {
  const auth = authOf("GOOGLE_PUBSUB");

  test.each([
    [{ iss: "https://a.example" }, /iss claim/],
    [{ aud: "https://a.example" }, /aud claim/],
    [{ exp: NOW / 1000 - 61 }, /expired/],
    [{ exp: undefined }, /exp claim/],
    [{ email: `x${ACCOUNT}` }, /service account/],
    [{ email_verified: false }, /service account/],
  ])("%j is refused", async (claims, reason) => {
    expect(await outcome(auth, google(claims))).toMatch(reason);
  });

  test("the audience may be the source's own", async () => {
    expect(await outcome({ ...auth, audience: "shop" }, google({ aud: "shop" }))).toBe(true);
  });

  test("a token of another algorithm is refused", async () => {
    const token = senders.jwt({ alg: "none", kid: "g1" }, { email: ACCOUNT }, () => "");
    expect(await outcome(auth, inbound({ headers: { authorization: token } }))).toMatch(/no valid/);
  });

  test("an unknown key is looked for again, but not for every request", async () => {
    const [client, clock] = [clientOf(), vi.spyOn(Date, "now")];
    for (const at of [0, 1000, 9000, 11_000]) {
      clock.mockReturnValue(at);
      expect(await outcome(auth, google({}, "g2"), client)).toMatch(/not signed with a key/);
    }
    expect(client.asked).toHaveLength(2);
  });
});

test("Plaid: the body, the token's age, the key's expiry and the environment count", async () => {
  const [auth, client] = [authOf("PLAID", { environment: "sandbox" }), clientOf()];
  expect(await outcome(auth, plaid("p1", NOW - 299_000), client)).toBe(true);
  expect(client.asked).toEqual(["https://sandbox.plaid.com/webhook_verification_key/get"]);
  expect(await outcome(auth, plaid("p1", NOW - 301_000))).toMatch(/expired/);
  expect(await outcome(auth, { ...plaid(), body: "{}" })).toMatch(/does not match/);
  expect(await outcome(auth, plaid("old"))).toMatch(/key has expired/);
  expect(await outcome({ ...auth, secret: "x" }, plaid(), client)).toMatch(/INVALID_API_KEYS/);
});

test("monday.com: a token verifies under the secret, until its retries are over", async () => {
  const auth = authFor("MONDAY", "k");
  const sent = (key, exp = NOW / 1000) => {
    const signer = (content) => createHmac("sha256", key).update(content).digest();
    return inbound({ headers: { authorization: senders.jwt({ alg: "HS256" }, { exp }, signer) } });
  };
  expect(await outcome(auth, sent("k", NOW / 1000 - 1700))).toBe(true);
  expect(await outcome(auth, sent("k", NOW / 1000 - 1900))).toMatch(/expired/);
  expect(await outcome(auth, sent("other"))).toMatch(/does not match/);
  expect(await outcome(auth, inbound())).toMatch(/missing/);
  const rotated = { ...auth, previous: { secret: "old", until: NOW + 1 } };
  expect(await outcome(rotated, sent("old"))).toBe(true);
  const imitated = signAsProvider(auth, inbound(), { now: NOW, url: SOURCE_URL });
  expect(await outcome(auth, imitated)).toBe(true);
});
