import type { Client } from "../client";
import { startReceiver } from "./receiver";
import { ensureRoutes, type Sender } from "./routes";
import { sendTraffic, sendWebhook } from "./traffic";

/** What traffic alone would not leave behind: a key and a bulk operation. */
async function addRecordsOnce(client: Client, senders: Sender[]): Promise<void> {
  const { data: keys } = await client.GET("/project-api-keys");
  if (keys.length === 0)
    await client.POST("/project-api-keys", {
      body: { name: "on-call", scopes: ["control:execute"] },
    });
  if ((await client.listAll("/requests/bulk_operations")).length > 0) return;
  await Promise.all(senders.map((sender) => sendWebhook(client, sender)));
  await client.POST("/requests/bulk_operations", { body: { status: "accepted", from: "now-5m" } });
}

/**
 * Gives an instance sample routes, a flaky receiver and live traffic. Returns the function that
 * stops them.
 */
export async function startDemo(client: Client): Promise<() => Promise<void>> {
  const receiver = await startReceiver();
  try {
    const senders = await ensureRoutes(client, receiver.url);
    await addRecordsOnce(client, senders);
    const stopping = new AbortController();
    const traffic = Promise.all(
      senders.map((sender) => sendTraffic(client, sender, stopping.signal)),
    );
    return async () => {
      stopping.abort();
      await traffic;
      await receiver.close();
    };
  } catch (error) {
    await receiver.close();
    throw error;
  }
}
