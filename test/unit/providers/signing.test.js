import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { refreshSignature, signAsProvider, verify } from "../../../src/providers";
import { authFor, genuine, inbound, mac, NOW, SOURCE_URL } from "./senders.js";

const url = "https://app.example/hooks";
const hmac = {
  type: "HMAC",
  signature_header: "X-Sig",
  secret: "k",
  algorithm: "sha512",
  encoding: "base64",
  prefix: "v=",
};
const refresh = (auth, parts, bodyChanged = true) =>
  refreshSignature(auth, inbound(parts), { now: NOW, url, bodyChanged });
const sign = (auth, parts) => signAsProvider(auth, inbound(parts), { now: NOW, url: SOURCE_URL });

describe("refreshSignature", () => {
  test("leaves a signature of the body alone until the body changes", () => {
    expect([refresh(hmac, {}, false), refresh(authFor("GITHUB", "k"), {}, false)]).toEqual([
      null,
      null,
    ]);
    expect(refresh(hmac, { body: "new" })).toEqual({
      "x-sig": `v=${mac("k", "new", "base64", "sha512")}`,
    });
  });

  test("never gives out a credential, or signs without a secret", () => {
    for (const type of ["GITLAB", "POSTMARK", "MICROSOFT_GRAPH", "ADYEN", "MAILGUN", "SENDGRID"])
      expect(refresh(genuine(type).auth)).toBeNull();
    expect(refresh(authFor("STRIPE"))).toBeNull();
  });

  test("leaves no stale signature beside the fresh one", () => {
    const body = "new";
    expect(
      refresh(authFor("GITHUB", "k"), { body, headers: { "x-hub-signature": "old" } }),
    ).toEqual({
      "x-hub-signature-256": `sha256=${mac("k", body)}`,
      "x-hub-signature": `sha1=${mac("k", body, "hex", "sha1")}`,
    });
    const numbered = (value) => ({
      "x-docusign-signature-1": value,
      "x-docusign-signature-2": value,
    });
    expect(refresh(authFor("DOCUSIGN", "k"), { body, headers: numbered("old") })).toEqual(
      numbered(mac("k", body, "base64")),
    );
    const headers = { "x-hubspot-signature": "old", "x-hubspot-signature-version": "v2" };
    expect(refresh(authFor("HUBSPOT", "k"), { body, headers })["x-hubspot-signature"]).toBe(
      createHash("sha256").update(`kPOST${url}new`).digest("hex"),
    );
  });

  test("keeps the message id, under each name that the request used", () => {
    const { auth, request } = genuine("SVIX");
    const headers = { ...request.headers, ...genuine("STANDARD_WEBHOOKS").request.headers };
    expect(refresh(auth, { headers })).toEqual(headers);
  });

  test("signs with both secrets during a rotation, where the format has room", () => {
    const { body } = inbound();
    const [s, rotated] = [
      NOW / 1000,
      (type, until) => authFor(type, "new", { previous: { secret: "old", until } }),
    ];
    const v1 = (secret) => `v1=${mac(secret, `${s}.${body}`)}`;
    expect(refresh(rotated("STRIPE", NOW + 1))).toEqual({
      "stripe-signature": `t=${s},${v1("old")},${v1("new")}`,
    });
    expect(refresh(rotated("STRIPE", NOW))).toEqual({ "stripe-signature": `t=${s},${v1("new")}` });
    expect(refresh(rotated("CALENDLY", NOW + 1))).toEqual({
      "calendly-webhook-signature": `t=${s},${v1("new")}`,
    });
  });

  test("signs the receiver's URL, not the one registered with the provider", () => {
    expect(
      refresh(authFor("SQUARE", "k", { url: "https://proxy.example" }), { body: "b" }, false),
    ).toEqual({
      "x-square-hmacsha256-signature": mac("k", `${url}b`, "base64"),
    });
  });
});

describe("signAsProvider", () => {
  test.each([
    hmac,
    { type: "API_KEY", header_name: "X-Token", api_key: "k" },
    { type: "BASIC_AUTH", username: "u", password: "é" },
  ])("satisfies $type", (auth) => {
    expect(verify(auth, inbound(sign(auth))).ok).toBe(true);
  });

  test("keeps long integers when it writes into the body", () => {
    expect(sign(authFor("LINEAR", "k"), { body: '{"id":820982911946154508}' }).body).toBe(
      `{"id":820982911946154508,"webhookTimestamp":${NOW}}`,
    );
  });

  test("puts the hash of Twilio's JSON in the query", () => {
    const auth = authFor("TWILIO", "k");
    const { query, headers } = sign(auth, { query: "a=1&bodySHA256=stale" });
    expect(query).toMatch(/^a=1&bodySHA256=[\da-f]{64}$/);
    expect(
      [{}, { body: "{}" }].map((change) => verify(auth, inbound({ query, headers, ...change })).ok),
    ).toEqual([true, false]);
  });

  test.each([
    [authFor("STRIPE"), "{}", /no secret/],
    [authFor("SVIX", "not base64"), "{}", /format/],
    [authFor("MAILGUN", "k"), "text", /JSON object/],
    [authFor("ADYEN", "00"), "{}", /notificationItems/],
    [authFor("MICROSOFT_GRAPH", "k"), '{"value":[1]}', /looks like/],
  ])("says why it cannot sign for $provider", (auth, body, message) => {
    expect(() => sign(auth, { body })).toThrow(message);
  });
});

test.each([
  ["https://app.example/h?name=Pat+O'Neil", "https://app.example/h?name=Pat+O%27Neil"],
  ['https://App.example:443/a"b?c=%7e', "https://App.example:443/a%22b?c=%7e"],
  ["https://app.example", "https://app.example"],
])("%s is signed as the receiver will see it", (target, seen) => {
  const options = { now: NOW, url: target, bodyChanged: false };
  expect(refreshSignature(authFor("SQUARE", "k"), inbound({ body: "b" }), options)).toEqual({
    "x-square-hmacsha256-signature": mac("k", `${seen}b`, "base64"),
  });
});

test.each([
  ["https://proxy.example/in/a", "https://proxy.example/in/a/status?n=1", true],
  ["https://proxy.example/in/a/", "https://proxy.example/in/a/status?n=1", true],
  ["https://proxy.example/in/a/status", "https://proxy.example/in/a/status?n=1", true],
  ["https://proxy.example/sms", "https://proxy.example/sms?n=1", true],
  ["https://proxy.example/in/a", "https://proxy.example/in/a/other?n=1", false],
])("with auth.url %s and a path, a signature of %s passes: %s", (registered, signed, ok) => {
  const headers = { "x-twilio-signature": mac("k", signed, "base64", "sha1") };
  const request = inbound({ path: "/status", query: "n=1", body: "", headers });
  expect(verify(authFor("TWILIO", "k", { url: registered }), request).ok).toBe(ok);
});
