import type { Env } from "../env";
import type { Ending } from "../model/job";
import type { RetryRule } from "../model/rules";
import {
  type DestinationAuth,
  type DestinationConfig,
  type DestinationType,
  PERIOD_MS,
  type SigningSecrets,
} from "../model/settings";
import type { SourceAuth } from "../model/source-auth";
import { unsealOrNull } from "../store/sealing";
import { signingSecrets } from "../store/signing-secrets";
import { batch, rowsOf, sql } from "../store/sql";
import { stateValue } from "../store/state";
import type { RateLimit } from "./token-bucket";

/** A connection, as its destination sees it. */
export interface Route {
  paused: boolean;
  /** Set while its events must end instead of being sent. */
  closed: Ending | null;
  retry: RetryRule | undefined;
  sourceAuth: SourceAuth | null;
  /** How far D1 has recorded its two streams. */
  recorded: [routed: number, replayed: number];
}

export interface DestinationSettings {
  generation: string;
  type: DestinationType;
  config: DestinationConfig;
  auth: DestinationAuth | null;
  signing: SigningSecrets | null;
  rate: RateLimit | null;
  routes: Map<string, Route>;
}

interface Switches {
  disabled_at: number | null;
  deleted_at: number | null;
  auth: string | null;
}
type DestinationRow = Switches & { generation: string; type: DestinationType; config: string };
type RouteRow = Switches & {
  id: string;
  paused_at: number | null;
  retry: string | null;
  routed_seq: number;
  replayed_seq: number;
};

const DELETED: Ending = { status: "CANCELLED", message: "Its connection was deleted" };
const disabled = (what: "connection" | "destination"): Ending => ({
  status: "FAILED",
  error: what === "connection" ? "CONNECTION_DISABLED" : "DESTINATION_DISABLED",
  message: `Its ${what} was disabled`,
});

/** Stands in for a connection that D1 does not have, after it was rewound. */
export const UNKNOWN_ROUTE: Route = {
  paused: false,
  closed: DELETED,
  retry: undefined,
  sourceAuth: null,
  recorded: [0, 0],
};

/** Settings live in memory only, so that no secret is written to the object's storage. */
export async function loadSettings(env: Env, id: string): Promise<DestinationSettings | null> {
  const [destinations, routes] = await batch(env.DB, [
    sql`SELECT type, config, auth, disabled_at, deleted_at, coalesce(${stateValue("generation")}, '') AS generation
      FROM destinations WHERE id = ${id}`,
    sql`SELECT c.id, c.paused_at, c.disabled_at, c.deleted_at, c.routed_seq, c.replayed_seq, s.auth,
        (SELECT value FROM json_each(c.rules) WHERE value ->> 'type' = 'retry') AS retry
      FROM connections c LEFT JOIN sources s ON s.id = c.source_id WHERE c.destination_id = ${id}`,
  ]);
  const [row] = rowsOf<DestinationRow>(destinations);
  if (!row) return null;
  const config: DestinationConfig = JSON.parse(row.config);
  const auth = unsealOrNull<DestinationAuth>(env, row.auth);
  const closedOf = (route: RouteRow): Ending | null => {
    if (route.deleted_at !== null || row.deleted_at !== null) return DELETED;
    if (route.disabled_at !== null) return disabled("connection");
    return row.disabled_at === null ? null : disabled("destination");
  };
  const routeOf = (route: RouteRow): Route => ({
    paused: route.paused_at !== null,
    closed: closedOf(route),
    retry: route.retry === null ? undefined : JSON.parse(route.retry),
    sourceAuth: unsealOrNull(env, route.auth),
    recorded: [route.routed_seq, route.replayed_seq],
  });
  return {
    generation: row.generation,
    type: row.type,
    config,
    auth,
    signing: auth?.type === "FASTHOOK_SIGNATURE" ? await signingSecrets(env) : null,
    rate: config.rate_limit
      ? { limit: config.rate_limit, periodMs: PERIOD_MS[config.rate_limit_period] }
      : null,
    routes: new Map(rowsOf<RouteRow>(routes).map((route) => [route.id, routeOf(route)])),
  };
}
