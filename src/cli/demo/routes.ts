import { randomBytes } from "node:crypto";
import { PROVIDERS } from "../../model/provider-table";
import type { DestinationInput } from "../../model/schemas/destinations";
import type { Rule } from "../../model/schemas/rules";
import type { Source } from "../../model/schemas/sources";
import type { Client } from "../client";

const SENDERS = { stripe: "STRIPE", shopify: "SHOPIFY", github: "GITHUB" } as const;
export type SenderName = keyof typeof SENDERS;

export interface Sender {
  name: SenderName;
  url: string;
}

const DESTINATIONS: Record<string, DestinationInput["config"]> = {
  billing: { auth_type: "FASTHOOK_SIGNATURE" },
  warehouse: { circuit_breaker: { failures: 5, cooldown: 15_000 } },
  analytics: { rate_limit: 3, rate_limit_period: "second" },
  chat: {},
};

const CHAT_MESSAGE = `addHandler("transform", (request) => {
  const { action, pull_request, repository } = request.body;
  console.log("pull request", pull_request.number, action);
  const { number, title } = pull_request;
  request.body = { action, text: \`\${repository.full_name}#\${number} \${action}: \${title}\` };
  return request;
});
`;

const deduplicate = (sender: SenderName): Rule => ({
  type: "deduplicate",
  window: 600_000,
  include_fields: PROVIDERS[SENDERS[sender]].eventId ?? undefined,
});

const PATIENT: Rule = { type: "retry", strategy: "exponential", interval: 8000, count: 15 };

const connections = (
  transformation_id: string,
): [source: SenderName, destination: string, rules: Rule[]][] => [
  // Too few retries to outlast an outage, which leaves failed events to recover.
  [
    "stripe",
    "billing",
    [deduplicate("stripe"), { type: "retry", strategy: "exponential", interval: 2000, count: 3 }],
  ],
  [
    "stripe",
    "analytics",
    [{ type: "filter", body: { type: { $starts_with: "invoice." } } }, PATIENT],
  ],
  [
    "shopify",
    "warehouse",
    [deduplicate("shopify"), { type: "order", key_fields: ["body.id"] }, PATIENT],
  ],
  ["shopify", "analytics", [{ type: "delay", delay: 5000 }, PATIENT]],
  [
    "github",
    "chat",
    [
      { type: "transform", transformation_id },
      { type: "filter", body: { action: { $neq: "labeled" } } },
      PATIENT,
    ],
  ],
];

/**
 * Creates the record, or else changes only `renewed`, so that edits made in the dashboard survive a
 * restart.
 */
async function ensure<Model extends { id: string }>(
  client: Client,
  path: string,
  body: { name: string; [key: string]: unknown },
  renewed: object = {},
): Promise<Model> {
  const query = { name: body.name };
  const [existing] = (await client.request<{ models: Model[] }>("GET", path, { query })).models;
  return existing
    ? client.request("PATCH", `${path}/${existing.id}`, { body: renewed })
    : client.request("POST", path, { body });
}

/** The receiver has a new port on each start. */
export async function ensureRoutes(client: Client, receiverUrl: string): Promise<Sender[]> {
  const senders: Sender[] = [];
  for (const name of Object.keys(SENDERS) as SenderName[]) {
    const secret = `whsec_${randomBytes(24).toString("hex")}`;
    const { url } = await ensure<Source>(client, "/sources", {
      name,
      type: SENDERS[name],
      config: { auth: { secret } },
    });
    senders.push({ name, url: url as string });
  }
  for (const [name, config] of Object.entries(DESTINATIONS)) {
    const url = `${receiverUrl}/${name}`;
    await ensure(
      client,
      "/destinations",
      { name, config: { ...config, url } },
      { config: { url } },
    );
  }
  const { id } = await ensure(client, "/transformations", {
    name: "chat-message",
    code: CHAT_MESSAGE,
  });
  for (const [source_id, destination_id, rules] of connections(id)) {
    await ensure(client, "/connections", {
      name: `${source_id}-to-${destination_id}`,
      source_id,
      destination_id,
      rules,
    });
  }
  return senders;
}
