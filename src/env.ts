import type { CourierCalls, DestinationCalls, RecorderCalls } from "./model/rpc/delivery-calls";
import type { ConnectionCalls, IngestCalls } from "./model/rpc/inbound-calls";
import type { SearchIndexCalls } from "./model/rpc/search-calls";
import type { Ticket } from "./model/rpc/ticket";
import type { UpkeepCalls } from "./model/rpc/upkeep-calls";
import type { Variables } from "./model/variables";

/** The bindings, variables and secrets. docs/configuration.md explains each. */
export interface Env extends Variables {
  DB: D1Database;
  BUCKET: R2Bucket;
  WORK: Queue<Ticket>;
  ASSETS: Fetcher;
  INGEST: DurableObjectNamespace<IngestCalls>;
  CONNECTIONS: DurableObjectNamespace<ConnectionCalls>;
  DESTINATIONS: DurableObjectNamespace<DestinationCalls>;
  COURIERS: DurableObjectNamespace<CourierCalls>;
  RECORDERS: DurableObjectNamespace<RecorderCalls>;
  UPKEEP: DurableObjectNamespace<UpkeepCalls>;
  SEARCH: DurableObjectNamespace<SearchIndexCalls>;
  FASTHOOK_API_KEY?: string;
  FASTHOOK_ENCRYPTION_KEY?: string;
  /** Where the database is, as one of Cloudflare's location hints, such as "weur". */
  DATABASE_REGION?: DurableObjectLocationHint;
  /** See runtime/local-runtime.ts. */
  SINGLE_ISOLATE?: string;
  NETWORK?: Fetcher;
}

export { numericVariable } from "./model/variables";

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

export const ingestObject = (env: Env, name: string): DurableObjectStub<IngestCalls> =>
  objectNamed(env, env.INGEST, name);
export const connectionObject = (env: Env, id: string): DurableObjectStub<ConnectionCalls> =>
  objectNamed(env, env.CONNECTIONS, id);
export const destinationObject = (env: Env, id: string): DurableObjectStub<DestinationCalls> =>
  objectNamed(env, env.DESTINATIONS, id);
