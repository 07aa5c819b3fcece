import { join, resolve } from "node:path";
import { experimental_readRawConfig, type Unstable_RawConfig } from "wrangler";

export type Config = Unstable_RawConfig;

export const readBaseConfig = (root: string): Config =>
  experimental_readRawConfig({ config: join(root, "wrangler.toml") }).rawConfig;

/**
 * wrangler.toml, with the tenant's name after every resource's and with paths that hold from any
 * folder.
 */
export function tenantConfig(base: Config, root: string, tenant: string, domain?: string): Config {
  const own = (name?: string): string => `${name}-${tenant}`;
  const path = (relative = ""): string => resolve(root, relative);
  return {
    ...base,
    name: own(base.name),
    main: path(base.main),
    assets: { ...base.assets, directory: path(base.assets?.directory) },
    // A route or database id in wrangler.toml belongs to the single instance.
    route: undefined,
    routes: domain ? [{ pattern: domain, custom_domain: true }] : undefined,
    d1_databases: base.d1_databases?.map((database) => ({
      ...database,
      database_name: own(database.database_name),
      database_id: undefined,
      migrations_dir: path(database.migrations_dir),
    })),
    r2_buckets: base.r2_buckets?.map((bucket) => ({
      ...bucket,
      bucket_name: own(bucket.bucket_name),
    })),
    queues: {
      producers: base.queues?.producers?.map((producer) => ({
        ...producer,
        queue: own(producer.queue),
      })),
      consumers: base.queues?.consumers?.map((consumer) => ({
        ...consumer,
        queue: own(consumer.queue),
      })),
    },
  };
}

export interface ResourceNames {
  databases: string[];
  buckets: string[];
  queues: string[];
}

export function resourceNames({
  d1_databases = [],
  r2_buckets = [],
  queues,
}: Config): ResourceNames {
  const queueUsers = [...(queues?.producers ?? []), ...(queues?.consumers ?? [])];
  return {
    databases: d1_databases.map((database) => `${database.database_name}`),
    buckets: r2_buckets.map((bucket) => `${bucket.bucket_name}`),
    queues: [...new Set(queueUsers.map((user) => `${user.queue}`))],
  };
}
