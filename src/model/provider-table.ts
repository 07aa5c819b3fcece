import { hmac, provider, reply, standard, timedList, timeHeader } from "./providers/rows";
import type { Provider } from "./providers/types";

export type * from "./providers/types";

const ADYEN_ITEM = "body.notificationItems[*].NotificationRequestItem";
/** Either family of headers verifies, so either may hold the id. */
const STANDARD_ID = ["headers.webhook-id", "headers.svix-id"];
const ADYEN_REPLY = { accepted: reply(200, "[accepted]") };

/** Everything the gateway knows about each provider, keyed by source type. */
export const PROVIDERS = {
  ADYEN: provider(
    "Adyen",
    { kind: "adyen", hash: "sha256", encoding: "base64", keys: ["hex"] },
    // Adyen may repeat an event with newer details, so only an exact repeat is a duplicate.
    ["body.notificationItems"],
    [`${ADYEN_ITEM}.eventCode`],
    { reply: ADYEN_REPLY },
  ),
  ADYEN_PLATFORM: provider(
    "Adyen (platform and management)",
    hmac("hmacsignature", { encoding: "base64", keys: ["hex"] }),
    null,
    ["body.type"],
    { reply: ADYEN_REPLY },
  ),
  ASANA: provider(
    "Asana",
    hmac("x-hook-signature"),
    null,
    ["body.events[*].resource.resource_type", "body.events[*].action"],
    { handshake: "asana" },
  ),
  AWS_SNS: provider(
    "AWS SNS",
    { kind: "certificate", issuer: "sns" },
    ["body.MessageId"],
    ["body.Type"],
    {
      secretLabel: "Topic ARN",
      handshake: "sns",
      coversBody: true,
    },
  ),
  AZURE_EVENT_GRID: provider(
    "Azure Event Grid",
    // Event Grid signs nothing. A subscription can send a header of the user's choice.
    { kind: "header-token", header: "x-webhook-token" },
    // An id is unique only within its publisher. Event Grid's schema is an array; a CloudEvent is
    // not.
    ["body[*].id", "body[*].topic", "body[*].source", "body.id", "body.source"],
    ["body[*].eventType", "body[*].type", "body.type"],
    { secretLabel: "Value of the X-Webhook-Token header", handshake: "event-grid" },
  ),
  BITBUCKET: provider(
    "Bitbucket Cloud",
    hmac("x-hub-signature", { prefix: "sha256=" }),
    ["headers.x-request-uuid"],
    ["headers.x-event-key"],
  ),
  CALENDLY: provider("Calendly", timedList("calendly-webhook-signature", null), null, [
    "body.event",
  ]),
  CHARGEBEE: provider("Chargebee", { kind: "basic" }, ["body.id"], ["body.event_type"]),
  CLERK: provider("Clerk", standard("svix"), STANDARD_ID, ["body.type"]),
  DISCORD_EVENTS: provider(
    "Discord (webhook events)",
    {
      kind: "public-key",
      algorithm: "ed25519",
      header: "x-signature-ed25519",
      timestampHeader: "x-signature-timestamp",
    },
    null,
    ["body.event.type"],
    { handshake: "discord", reply: { accepted: reply(204, "", "application/json") } },
  ),
  DOCUSIGN: provider(
    "DocuSign",
    hmac("x-docusign-signature", { numbered: true, encoding: "base64" }),
    null,
    ["body.event"],
  ),
  // Different changes arrive with the same body.
  DROPBOX: provider("Dropbox", hmac("x-dropbox-signature"), null, [], { handshake: "dropbox" }),
  GITHUB: provider(
    "GitHub",
    hmac("x-hub-signature-256", {
      prefix: "sha256=",
      legacy: "hub-sha1",
    }),
    ["headers.x-github-delivery"],
    ["headers.x-github-event", "body.action"],
  ),
  GITLAB: provider(
    "GitLab (secret token)",
    { kind: "header-token", header: "x-gitlab-token" },
    // Older versions send no id, and two hooks may have one body.
    null,
    ["headers.x-gitlab-event"],
  ),
  GITLAB_SIGNED: provider("GitLab (signing token)", standard("webhook", null), STANDARD_ID, [
    "headers.x-gitlab-event",
  ]),
  GOOGLE_PUBSUB: provider(
    "Google Pub/Sub",
    { kind: "jwt", issuer: "google", header: "authorization" },
    ["body.message.messageId", "body.subscription"],
    [],
    { secretLabel: "Service account email", optional: ["audience"] },
  ),
  HUBSPOT: provider(
    "HubSpot",
    hmac("x-hubspot-signature-v3", {
      content: "{method}{decodedUrl}{body}{ts}",
      encoding: "base64",
      timestamp: timeHeader("x-hubspot-request-timestamp", "ms", 300),
      legacy: "hubspot",
    }),
    // HubSpot does not promise that eventId alone is unique.
    ["eventId", "portalId", "subscriptionId", "objectId", "occurredAt"].map(
      (field) => `body[*].${field}`,
    ),
    ["body[*].subscriptionType"],
  ),
  INTERCOM: provider(
    "Intercom",
    hmac("x-hub-signature", { prefix: "sha1=", hash: "sha1" }),
    ["body.id"],
    ["body.topic"],
    { handshake: "head" },
  ),
  JIRA: provider(
    "Jira Cloud",
    hmac("x-hub-signature", { prefix: "sha256=" }),
    ["headers.x-atlassian-webhook-identifier"],
    ["body.webhookEvent"],
  ),
  LEMON_SQUEEZY: provider("Lemon Squeezy", hmac("x-signature"), null, ["body.meta.event_name"]),
  LINEAR: provider(
    "Linear",
    hmac("linear-signature", {
      // Retries keep their first timestamp, and the last comes after about seven hours.
      timestamp: { at: { field: "webhookTimestamp" }, unit: "ms", tolerance: 86_400 },
    }),
    ["headers.linear-delivery"],
    ["body.type", "body.action"],
  ),
  MAILGUN: provider(
    "Mailgun",
    { kind: "mailgun", hash: "sha256", encoding: "hex", keys: ["text"] },
    ["body.event-data.id", "body.event-data.timestamp"],
    ["body.event-data.event"],
  ),
  META: meta("Meta (Facebook, Instagram)"),
  MICROSOFT_GRAPH: provider(
    "Microsoft Graph",
    { kind: "client-state" },
    null,
    ["body.value[*].changeType"],
    {
      handshake: "microsoft-graph",
    },
  ),
  MONDAY: provider(
    "monday.com",
    { kind: "jwt", issuer: "monday", header: "authorization" },
    null,
    ["body.event.type"],
    { handshake: "monday" },
  ),
  MUX: provider(
    "Mux",
    { ...timedList("mux-signature", 300), repeats: true },
    ["body.id"],
    ["body.type"],
  ),
  NOTION: provider(
    "Notion",
    hmac("x-notion-signature", { prefix: "sha256=" }),
    ["body.id"],
    ["body.type"],
    {
      handshake: "notion",
    },
  ),
  OPENAI: provider("OpenAI", { ...standard(), keys: ["whsec", "text"] }, STANDARD_ID, [
    "body.type",
  ]),
  PADDLE: provider(
    "Paddle Billing",
    hmac("paddle-signature", {
      prefix: "h1=",
      separator: ";",
      repeats: true,
      content: "{ts}:{body}",
      timestamp: { at: { item: "ts=" }, unit: "s", tolerance: 300 },
    }),
    ["body.event_id"],
    ["body.event_type"],
  ),
  PAGERDUTY: provider(
    "PagerDuty",
    hmac("x-pagerduty-signature", { prefix: "v1=", separator: ",", repeats: true }),
    ["body.event.id"],
    ["body.event.event_type"],
  ),
  PAYPAL: provider(
    "PayPal",
    { kind: "certificate", issuer: "paypal" },
    ["body.id"],
    ["body.event_type"],
    {
      secretLabel: "Webhook ID",
      coversBody: true,
    },
  ),
  PAYSTACK: provider("Paystack", hmac("x-paystack-signature", { hash: "sha512" }), null, [
    "body.event",
  ]),
  // Different updates arrive with the same body.
  PLAID: provider(
    "Plaid",
    { kind: "jwt", issuer: "plaid", header: "plaid-verification" },
    null,
    ["body.webhook_type", "body.webhook_code"],
    { needs: ["client_id"], optional: ["environment"], coversBody: true },
  ),
  POLAR: provider("Polar", { ...standard(), keys: ["whsec", "text"] }, STANDARD_ID, ["body.type"]),
  POSTMARK: provider("Postmark", { kind: "basic" }, null, ["body.RecordType"]),
  RAZORPAY: provider(
    "Razorpay",
    hmac("x-razorpay-signature"),
    ["headers.x-razorpay-event-id"],
    ["body.event"],
  ),
  REPLICATE: provider("Replicate", standard("webhook", null), STANDARD_ID, ["body.status"]),
  RESEND: provider("Resend", standard("svix"), STANDARD_ID, ["body.type"]),
  SENDGRID: provider(
    "SendGrid",
    {
      kind: "public-key",
      algorithm: "ecdsa-p256",
      header: "x-twilio-email-event-webhook-signature",
      timestampHeader: "x-twilio-email-event-webhook-timestamp",
    },
    ["body[*].sg_event_id"],
    ["body[*].event"],
  ),
  SENTRY: provider(
    "Sentry",
    hmac("", { headers: ["sentry-hook-signature", "sentry-app-signature"] }),
    null,
    ["headers.sentry-hook-resource", "body.action"],
  ),
  SHOPIFY: provider(
    "Shopify",
    hmac("", { headers: ["x-shopify-hmac-sha256", "shopify-hmac-sha256"], encoding: "base64" }),
    ["headers.x-shopify-webhook-id", "headers.shopify-webhook-id"],
    ["headers.x-shopify-topic", "headers.shopify-topic"],
  ),
  SLACK: provider(
    "Slack",
    hmac("x-slack-signature", {
      prefix: "v0=",
      content: "v0:{ts}:{body}",
      timestamp: timeHeader("x-slack-request-timestamp", "s", 300),
    }),
    ["body.event_id"],
    ["body.event.type"],
    // Slack would show any other body to whoever ran a slash command.
    { handshake: "slack", reply: { accepted: reply(200) } },
  ),
  SQUARE: provider(
    "Square",
    hmac("x-square-hmacsha256-signature", { content: "{url}{body}", encoding: "base64" }),
    ["body.event_id"],
    ["body.type"],
  ),
  STANDARD_WEBHOOKS: provider("Standard Webhooks", standard(), STANDARD_ID, ["body.type"]),
  STRIPE: provider(
    "Stripe",
    { ...timedList("stripe-signature", 300), repeats: true },
    ["body.id"],
    ["body.type"],
  ),
  SVIX: provider("Svix", standard("svix"), STANDARD_ID, ["body.type"]),
  TELEGRAM: provider(
    "Telegram",
    { kind: "header-token", header: "x-telegram-bot-api-secret-token" },
    ["body.update_id"],
    [],
    // Telegram reads a reply's body as an API call.
    { reply: { accepted: reply(200) } },
  ),
  TRELLO: provider(
    "Trello",
    hmac("x-trello-webhook", { content: "{body}{url}", hash: "sha1", encoding: "base64" }),
    // One action is sent to each webhook whose model it touches.
    ["body.action.id", "body.model.id"],
    ["body.action.type"],
    { handshake: "head" },
  ),
  TWILIO: provider(
    "Twilio",
    { kind: "twilio", hash: "sha1", encoding: "base64", keys: ["text"] },
    ["headers.i-twilio-idempotency-token"],
    [],
    { reply: { accepted: reply(200, "<Response/>", "text/xml") } },
  ),
  TWITCH: provider(
    "Twitch",
    hmac("twitch-eventsub-message-signature", {
      prefix: "sha256=",
      content: "{id}{ts}{body}",
      idHeaders: ["twitch-eventsub-message-id"],
      timestamp: timeHeader("twitch-eventsub-message-timestamp", "iso", null),
    }),
    ["headers.twitch-eventsub-message-id"],
    ["headers.twitch-eventsub-subscription-type"],
    { handshake: "twitch" },
  ),
  TYPEFORM: provider(
    "Typeform",
    hmac("typeform-signature", { prefix: "sha256=", encoding: "base64" }),
    ["body.event_id"],
    ["body.event_type"],
  ),
  VERCEL: provider(
    "Vercel",
    hmac("x-vercel-signature", { hash: "sha1" }),
    ["body.id"],
    ["body.type"],
  ),
  WHATSAPP: meta("WhatsApp"),
  // The delivery id is a hash of the hook and the second, so different events share one.
  WOO_COMMERCE: provider(
    "WooCommerce",
    hmac("x-wc-webhook-signature", { encoding: "base64", keys: ["html-text"] }),
    null,
    ["headers.x-wc-webhook-topic"],
    { handshake: "woocommerce" },
  ),
  WORKOS: provider(
    "WorkOS",
    { ...timedList("workos-signature", 180, "ms"), separator: ", " },
    ["body.id"],
    ["body.event"],
  ),
  XERO: provider(
    "Xero",
    hmac("x-xero-signature", { encoding: "base64" }),
    null,
    ["body.events[*].eventCategory", "body.events[*].eventType"],
    { reply: { accepted: reply(200), rejected: reply(401) } },
  ),
  ZENDESK: provider(
    "Zendesk",
    hmac("x-zendesk-webhook-signature", {
      content: "{ts}{body}",
      encoding: "base64",
      timestamp: timeHeader("x-zendesk-webhook-signature-timestamp", "iso", null),
    }),
    ["headers.x-zendesk-webhook-invocation-id"],
    ["body.type"],
  ),
  ZOOM: provider(
    "Zoom",
    hmac("x-zm-signature", {
      prefix: "v0=",
      content: "v0:{ts}:{body}",
      timestamp: timeHeader("x-zm-request-timestamp", "s", null),
    }),
    null,
    ["body.event"],
    { handshake: "zoom" },
  ),
} satisfies Record<string, Provider>;

export type ProviderType = keyof typeof PROVIDERS;

export const PROVIDER_TYPES = Object.keys(PROVIDERS) as [ProviderType, ...ProviderType[]];

function meta(label: string): Provider {
  const scheme = hmac("x-hub-signature-256", { prefix: "sha256=", legacy: "hub-sha1" });
  const eventType = ["body.object", "body.entry[*].changes[*].field"];
  return provider(label, scheme, null, eventType, { handshake: "meta", needs: ["verify_token"] });
}
