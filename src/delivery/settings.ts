// A destination's settings live in memory only, so that no secret reaches the object's storage.
import type { Env } from "../env";
import type { RateLimit } from "../model/rpc/dispatch";
import type { Ending } from "../model/rpc/job";
import type { Rule } from "../model/schemas/rules";
import {
  type DestinationAuth,
  type DestinationConfig,
  type DestinationType,
  PERIOD_MS,
  type SigningSecrets,
} from "../model/settings";
import type { SourceAuth } from "../model/source-auth";
import { unsealOrNull } from "../store/sealing";
import { type DeliveryConnection, readDeliverySettings } from "../store/settings/delivery";
import { signingSecrets } from "../store/settings/signing-secrets";
import { JobKeyRules } from "./job-keys";
import { KINDS } from "./kinds";
import { type ConnectionSettings, DELETED, type SchedulerSettings } from "./scheduler/settings";

export interface DestinationSettings extends SchedulerSettings {
  type: DestinationType;
  config: DestinationConfig;
  auth: DestinationAuth | null;
  signing: SigningSecrets | null;
  connections: Map<
    string,
    ConnectionSettings & { sourceAuth: SourceAuth | null; keys: JobKeyRules }
  >;
}

const disabled = (what: "connection" | "destination"): Ending => ({
  status: "FAILED",
  error: what === "connection" ? "CONNECTION_DISABLED" : "DESTINATION_DISABLED",
  message: `Its ${what} was disabled`,
});

const rateOf = ({
  rate_limit: limit,
  rate_limit_period: period = "second",
}: Partial<Pick<DestinationConfig, "rate_limit" | "rate_limit_period">>): RateLimit | null =>
  limit ? { limit, periodMs: PERIOD_MS[period] } : null;

const ruleOf = <Type extends Rule["type"]>(
  { rules }: DeliveryConnection,
  type: Type,
): Extract<Rule, { type: Type }> | undefined =>
  rules.find((rule): rule is Extract<Rule, { type: Type }> => rule.type === type);

export async function loadSettings(env: Env, id: string): Promise<DestinationSettings | null> {
  const row = await readDeliverySettings(env.DB, id);
  if (!row) return null;
  const { type, config } = row;
  const auth = unsealOrNull<DestinationAuth>(env, row.auth);
  const closedOf = (connection: DeliveryConnection): Ending | null => {
    if (connection.deleted_at !== null || row.deleted_at !== null) return DELETED;
    if (connection.disabled_at !== null) return disabled("connection");
    return row.disabled_at === null ? null : disabled("destination");
  };
  const connections: DestinationSettings["connections"] = new Map();
  for (const connection of row.connections) {
    const fair = ruleOf(connection, "fair");
    const keys = new JobKeyRules(ruleOf(connection, "order"), fair);
    const hasKeyLimits = fair?.rate_limit || fair?.max_concurrency;
    connections.set(connection.id, {
      paused: connection.paused_at !== null,
      closed: closedOf(connection),
      retry: ruleOf(connection, "retry"),
      keys,
      keyScope: keys.scope,
      keyLimits: hasKeyLimits
        ? { maxConcurrency: fair.max_concurrency ?? Infinity, rate: rateOf(fair) }
        : null,
      sourceAuth: unsealOrNull(env, connection.source_auth),
      recorded: { routed: connection.routed_seq, replayed: connection.replayed_seq },
    });
  }
  return {
    generation: row.generation,
    type,
    config,
    auth,
    signing: auth?.type === "FASTHOOK_SIGNATURE" ? await signingSecrets(env) : null,
    address: JSON.stringify([type, config.url, config.binding, config.path]),
    maxConcurrency: config.max_concurrency,
    rate: rateOf(config),
    breaker: config.circuit_breaker,
    batching: KINDS[type].batching?.(config) ?? null,
    maxAge: config.max_age ?? null,
    pausedUntil: row.paused_at === null ? 0 : (row.paused_until ?? Infinity),
    connections,
  };
}
