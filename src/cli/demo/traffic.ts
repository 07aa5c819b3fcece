import { randomInt } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { stringifyJson } from "../../model/syntax/json";
import { type Client, openRequest } from "../client";
import type { Sender } from "./routes";
import { WEBHOOKS, type Webhook } from "./webhooks";

const MEAN_GAP_MS = { stripe: 450, shopify: 900, github: 2500 };
/** The pace swells and ebbs over this time, and at its peak outruns the analytics rate limit. */
const WAVE_MS = 140_000;

const JSON_TYPE = { "content-type": "application/json" };

/** The gateway signs it as the source's provider would. */
export async function sendWebhook(
  client: Client,
  { name }: Sender,
  { headers, body }: Webhook = WEBHOOKS[name](),
): Promise<void> {
  const query = { headers: JSON.stringify({ ...JSON_TYPE, ...headers }) };
  await client.send("POST", "/sources/{id}/test_send", { params: { id: name }, query, body });
}

async function sendUnsigned({ url }: Sender, { headers, body }: Webhook): Promise<void> {
  const options = { method: "POST", headers: { ...JSON_TYPE, ...headers } };
  const response = await openRequest(new URL(url), options, Buffer.from(stringifyJson(body)));
  await response.toArray();
}

/** Sends until aborted. A few webhooks come twice, and a few lack their signature. */
export async function sendTraffic(
  client: Client,
  sender: Sender,
  signal: AbortSignal,
): Promise<void> {
  while (!signal.aborted) {
    const webhook = WEBHOOKS[sender.name]();
    try {
      const unsigned = sender.name === "shopify" && randomInt(30) === 0;
      await (unsigned ? sendUnsigned(sender, webhook) : sendWebhook(client, sender, webhook));
      if (randomInt(15) === 0) await sendWebhook(client, sender, webhook);
    } catch (error) {
      if (!signal.aborted)
        console.error(`The demo could not send a webhook: ${(error as Error).message}`);
    }
    const pace = 1 + 0.6 * Math.sin((2 * Math.PI * Date.now()) / WAVE_MS);
    await sleep((MEAN_GAP_MS[sender.name] * (0.5 + Math.random())) / pace, undefined, {
      signal,
    }).catch(() => {});
  }
}
