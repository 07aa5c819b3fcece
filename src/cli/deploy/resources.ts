import type { Binding } from "../bindings";
import { type Config, resourceNames } from "./tenant-config";
import { orMissing, type Wrangler } from "./wrangler";

const NO_SUCH_BUCKET = 10006;

async function findDatabaseId(wrangler: Wrangler, name: string): Promise<string | undefined> {
  const databases = await wrangler.json<{ name: string; uuid: string }[]>("d1", "list", "--json");
  return databases.find((database) => database.name === name)?.uuid;
}

const findBucket = (wrangler: Wrangler, name: string): Promise<unknown> =>
  orMissing(
    wrangler.run(["r2", "bucket", "info", name, "--json"]),
    ({ code }) => code === NO_SUCH_BUCKET,
  );

const findQueue = (wrangler: Wrangler, name: string): Promise<unknown> =>
  orMissing(wrangler.run(["queues", "info", name]), ({ message }) =>
    message?.startsWith(`Queue "${name}" does not exist`),
  );

/** These are not created: a mistyped name would send webhooks where nobody looks for them. */
export async function requireTargets(wrangler: Wrangler, bindings: Binding[]): Promise<void> {
  for (const { type, target } of bindings) {
    if (type === "service") continue; // Cloudflare refuses the upload if that Worker is missing.
    if (await (type === "queue" ? findQueue : findBucket)(wrangler, target)) continue;
    const [noun, command] = type === "queue" ? ["queue", "queues"] : ["bucket", "r2 bucket"];
    const advice = `Create it with: npx wrangler ${command} create ${target}`;
    throw new Error(`There is no ${noun} ${target} to bind. ${advice}`);
  }
}

/** Where the database is, in the words of `locationHint`. `--location` is only a wish. */
export async function databaseRegion(wrangler: Wrangler): Promise<string | undefined> {
  const query = ["d1", "execute", "DB", "--remote", "--json", "--command", "SELECT 1"];
  const [answer] = await wrangler.json<{ meta?: { served_by_region?: string } }[]>(...query);
  return answer?.meta?.served_by_region?.toLowerCase();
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
    const create = ["r2", "bucket", "create", name, ...placement];
    await ensure(`bucket ${name}`, await findBucket(wrangler, name), create);
  }
  for (const name of queues)
    await ensure(`queue ${name}`, await findQueue(wrangler, name), ["queues", "create", name]);
  const d1_databases = config.d1_databases?.map((database, position) => ({
    ...database,
    database_id: ids[position],
  }));
  return { ...config, d1_databases };
}
