import { generateKeyPairSync, sign } from "node:crypto";
import { signWebhookPayload } from "@notionhq/client";
import * as octokit from "@octokit/webhooks-methods";
import { Paddle } from "@paddle/paddle-node-sdk";
import { EventWebhook } from "@sendgrid/eventwebhook";
import { getHmac } from "@shopify/shopify-api/test-helpers";
import { isValidSlackRequest } from "@slack/bolt";
import { verifyKey } from "discord-interactions";
import Razorpay from "razorpay";
import { validateWebhook } from "replicate";
import { Webhook as StandardWebhook } from "standardwebhooks";
import Stripe from "stripe";
import { Webhook as SvixWebhook } from "svix";
import twilio from "twilio";
import { describe, expect, test } from "vitest";
import {
  refreshSignature,
  signAsProvider,
  standardWebhookHeaders,
  verify,
} from "../../../src/providers";
import { authFor, genuine, inbound, SOURCE_URL } from "../../unit/providers/senders.js";

const body = '{"id":"evt_1","object":"event","note":"é€😀"}';
const { secret } = genuine("SVIX");
const { secret: nextSecret } = genuine("SVIX", "next");
const RECEIVER = "https://app.example/hooks";
const anHourAgo = () => Date.now() - 3_600_000;

const verified = (type, parts, key = secret) =>
  verify(authFor(type, key), inbound({ body, receivedAt: Date.now(), ...parts })).ok;
const signed = (type, now = Date.now()) =>
  signAsProvider(authFor(type, secret), inbound({ body }), { now, url: SOURCE_URL }).headers;

/** The headers that a receiver gets when a request from an hour ago is delivered now. */
function delivered(auth, parts) {
  const message = inbound({ body, ...parts });
  return {
    ...message.headers,
    ...refreshSignature(auth, message, { now: Date.now(), url: RECEIVER, bodyChanged: false }),
  };
}

describe("what an SDK signs, the gateway accepts", () => {
  test.each([
    [
      "STRIPE",
      "stripe-signature",
      () => Stripe.webhooks.generateTestHeaderString({ payload: body, secret }),
    ],
    ["GITHUB", "x-hub-signature-256", () => octokit.sign(secret, body)],
    ["SHOPIFY", "x-shopify-hmac-sha256", () => getHmac(body, secret)],
    ["NOTION", "x-notion-signature", () => signWebhookPayload({ body, verificationToken: secret })],
  ])("%s", async (type, name, signature) => {
    const headers = { [name]: await signature() };
    expect([verified(type, { headers }), verified(type, { headers, body: "{}" })]).toEqual([
      true,
      false,
    ]);
  });

  test.each([
    ["STANDARD_WEBHOOKS", "webhook", StandardWebhook],
    ["GITLAB_SIGNED", "webhook", StandardWebhook],
    ["SVIX", "svix", SvixWebhook],
    ["CLERK", "svix", SvixWebhook],
    ["RESEND", "svix", SvixWebhook],
  ])("%s", (type, name, Webhook) => {
    const now = new Date();
    const headers = {
      [`${name}-id`]: "msg_1",
      [`${name}-timestamp`]: String(Math.floor(now / 1000)),
      [`${name}-signature`]: new Webhook(secret).sign("msg_1", now, body),
    };
    expect(verified(type, { headers })).toBe(true);
  });

  test("TWILIO, for a form with repeated names and for JSON", () => {
    const form = { b: ["2", "1", "2"], B: "é &", a: "" };
    const headers = {
      "content-type": "application/x-www-form-urlencoded",
      "x-twilio-signature": twilio.getExpectedTwilioSignature(secret, `${SOURCE_URL}?x=1`, form),
    };
    expect(verified("TWILIO", { headers, query: "x=1", body: "b=2&b=1&B=%C3%A9+%26&b=2&a=" })).toBe(
      true,
    );
    const query = `bodySHA256=${twilio.getExpectedBodyHash(body)}`;
    const signature = twilio.getExpectedTwilioSignature(secret, `${SOURCE_URL}?${query}`, {});
    expect(verified("TWILIO", { query, headers: { "x-twilio-signature": signature } })).toBe(true);
  });
});

describe("what the gateway signs, an SDK accepts", () => {
  test("STRIPE, an hour late, with either secret of a rotation", () => {
    const headers = signed("STRIPE", anHourAgo());
    const construct = (given, key) =>
      Stripe.webhooks.constructEvent(body, given["stripe-signature"], key);
    expect(() => construct(headers, secret)).toThrow(/tolerance/);
    expect(construct(delivered(authFor("STRIPE", secret), { headers }), secret).id).toBe("evt_1");
    const rotated = delivered(
      authFor("STRIPE", nextSecret, { previous: { secret, until: Date.now() + 60_000 } }),
      {
        headers,
      },
    );
    expect([secret, nextSecret].map((key) => construct(rotated, key).id)).toEqual([
      "evt_1",
      "evt_1",
    ]);
  });

  test("SLACK, an hour late", () => {
    const headers = signed("SLACK", anHourAgo());
    const check = (given) =>
      isValidSlackRequest({
        signingSecret: secret,
        body,
        headers: {
          ...given,
          "x-slack-request-timestamp": Number(given["x-slack-request-timestamp"]),
        },
      });
    expect([check(headers), check(delivered(authFor("SLACK", secret), { headers }))]).toEqual([
      false,
      true,
    ]);
  });

  test("PADDLE, an hour late, during a rotation", async () => {
    const auth = authFor("PADDLE", nextSecret, {
      previous: { secret, until: Date.now() + 60_000 },
    });
    const headers = delivered(auth, { headers: signed("PADDLE", anHourAgo()) });
    expect(
      await new Paddle("key").webhooks.isSignatureValid(
        body,
        nextSecret,
        headers["paddle-signature"],
      ),
    ).toBe(true);
  });

  test("SVIX, an hour late", () => {
    const headers = delivered(authFor("SVIX", secret), { headers: signed("SVIX", anHourAgo()) });
    const verifying = (text) => () => new SvixWebhook(secret).verify(text, headers);
    expect(verifying(body)).not.toThrow();
    expect(verifying(`${body} `)).toThrow();
  });

  test("TWILIO, at the receiver's own URL", () => {
    const { auth, request } = genuine("TWILIO");
    const signature = delivered(auth, request)["x-twilio-signature"];
    expect(
      twilio.validateRequest(auth.secret, signature, RECEIVER, { To: "+1800", Body: "Hi there" }),
    ).toBe(true);
  });

  test("RAZORPAY", () => {
    expect(
      Razorpay.validateWebhookSignature(body, signed("RAZORPAY")["x-razorpay-signature"], secret),
    ).toBe(true);
  });

  test("REPLICATE", async () => {
    const request = new Request(RECEIVER, { method: "POST", body, headers: signed("REPLICATE") });
    expect(await validateWebhook(request, secret)).toBe(true);
  });

  test("the gateway's own signature, with each of its secrets", () => {
    const headers = standardWebhookHeaders(
      [nextSecret, secret],
      "evt_1",
      Date.now(),
      new TextEncoder().encode(body),
    );
    expect(
      [secret, nextSecret].map((key) => new StandardWebhook(key).verify(body, headers).id),
    ).toEqual(["evt_1", "evt_1"]);
    expect(() =>
      new StandardWebhook(genuine("SVIX", "other").secret).verify(body, headers),
    ).toThrow(/signature/);
  });
});

describe.each([
  [body, true],
  ["{}", false],
])("the gateway and an SDK agree on a public-key signature of %s", (sent, valid) => {
  const content = Buffer.from(`1800000000${body}`);

  test("DISCORD_EVENTS", async () => {
    const pair = generateKeyPairSync("ed25519");
    const key = Buffer.from(pair.publicKey.export({ format: "jwk" }).x, "base64url").toString(
      "hex",
    );
    const signature = sign(null, content, pair.privateKey).toString("hex");
    const headers = { "x-signature-ed25519": signature, "x-signature-timestamp": "1800000000" };
    expect(await verifyKey(sent, signature, "1800000000", key)).toBe(valid);
    expect(verified("DISCORD_EVENTS", { headers, body: sent }, key)).toBe(valid);
  });

  test("SENDGRID", () => {
    const pair = generateKeyPairSync("ec", { namedCurve: "prime256v1" });
    const key = pair.publicKey.export({ format: "der", type: "spki" }).toString("base64");
    const signature = sign("sha256", content, pair.privateKey).toString("base64");
    const headers = {
      "x-twilio-email-event-webhook-signature": signature,
      "x-twilio-email-event-webhook-timestamp": "1800000000",
    };
    const sdk = new EventWebhook();
    expect(
      sdk.verifySignature(sdk.convertPublicKeyToECDSA(key), sent, signature, "1800000000"),
    ).toBe(valid);
    expect(verified("SENDGRID", { headers, body: sent }, key)).toBe(valid);
  });
});
