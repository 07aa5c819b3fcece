// The calls of Cloudflare's API that wrangler makes for a deploy. Databases and uploaded Workers
// run on workerd.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { unstable_splitSqlQuery as splitSql } from "wrangler";

export const ACCOUNT_ID = "0123456789abcdef0123456789abcdef";
const DATABASE_IDS = Array.from({ length: 8 }, () => randomUUID());

class ApiError extends Error {
  constructor(status, code, message) {
    super(message);
    Object.assign(this, { status, code });
  }
}

function found(value, code, message) {
  if (value === undefined) throw new ApiError(404, code, message);
  return value;
}

export class Cloudflare {
  databases = new Map();
  buckets = new Map();
  queues = new Map();
  workers = new Map();
  domains = new Map();
  /** Each call as "METHOD /path". */
  calls = [];
  unknownCalls = [];
  /** Sees each call first, and makes it fail by returning true. */
  refuses = () => false;

  async start(folder) {
    this.folder = folder;
    this.runtime = new Miniflare(convertV4MiniflareOptions(this.#runtimeOptions()));
    this.server = createServer((request, response) => void this.#answer(request, response));
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.server.address().port}`;
    return this;
  }

  async stop() {
    this.server.closeAllConnections();
    this.server.close();
    await this.runtime.dispose();
  }

  secretsOf(name) {
    const secrets = this.workers.get(name).bindings.filter(({ type }) => type === "secret_text");
    return Object.fromEntries(secrets.map(({ name, text }) => [name, text]));
  }

  async query(id, sql) {
    const database = await this.runtime.getD1Database(id, "databases");
    return database.batch(splitSql(sql).map((statement) => database.prepare(statement)));
  }

  async fetchWorker(name, path, init) {
    return (await this.runtime.getWorker(name)).fetch(
      `https://${name}.example.workers.dev${path}`,
      init,
    );
  }

  #runtimeOptions() {
    const workers = [...this.workers].map(([name, { bindings, modules, metadata }]) => {
      const bound = (types, field) =>
        Object.fromEntries(
          bindings.filter(({ type }) => types.includes(type)).map((one) => [one.name, one[field]]),
        );
      const classes = Object.entries(bound(["durable_object_namespace"], "class_name"));
      return {
        name,
        modules,
        modulesRoot: this.folder,
        compatibilityDate: metadata.compatibility_date,
        compatibilityFlags: metadata.compatibility_flags,
        bindings: bound(["plain_text", "secret_text"], "text"),
        d1Databases: bound(["d1"], "database_id"),
        r2Buckets: bound(["r2_bucket"], "bucket_name"),
        queueProducers: bound(["queue"], "queue_name"),
        queueConsumers: Object.fromEntries(
          Object.values(bound(["queue"], "queue_name")).map((queue) => [
            queue,
            { maxBatchTimeout: 0 },
          ]),
        ),
        durableObjects: Object.fromEntries(
          classes.map(([key, className]) => [key, { className, useSQLite: true }]),
        ),
      };
    });
    const databases = { name: "databases", modules: true, script: "", d1Databases: DATABASE_IDS };
    return {
      cf: false,
      host: "127.0.0.1",
      resourcePersistencePath: this.folder,
      workers: [databases, ...workers],
    };
  }

  async #upload(name, body) {
    const form = await body.formData();
    const metadata = JSON.parse(form.get("metadata"));
    const modules = [];
    for (const [file, part] of form) {
      if (file === "metadata") continue;
      const module = {
        path: join(this.folder, file),
        contents: Buffer.from(await part.arrayBuffer()),
      };
      if (file === metadata.main_module) modules.unshift({ ...module, type: "ESModule" });
      else modules.push({ ...module, type: file.endsWith(".wasm") ? "CompiledWasm" : "ESModule" });
    }
    const old = this.workers.get(name);
    // The strictest reading: an old binding survives only if the upload asks to keep its type.
    const kept = (old?.bindings ?? []).filter(
      (one) =>
        metadata.keep_bindings?.includes(one.type) &&
        !metadata.bindings.some(({ name }) => name === one.name),
    );
    const inherited = ({ name }) =>
      found(
        old?.bindings.find((one) => one.name === name),
        10057,
        `There is no binding ${name}.`,
      );
    const given = metadata.bindings.map((one) => (one.type === "inherit" ? inherited(one) : one));
    const migration_tag = metadata.migrations?.new_tag ?? old?.migration_tag;
    this.workers.set(name, {
      ...old,
      metadata,
      modules,
      migration_tag,
      bindings: [...kept, ...given],
    });
    await this.runtime.setOptions(convertV4MiniflareOptions(this.#runtimeOptions()));
    const id = randomUUID();
    return { id, deployment_id: id, resources: { script: { etag: id } } };
  }

  #routes(body, query) {
    const worker = (name) =>
      found(this.workers.get(name), 10007, "This Worker does not exist on your account.");
    const remember = (field) => async (name) =>
      Object.assign(worker(name), { [field]: await body.json() })[field];
    const create = (records, name, record) => {
      if (records.has(name)) throw new ApiError(409, 7502, `${name} already exists.`);
      return records.set(name, record).get(name);
    };
    const consume = async (id) => {
      const consumer = await body.json();
      this.queues.get(id).consumers = [
        { ...consumer, script: consumer.script_name, consumer_id: "c1" },
      ];
    };
    return {
      "GET /d1/database": () => (query.get("page") === "1" ? [...this.databases.values()] : []),
      "POST /d1/database": async () => {
        const input = await body.json();
        return create(this.databases, input.name, {
          ...input,
          uuid: DATABASE_IDS[this.databases.size],
        });
      },
      "POST /d1/database/*/query": async (id) => {
        const { primary_location_hint = "enam" } = [...this.databases.values()].find(
          ({ uuid }) => uuid === id,
        );
        const meta = { served_by_region: primary_location_hint.toUpperCase() };
        const answers = await this.query(id, (await body.json()).sql);
        return answers.map((answer) => ({ ...answer, meta: { ...answer.meta, ...meta } }));
      },
      "GET /r2/buckets/*": (name) =>
        found(this.buckets.get(name), 10006, "The specified bucket does not exist."),
      "POST /r2/buckets": async () => {
        const input = await body.json();
        return create(this.buckets, input.name, input);
      },
      "POST /graphql": () => null,
      "GET /queues": () =>
        [...this.queues.values()].filter(({ queue_name }) =>
          query.getAll("name").includes(queue_name),
        ),
      "POST /queues": async () => {
        const { queue_name } = await body.json();
        return create(this.queues, queue_name, { queue_name, queue_id: queue_name, consumers: [] });
      },
      "POST /queues/*/consumers": consume,
      "PUT /queues/*/consumers/*": consume,
      "GET /workers/subdomain": () => ({ subdomain: "example" }),
      "GET /workers/services/*": (name) =>
        worker(name) && { default_environment: { script: { tag: name } } },
      "GET /workers/scripts": () =>
        [...this.workers].map(([id, { migration_tag }]) => ({ id, migration_tag })),
      "PUT /workers/scripts/*": (name) => this.#upload(name, body),
      "POST /workers/scripts/*/versions": (name) => this.#upload(name, body),
      "GET /workers/scripts/*/secrets": (name) =>
        worker(name) &&
        Object.keys(this.secretsOf(name)).map((name) => ({ name, type: "secret_text" })),
      "GET /workers/scripts/*/settings": (name) => ({ bindings: worker(name).bindings }),
      "PATCH /workers/scripts/*/script-settings": remember("settings"),
      "GET /workers/scripts/*/deployments": (name) =>
        worker(name) && { deployments: [{ versions: [{ version_id: "live", percentage: 100 }] }] },
      "GET /workers/scripts/*/versions/live": (name) => ({
        resources: { bindings: worker(name).bindings },
      }),
      "POST /workers/scripts/*/deployments": remember("deployment"),
      "POST /workers/scripts/*/assets-upload-session": () => ({ jwt: "assets", buckets: [] }),
      "GET /workers/workers/*": (name) => ({ id: name, subdomain: worker(name).subdomain ?? {} }),
      "GET /workers/scripts/*/subdomain": (name) => worker(name).subdomain ?? { enabled: false },
      "POST /workers/scripts/*/subdomain": remember("subdomain"),
      "PUT /workers/scripts/*/schedules": remember("schedules"),
      "POST /workers/scripts/*/domains/changeset": () => ({
        added: [],
        updated: [],
        conflicting: [],
      }),
      "PUT /workers/scripts/*/domains/records": async (name) => {
        for (const { hostname } of (await body.json()).origins) this.domains.set(hostname, name);
      },
    };
  }

  async #serveEdge(path, request, bytes, response) {
    const [, host, rest] = /^\/edge\/([^/]+)(.*)/.exec(path);
    const label = host.replace(".example.workers.dev", "");
    const name = this.workers.get(label)?.subdomain?.enabled ? label : this.domains.get(host);
    if (!name) throw new ApiError(404, 0, "There is nothing here yet");
    const answer = await this.fetchWorker(name, rest, {
      method: request.method,
      headers: { authorization: request.headers.authorization ?? "" },
      body: bytes.byteLength > 0 ? bytes : undefined,
    });
    response.writeHead(answer.status).end(await answer.text());
  }

  async #answer(request, response) {
    const { pathname, searchParams } = new URL(request.url, this.url);
    const call = `${request.method} ${pathname.replace(`/accounts/${ACCOUNT_ID}`, "")}`;
    this.calls.push(call);
    try {
      const body = new Response(await buffer(request), { headers: request.headers });
      if (this.refuses(call)) throw new ApiError(403, 10999, "The stand-in refuses this call.");
      if (pathname.startsWith("/edge/"))
        return await this.#serveEdge(request.url, request, await body.arrayBuffer(), response);
      for (const [pattern, handle] of Object.entries(this.#routes(body, searchParams))) {
        const match = new RegExp(`^${pattern.replaceAll("*", "([^/]+)")}$`).exec(call);
        if (!match) continue;
        const result = (await handle(...match.slice(1))) ?? null;
        return response.end(JSON.stringify({ success: true, errors: [], messages: [], result }));
      }
      this.unknownCalls.push(call);
      throw new ApiError(404, 7003, `No route for ${call}`);
    } catch ({ status = 400, code = 7500, message }) {
      response
        .writeHead(status)
        .end(JSON.stringify({ success: false, errors: [{ code, message }], result: null }));
    }
  }
}
