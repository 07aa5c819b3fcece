import type { DestinationObject } from "./delivery/destination-object";
import type { Ticket } from "./model/ticket";
import type { ConnectionObject } from "./routing/connection-object";

/** The bindings and variables of wrangler.toml, and the secrets. docs/configuration.md explains each. */
export interface Env {
  DB: D1Database;
  BUCKET: R2Bucket;
  WORK: Queue<Ticket>;
  ASSETS: Fetcher;
  CONNECTIONS: DurableObjectNamespace<ConnectionObject>;
  DESTINATIONS: DurableObjectNamespace<DestinationObject>;
  FASTHOOK_API_KEY?: string;
  FASTHOOK_ENCRYPTION_KEY?: string;
  /** Where the database is, as one of Cloudflare's location hints, such as "weur". */
  DATABASE_REGION?: DurableObjectLocationHint;
  COURIER_LANES?: string;
  RETENTION_DAYS?: string;
  MAX_DEDUP_WINDOW_MS?: string;
  D1_SIZE_LIMIT_BYTES?: string;
  REJECTED_BYTES_PER_DAY?: string;
}

const DEFAULTS = {
  COURIER_LANES: 5,
  RETENTION_DAYS: 30,
  MAX_DEDUP_WINDOW_MS: 3_600_000,
  D1_SIZE_LIMIT_BYTES: 10e9,
  REJECTED_BYTES_PER_DAY: 100 * 2 ** 20,
};

/** A mistyped value throws: a fallback could, for one, delete records earlier than the owner meant. */
export function numericVariable(env: Env, name: keyof typeof DEFAULTS): number {
  const value = Number(env[name] ?? DEFAULTS[name]);
  if (!(value > 0)) throw new Error(`${name} must be a positive number, not "${env[name]}"`);
  return value;
}

/**
 * An object stays where it first starts, so every call asks for the database's region. After an
 * error a stub is broken, so every call takes a fresh one.
 */
export const objectNamed = <Calls extends Rpc.DurableObjectBranded>(
  env: Env,
  namespace: DurableObjectNamespace<Calls>,
  name: string,
): DurableObjectStub<Calls> =>
  namespace.getByName(name, { locationHint: env.DATABASE_REGION || undefined });

export const connectionObject = (env: Env, id: string): DurableObjectStub<ConnectionObject> =>
  objectNamed(env, env.CONNECTIONS, id);
export const destinationObject = (env: Env, id: string): DurableObjectStub<DestinationObject> =>
  objectNamed(env, env.DESTINATIONS, id);
