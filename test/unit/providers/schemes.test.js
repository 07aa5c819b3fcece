import { Buffer } from "node:buffer";
import { describe, expect, test } from "vitest";
import { checkSecret, credentialHeaders, credentialInBody, verify } from "../../../src/providers";
import { adyenItem, authFor, genuine, inbound, mac, NOW, SOURCE_URL } from "./senders.js";

const { body } = inbound();
const s = NOW / 1000;
const passes = (auth, parts) => verify(auth, inbound(parts)).ok;

describe("Basic, API key and generic HMAC", () => {
  const basic = { type: "BASIC_AUTH", username: "zoë", password: "a:b" };
  const key = { type: "API_KEY", header_name: "X-Token", api_key: "k1" };
  const hmac = {
    type: "HMAC",
    signature_header: "X-Sig",
    secret: "k",
    algorithm: "sha256",
    encoding: "hex",
  };
  const credentials = (text, word = "Basic") => ({
    headers: { authorization: `${word} ${Buffer.from(text).toString("base64")}` },
  });

  test("Basic needs both parts", () => {
    const results = ["zoë:a:b", "zoe:a:b", "zoë:a", "zoë:"].map((text) =>
      passes(basic, credentials(text)),
    );
    expect(results).toEqual([true, false, false, false]);
    expect(["basic", "Bearer"].map((word) => passes(basic, credentials("zoë:a:b", word)))).toEqual([
      true,
      false,
    ]);
  });

  test("an API key must be equal, and rotates", () => {
    const rotated = { ...key, previous: { secret: "k0", until: NOW + 1 } };
    const results = ["k1", "k0", "k", "k11", "K1", ""].map((value) =>
      passes(rotated, { headers: { "x-token": value } }),
    );
    expect(results).toEqual([true, true, false, false, false, false]);
  });

  test("an empty secret never verifies", () => {
    expect(passes({ ...basic, password: "" }, credentials("zoë:"))).toBe(false);
    const signedWithNothing = { headers: { "x-sig": mac("\0", body) } };
    expect(passes({ ...hmac, secret: "" }, signedWithNothing)).toBe(false);
    expect(passes({ ...hmac, previous: { secret: "", until: NOW + 1 } }, signedWithNothing)).toBe(
      false,
    );
    const headers = {
      "webhook-id": "1",
      "webhook-timestamp": `${s}`,
      "webhook-signature": `v1,${mac("\0", `1.${s}.${body}`, "base64")}`,
    };
    for (const secret of ["whsec_", "whsec_A", "whsec_!!"])
      expect(passes(authFor("SVIX", secret), { headers })).toBe(false);
  });

  test("a header named like an object's property is just missing", () => {
    expect(verify({ ...key, header_name: "constructor" }, inbound()).reason).toMatch(
      /constructor header is missing/,
    );
    expect(verify({ ...hmac, signature_header: "__proto__" }, inbound()).reason).toMatch(/missing/);
  });

  for (const algorithm of ["sha1", "sha256", "sha512"]) {
    test.each(["hex", "base64", "base64url"])(
      `HMAC with ${algorithm} in %s signs raw bytes`,
      (encoding) => {
        const auth = { ...hmac, algorithm, encoding, prefix: "v=" };
        const headers = { "x-sig": `v=${mac("k", Uint8Array.of(0xff, 0), encoding, algorithm)}` };
        expect(
          [0xff, 0xfe].map((byte) => passes(auth, { headers, body: Uint8Array.of(byte, 0) })),
        ).toEqual([true, false]);
      },
    );
  }

  test("HMAC takes upper-case hex, and insists on its prefix", () => {
    const headers = { "x-sig": mac("k", body).toUpperCase() };
    expect(passes(hmac, { headers })).toBe(true);
    expect(verify({ ...hmac, prefix: "sha256=" }, inbound({ headers })).reason).toMatch(
      /starts with "sha256="/,
    );
  });

  test("credentials are named, signatures are not", () => {
    const providers = ["GITLAB", "POSTMARK", "ASANA", "STRIPE"].map((type) => authFor(type));
    expect([basic, key, hmac, ...providers].map(credentialHeaders)).toEqual([
      ["authorization"],
      ["x-token"],
      [],
      ["x-gitlab-token"],
      ["authorization"],
      ["x-hook-secret"],
      [],
    ]);
    expect([authFor("MICROSOFT_GRAPH"), authFor("ADYEN"), key].map(credentialInBody)).toEqual([
      true,
      false,
      false,
    ]);
  });
});

describe("signature headers", () => {
  const good = mac("k", `${s}.${body}`);
  test.each([
    [`t=${s},v1=00,v1=${good},v0=11`, true],
    [`v1=${good}, t=${s},`, true],
    [`t=${s},v0=${good}`, false],
    [`t=0${s},v1=${good}`, false],
    [`v1=${good}`, false],
  ])("Stripe's %s", (value, ok) => {
    expect(passes(authFor("STRIPE", "k"), { headers: { "stripe-signature": value } })).toBe(ok);
  });

  test("a stale signature is refused with its age", () => {
    const { auth, request } = genuine("STRIPE");
    expect(verify(auth, { ...request, receivedAt: NOW + 3_600_000 }).reason).toBe(
      "The signature is 3600 s old, and the limit is 300 s",
    );
  });

  test("Standard Webhooks takes lists, skips other versions, and goes by either name", () => {
    const { auth, request } = genuine("STANDARD_WEBHOOKS");
    const list = `v1a,AAAA ${request.headers["webhook-signature"]}, v1,AAAA`;
    expect(passes(auth, { headers: { ...request.headers, "webhook-signature": list } })).toBe(true);
    expect(passes(auth, { headers: { ...request.headers, "webhook-id": "msg_2" } })).toBe(false);
    expect(verify({ ...auth, secret: `v1,${auth.secret}` }, genuine("SVIX").request).ok).toBe(true);
  });

  test("only Polar and OpenAI also take the secret as text", () => {
    const secret = "whsec_QUJDRA==";
    const headers = {
      "webhook-id": "1",
      "webhook-timestamp": `${s}`,
      "webhook-signature": `v1,${mac(secret, `1.${s}.${body}`, "base64")}`,
    };
    expect(
      ["POLAR", "OPENAI", "SVIX"].map((type) => passes(authFor(type, secret), { headers })),
    ).toEqual([true, true, false]);
  });

  test.each([
    [
      "DOCUSIGN",
      "k",
      { "x-docusign-signature-1": "AAAA", "x-docusign-signature-12": mac("k", body, "base64") },
      true,
    ],
    ["SHOPIFY", "k", { "shopify-hmac-sha256": mac("k", body, "base64") }, true],
    ["SENTRY", "k", { "sentry-app-signature": mac("k", body) }, true],
    ["PAGERDUTY", "k", { "x-pagerduty-signature": `v1=00,v1=${mac("k", body)}` }, true],
    [
      "WOO_COMMERCE",
      "a&amp;lt;&#039;",
      { "x-wc-webhook-signature": mac("a&lt;'", body, "base64") },
      true,
    ],
    ["GITHUB", "k", { "x-hub-signature": `sha1=${mac("k", body, "hex", "sha1")}` }, false],
    ["JIRA", "k", { "x-hub-signature": `sha1=${mac("k", body, "hex", "sha1")}` }, false],
    ["LINEAR", "k", { "linear-signature": mac("k", body) }, false],
  ])("%s's variations", (type, secret, headers, ok) => {
    expect(passes(authFor(type, secret), { headers })).toBe(ok);
  });

  test.each([
    ["ZENDESK", "x-zendesk-webhook-signature-timestamp"],
    ["DISCORD_EVENTS", "x-signature-timestamp"],
  ])("%s: the start of the body cannot be moved into the timestamp", (type, name) => {
    const { auth, request } = genuine(type);
    const headers = { ...request.headers, [name]: request.headers[name] + body[0] };
    expect(passes(auth, { headers, body: body.slice(1) })).toBe(false);
  });
});

describe("providers that sign the URL", () => {
  const twilio = (signed, hash = "sha1") => ({
    "x-twilio-signature": mac("k", signed, "base64", hash),
  });

  test("`url` stands in for the one the gateway sees, with the request's query", () => {
    const headers = {
      "x-square-hmacsha256-signature": mac("k", `https://proxy.example/sq?a=%7e${body}`, "base64"),
    };
    const withUrl = (url) => passes(authFor("SQUARE", "k", { url }), { headers, query: "a=%7e" });
    expect(
      [undefined, "https://proxy.example/sq", "https://u:p@proxy.example/sq?a=%7e"].map(withUrl),
    ).toEqual([false, true, true]);
  });

  test("HubSpot decodes some escapes and not others", () => {
    const signature = mac("k", `POST${SOURCE_URL}?a=x:y@z%20%3D${body}${NOW}`, "base64");
    const headers = {
      "x-hubspot-signature-v3": signature,
      "x-hubspot-request-timestamp": `${NOW}`,
    };
    expect(passes(authFor("HUBSPOT", "k"), { headers, query: "a=x%3Ay%40z%20%3D" })).toBe(true);
  });

  test("Twilio may sign the default port, and with SHA-256", () => {
    const get = (headers) => passes(authFor("TWILIO", "k"), { method: "GET", body: "", headers });
    expect(
      [":443", ":8443"].map((port) => get(twilio(`https://gateway.example${port}/in/src_1`))),
    ).toEqual([true, false]);
    expect(
      get({
        ...twilio(SOURCE_URL, "sha256"),
        "x-twilio-webhooks-signature-settings": "algorithm=HMAC_SHA256",
      }),
    ).toBe(true);
  });

  test("Twilio's signature of a bare URL does not let a JSON body in", () => {
    expect(verify(authFor("TWILIO", "k"), inbound({ headers: twilio(SOURCE_URL) })).reason).toMatch(
      /bodySHA256/,
    );
  });
});

describe("proof in the body", () => {
  test("Adyen: every item counts, and there must be one", () => {
    const { auth, secret } = genuine("ADYEN");
    const good = adyenItem(secret);
    const raised = adyenItem(secret);
    raised.NotificationRequestItem.amount.value++;
    const batches = [[good, adyenItem(secret, 0)], [good, raised], [good, {}], []];
    expect(
      batches.map((notificationItems) =>
        passes(auth, { body: JSON.stringify({ notificationItems }) }),
      ),
    ).toEqual([true, false, false, false]);
  });

  test("Microsoft Graph: every notification counts, and there must be one", () => {
    const batches = [["k", "k"], ["k", "x"], ["k", undefined], ["k", ["k"]], []];
    const bodies = batches.map((states) =>
      JSON.stringify({ value: states.map((clientState) => ({ clientState })) }),
    );
    expect(bodies.map((body) => passes(authFor("MICROSOFT_GRAPH", "k"), { body }))).toEqual([
      true,
      false,
      false,
      false,
      false,
    ]);
  });

  test("Mailgun: one signature has one nonce, however time and token are split", () => {
    const check = (signature) =>
      verify(authFor("MAILGUN", "k"), inbound({ body: JSON.stringify({ signature }) }));
    const signature = mac("k", "123abc");
    const verdicts = [
      check({ timestamp: "123", token: "abc", signature }),
      check({ timestamp: "12", token: "3abc", signature }),
      check({ timestamp: 123, token: "abc", signature: "00", "parent-signature": signature }),
    ];
    expect(verdicts).toEqual(Array(3).fill({ ok: true, nonce: "123abc" }));
  });
});

test.each([
  [authFor("STRIPE", ""), /empty/],
  [authFor("ADYEN", "abc"), /hexadecimal/],
  [authFor("CLERK", "sk_live_1"), /whsec_/],
  [authFor("DISCORD_EVENTS", "abcd"), /public key/],
  [authFor("SENDGRID", "SG.key"), /public key/],
  [{ type: "API_KEY", header_name: "x", api_key: "key\n" }, /control characters/],
  [{ type: "BASIC_AUTH", username: "a:b", password: "c" }, /colon/],
])("checkSecret explains %j", (auth, message) => {
  expect(checkSecret(auth)).toMatch(message);
});

test("checkSecret lets a provider's secret come later", () => {
  expect(checkSecret(authFor("ASANA"))).toBeNull();
});
