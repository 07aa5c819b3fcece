import { execFileSync } from "node:child_process";
import { chownSync, existsSync, readdirSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { findProgram, freePort, LOOPBACK, projectPath } from "../support/machine.js";
import { Client } from "./client.js";

const DEBIAN_POSTGRES = "/usr/lib/postgresql";

function findServers() {
  const versions = existsSync(DEBIAN_POSTGRES)
    ? readdirSync(DEBIAN_POSTGRES).sort((a, b) => b - a)
    : [];
  const folders = versions.map((version) => join(DEBIAN_POSTGRES, version, "bin"));
  const [redis, initdb] = [findProgram("redis-server"), findProgram("initdb", folders)];
  if (redis && initdb)
    return { redis, initdb, postgres: join(dirname(realpathSync(initdb)), "postgres") };
  throw new Error(
    "The Node stack needs Redis, and Postgres 14 or later. " +
      "On Debian: apt-get install redis-server postgresql. " +
      "To do without it: --subjects gateway,deployed,relay",
  );
}

/**
 * Fails before any time is spent if a server is missing, and installs the client libraries on first
 * use.
 */
export function prepareNodeStack() {
  findServers();
  if (existsSync(projectPath("bench/node_modules/bullmq"))) return;
  execFileSync("npm", ["ci"], {
    cwd: projectPath("bench"),
    stdio: ["ignore", process.stderr, process.stderr],
  });
}

/** Postgres refuses to run as root. */
function postgresUser() {
  if (process.getuid() !== 0) return {};
  const idOf = (flag) => Number(execFileSync("id", [flag, "nobody"]));
  return { uid: idOf("-u"), gid: idOf("-g") };
}

async function startPostgres(scope, { initdb, postgres }) {
  const [folder, port, user] = [scope.folder(), await freePort(), postgresUser()];
  if (user.uid) chownSync(folder, user.uid, user.gid);
  const options = { ...user, cwd: folder, env: { LC_ALL: "C" } };
  execFileSync(
    initdb,
    ["-D", folder, "-U", "bench", "-A", "trust", "-E", "UTF8", "--no-sync"],
    options,
  );
  const settings = {
    port,
    listen_addresses: LOOPBACK,
    unix_socket_directories: "",
    fsync: "on",
    synchronous_commit: "on",
    shared_buffers: "512MB",
    max_wal_size: "4GB",
    default_toast_compression: "lz4",
  };
  const args = [
    "-D",
    folder,
    ...Object.entries(settings).map(([name, value]) => `--${name}=${value}`),
  ];
  await scope.launch(postgres, args, { ...options, ready: /ready to accept connections/ });
  return `postgres://bench@${LOOPBACK}:${port}/postgres`;
}

/**
 * Postgres holds every event before the 200, so Redis may sync its log once a second and not on
 * every write.
 */
async function startRedis(scope, { redis }) {
  const port = await freePort();
  const settings = {
    port,
    bind: LOOPBACK,
    dir: scope.folder(),
    appendonly: "yes",
    appendfsync: "everysec",
    save: "",
  };
  const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, `${value}`]);
  await scope.launch(redis, args, { ready: /Ready to accept connections/ });
  return `redis://${LOOPBACK}:${port}`;
}

export async function startNodeStack(scope) {
  const servers = findServers();
  const env = {
    POSTGRES_URL: await startPostgres(scope, servers),
    REDIS_URL: await startRedis(scope, servers),
  };
  const options = { env, ready: /listening on (http\S+)\s/, showsErrors: true };
  const { match } = await scope.launch(
    process.execPath,
    [projectPath("bench/node-stack/server.js")],
    options,
  );
  return new Client("node", match[1]);
}
