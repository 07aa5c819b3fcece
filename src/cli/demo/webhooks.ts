import { randomBytes, randomInt, randomUUID } from "node:crypto";
import type { SenderName } from "./routes";

export interface Webhook {
  headers: Record<string, string>;
  body: object;
}

const pick = (...choices: string[]): string => choices[randomInt(choices.length)] as string;
const stripeId = (prefix: string): string => `${prefix}_${randomBytes(12).toString("hex")}`;

/** Made-up webhooks in each provider's shape. */
export const WEBHOOKS: Record<SenderName, () => Webhook> = {
  stripe: () => ({
    headers: { "user-agent": "Stripe/1.0" },
    body: {
      id: stripeId("evt"),
      object: "event",
      type: pick(
        "invoice.paid",
        "invoice.payment_failed",
        "payment_intent.succeeded",
        "charge.refunded",
      ),
      created: Math.floor(Date.now() / 1000),
      livemode: false,
      data: {
        object: {
          id: stripeId("in"),
          customer: stripeId("cus"),
          amount: randomInt(5, 400) * 100,
          currency: pick("usd", "eur"),
        },
      },
    },
  }),
  shopify: () => ({
    headers: {
      "x-shopify-topic": pick("orders/create", "orders/paid", "orders/fulfilled"),
      "x-shopify-webhook-id": randomUUID(),
    },
    body: {
      // Past 2^53, as Shopify's ids can be.
      id: 820_982_911_946_154_000n + BigInt(randomInt(1000)),
      total_price: `${randomInt(10, 300)}.00`,
      currency: "USD",
      line_items: [{ sku: pick("MUG-01", "TEE-M", "CAP-02"), quantity: randomInt(1, 4) }],
    },
  }),
  github: () => ({
    headers: { "x-github-event": "pull_request", "x-github-delivery": randomUUID() },
    body: {
      action: pick("opened", "closed", "labeled"),
      pull_request: {
        number: randomInt(100, 999),
        title: pick("Fix rounding in totals", "Upgrade the SDK", "Cache tax rates"),
      },
      repository: { full_name: "example/shop" },
    },
  }),
};
