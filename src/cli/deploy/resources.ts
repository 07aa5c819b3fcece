import { type Config, resourceNames } from "./tenant-config";
import { orMissing, type Wrangler } from "./wrangler";

const NO_SUCH_BUCKET = 10006;

async function findDatabaseId(wrangler: Wrangler, name: string): Promise<string | undefined> {
  const databases = await wrangler.json<{ name: string; uuid: string }[]>("d1", "list", "--json");
  return databases.find((database) => database.name === name)?.uuid;
}

/** Creates what does not exist yet, and returns the configuration with the databases' ids. */
export async function ensureResources(
  wrangler: Wrangler,
  config: Config,
  location: string | undefined,
  say: (text: string) => void,
): Promise<Config> {
  const { databases, buckets, queues } = resourceNames(config);
  const placement = location ? ["--location", location] : [];
  const ensure = async (what: string, exists: unknown, create: string[]): Promise<void> => {
    if (!exists) await wrangler.run(create);
    say(`${exists ? "keeping" : "created"} ${what}`);
  };

  const ids: string[] = [];
  for (const name of databases) {
    const known = await findDatabaseId(wrangler, name);
    await ensure(`database ${name}`, known, ["d1", "create", name, ...placement]);
    const id = known ?? (await findDatabaseId(wrangler, name));
    if (!id) throw new Error(`Cloudflare does not list the new database ${name} yet.`);
    ids.push(id);
  }
  for (const name of buckets) {
    const info = wrangler.run(["r2", "bucket", "info", name, "--json"]);
    const found = await orMissing(info, ({ code }) => code === NO_SUCH_BUCKET);
    await ensure(`bucket ${name}`, found, ["r2", "bucket", "create", name, ...placement]);
  }
  for (const name of queues) {
    const info = wrangler.run(["queues", "info", name]);
    const found = await orMissing(info, ({ message }) =>
      message?.startsWith(`Queue "${name}" does not exist`),
    );
    await ensure(`queue ${name}`, found, ["queues", "create", name]);
  }
  const d1_databases = config.d1_databases?.map((database, position) => ({
    ...database,
    database_id: ids[position],
  }));
  return { ...config, d1_databases };
}
