// Each provider's webhook, written out from its documentation without the provider table.
import { Buffer } from "node:buffer";
import { createHash, createHmac, generateKeyPairSync, sign } from "node:crypto";

export const NOW = 1_800_000_000_000;
export const SOURCE_URL = "https://gateway.example/in/src_1";
const [s, ms] = [String(NOW / 1000), String(NOW)];
const nanos = "2027-01-15T08:00:00.123456789Z";
const body = '{ "id": 820982911946154508, "note": "é€😀", "success": "true" }';

export const mac = (key, text, encoding = "hex", hash = "sha256") =>
  createHmac(hash, key).update(text).digest(encoding);
export const authFor = (provider, secret, rest) => ({
  type: "PROVIDER_SIGNATURE",
  provider,
  secret,
  ...rest,
});

export function inbound(parts = {}) {
  const url = parts.query ? `${SOURCE_URL}?${parts.query}` : SOURCE_URL;
  return {
    method: "POST",
    path: "/",
    query: "",
    headers: {},
    body,
    url,
    receivedAt: NOW,
    ...parts,
  };
}

const sha256 = (text) => createHash("sha256").update(text).digest();
const text = (seed) => `whsec_${sha256(seed).toString("base64")}`;
const hex = (seed) => sha256(seed).toString("hex");

/**
 * `send` gives the parts of a request, the proof being its first header unless `strip` removes it
 * from the body.
 */
const sender = (send, secretFor = text, rest = {}) => ({ secretFor, send, ...rest });
const headers = (make, secretFor) => sender((key) => ({ headers: make(key) }), secretFor);
const plain = (name, prefix = "", encoding = "hex", hash = "sha256") =>
  headers((key) => ({ [name]: prefix + mac(key, body, encoding, hash) }));
const token = (name) => headers((key) => ({ [name]: key }));
const basic = {
  ...headers((key) => ({ authorization: `Basic ${btoa(`hook:${key}`)}` })),
  auth: { username: "hook" },
};
const timed = (name) => headers((key) => ({ [name]: `t=${s},v1=${mac(key, `${s}.${body}`)}` }));
const v0 = (signature, time) =>
  headers((key) => ({ [signature]: `v0=${mac(key, `v0:${s}:${body}`)}`, [time]: s }));
const whsec = (key) => Buffer.from(key.slice(6), "base64");
const standard = (name) =>
  headers((key) => ({
    [`${name}-signature`]: `v1,${mac(whsec(key), `msg_1.${s}.${body}`, "base64")}`,
    [`${name}-id`]: "msg_1",
    [`${name}-timestamp`]: s,
  }));
const inBody = (make, proofName, secretFor) =>
  sender((key) => ({ body: JSON.stringify(make(key)) }), secretFor, {
    strip: (json) => json.replace(`"${proofName}":`, '"x":'),
  });

const privateKeys = new Map();
function publicKeyFor(type, options, encode) {
  return () => {
    const pair = generateKeyPairSync(type, options);
    const secret = encode(Buffer.from(pair.publicKey.export({ format: "der", type: "spki" })));
    privateKeys.set(secret, pair.privateKey);
    return secret;
  };
}
const signWith = (hash, key, content) =>
  Buffer.from(sign(hash, Buffer.from(content), privateKeys.get(key)));

export const discordHeaders = (key, content) => ({
  "x-signature-ed25519": signWith(null, key, s + content).toString("hex"),
  "x-signature-timestamp": s,
});

export const adyenItem = (key, value = 1130) => ({
  NotificationRequestItem: {
    pspReference: "791",
    merchantAccountCode: "Shop",
    merchantReference: "order:1",
    amount: { value, currency: "EUR" },
    eventCode: "AUTHORISATION",
    success: "true",
    additionalData: {
      hmacSignature: mac(
        Buffer.from(key, "hex"),
        `791::Shop:order:1:${value}:EUR:AUTHORISATION:true`,
        "base64",
      ),
    },
  },
});

export const SENDERS = {
  ADYEN: inBody((key) => ({ notificationItems: [adyenItem(key)] }), "hmacSignature", hex),
  ADYEN_PLATFORM: headers(
    (key) => ({ hmacsignature: mac(Buffer.from(key, "hex"), body, "base64") }),
    hex,
  ),
  ASANA: plain("x-hook-signature"),
  AZURE_EVENT_GRID: token("x-webhook-token"),
  BITBUCKET: plain("x-hub-signature", "sha256="),
  CALENDLY: timed("calendly-webhook-signature"),
  CHARGEBEE: basic,
  CLERK: standard("svix"),
  DISCORD_EVENTS: headers(
    (key) => discordHeaders(key, body),
    publicKeyFor("ed25519", {}, (der) => der.subarray(-32).toString("hex")),
  ),
  DOCUSIGN: plain("x-docusign-signature-1", "", "base64"),
  DROPBOX: plain("x-dropbox-signature"),
  GITHUB: plain("x-hub-signature-256", "sha256="),
  GITLAB: token("x-gitlab-token"),
  GITLAB_SIGNED: standard("webhook"),
  HUBSPOT: headers((key) => ({
    "x-hubspot-signature-v3": mac(key, `POST${SOURCE_URL}${body}${ms}`, "base64"),
    "x-hubspot-request-timestamp": ms,
  })),
  INTERCOM: plain("x-hub-signature", "sha1=", "hex", "sha1"),
  JIRA: plain("x-hub-signature", "sha256="),
  LEMON_SQUEEZY: plain("x-signature"),
  LINEAR: sender((key) => {
    const dated = `{"action":"create","webhookTimestamp":${ms}}`;
    return { body: dated, headers: { "linear-signature": mac(key, dated) } };
  }),
  MAILGUN: inBody(
    (key) => ({ signature: { timestamp: s, token: "a1", signature: mac(key, `${s}a1`) } }),
    "signature",
  ),
  META: plain("x-hub-signature-256", "sha256="),
  MICROSOFT_GRAPH: inBody((key) => ({ value: [{ clientState: key }] }), "clientState"),
  MUX: timed("mux-signature"),
  NOTION: plain("x-notion-signature", "sha256="),
  OPENAI: standard("webhook"),
  PADDLE: headers((key) => ({ "paddle-signature": `ts=${s};h1=${mac(key, `${s}:${body}`)}` })),
  PAGERDUTY: plain("x-pagerduty-signature", "v1="),
  PAYSTACK: plain("x-paystack-signature", "", "hex", "sha512"),
  POLAR: standard("webhook"),
  POSTMARK: basic,
  RAZORPAY: plain("x-razorpay-signature"),
  REPLICATE: standard("webhook"),
  RESEND: standard("svix"),
  SENDGRID: headers(
    (key) => ({
      "x-twilio-email-event-webhook-signature": signWith("sha256", key, s + body).toString(
        "base64",
      ),
      "x-twilio-email-event-webhook-timestamp": s,
    }),
    publicKeyFor("ec", { namedCurve: "prime256v1" }, (der) => der.toString("base64")),
  ),
  SENTRY: plain("sentry-hook-signature"),
  SHOPIFY: plain("x-shopify-hmac-sha256", "", "base64"),
  SLACK: v0("x-slack-signature", "x-slack-request-timestamp"),
  SQUARE: headers((key) => ({
    "x-square-hmacsha256-signature": mac(key, SOURCE_URL + body, "base64"),
  })),
  STANDARD_WEBHOOKS: standard("webhook"),
  STRIPE: timed("stripe-signature"),
  SVIX: standard("svix"),
  TELEGRAM: token("x-telegram-bot-api-secret-token"),
  TRELLO: headers((key) => ({ "x-trello-webhook": mac(key, body + SOURCE_URL, "base64", "sha1") })),
  TWILIO: sender((key) => ({
    body: "To=%2B1800&Body=Hi+there",
    headers: {
      "x-twilio-signature": mac(key, `${SOURCE_URL}BodyHi thereTo+1800`, "base64", "sha1"),
      "content-type": "application/x-www-form-urlencoded; charset=utf-8",
    },
  })),
  TWITCH: headers((key) => ({
    "twitch-eventsub-message-signature": `sha256=${mac(key, `m1${nanos}${body}`)}`,
    "twitch-eventsub-message-id": "m1",
    "twitch-eventsub-message-timestamp": nanos,
  })),
  TYPEFORM: plain("typeform-signature", "sha256=", "base64"),
  VERCEL: plain("x-vercel-signature", "", "hex", "sha1"),
  WHATSAPP: plain("x-hub-signature-256", "sha256="),
  WOO_COMMERCE: plain("x-wc-webhook-signature", "", "base64"),
  WORKOS: headers((key) => ({ "workos-signature": `t=${ms}, v1=${mac(key, `${ms}.${body}`)}` })),
  XERO: plain("x-xero-signature", "", "base64"),
  ZENDESK: headers((key) => ({
    "x-zendesk-webhook-signature": mac(key, `2027-01-15T08:00:00Z${body}`, "base64"),
    "x-zendesk-webhook-signature-timestamp": "2027-01-15T08:00:00Z",
  })),
  ZOOM: v0("x-zm-signature", "x-zm-request-timestamp"),
};

/** A source of that type, and a genuine request to it. */
export function genuine(type, seed = "current") {
  const { secretFor, send, auth } = SENDERS[type];
  const secret = secretFor(seed);
  return { secret, auth: authFor(type, secret, auth), request: inbound(send(secret)) };
}
