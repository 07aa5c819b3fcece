import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { watchMemory } from "../../support/deployment/memory.js";
import { config, deployedWorkers, MIGRATIONS } from "../../support/deployment/workers.js";
import { wholeTableScans } from "../worker/query-plan.js";
import { ADMIN_KEY, Client, ENCRYPTION_KEY } from "./client.js";
import { exchange, listen, range } from "./loopback.js";
import { startReceiver } from "./receiver.js";

const KEYS = { FASTHOOK_API_KEY: ADMIN_KEY, FASTHOOK_ENCRYPTION_KEY: ENCRYPTION_KEY };
/** Cloudflare's 128 MiB, less 16 for the sandbox's WebAssembly memory, which is not measured. */
const ISOLATE_BYTES = 112 * 2 ** 20;
const OWN_QUEUES = config.queues.producers.map(({ binding }) => binding);
const BALLAST = `CREATE TABLE ballast AS
  WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 31)
  SELECT zeroblob(1e6) FROM n`;
/** By statement. A plan depends on the schema alone, so instances share what they have learnt. */
const scansByText = new Map();

/** The built Worker, wrapped, in a workerd of its own. This process is its Queue and its cron. */
export class Instance extends Client {
  /** After how long each copy of a Queue message arrives. None loses it. */
  carry = () => [0];
  /** If set, a tick is one of cron, which leaves upkeep to its object and its own times. */
  cron = null;
  seen = { violations: [], errors: [], tally: {}, peakBytes: 0, objects: new Map() };
  /** Gets each message for a Queue of `extra`, and the binding. */
  onMessage = () => {};
  #folder = mkdtempSync(join(tmpdir(), "fasthook-faults-"));
  #servers = [];
  #workers;
  #miniflare;
  #urls = [];
  #triggers = 0;
  #stopped = false;

  /**
   * With `isHalfFull`, D1 is small and stays past half of its limit, so that upkeep archives every
   * record within seconds. The other options are those of `deployedWorkers`.
   */
  static async start({ isolates = 1, variables, tickMs = 1000, isHalfFull, ...options } = {}) {
    const limit = isHalfFull && { D1_SIZE_LIMIT_BYTES: "60000000" };
    const instance = new Instance();
    try {
      const queue = await listen((request, response) => instance.#enqueue(request, response));
      instance.#servers.push(queue);
      instance.#workers = deployedWorkers({
        wrapper: "test/faults/worker/harness.js",
        folders: ["test/faults/worker"],
        isolates,
        objectHosts: range(isolates),
        variables: { ...KEYS, ...limit, ...variables, QUEUE_URL: queue.url },
        ...options,
      });
      await instance.#boot();
      await instance.batch(MIGRATIONS.map((text) => [text]));
      if (isHalfFull) await instance.sql(BALLAST);
    } catch (error) {
      await instance.stop();
      throw error;
    }
    if (tickMs) void instance.#tickEvery(tickMs);
    return instance;
  }

  /** Kills workerd and starts another on the same storage. Faults are off afterwards. */
  async restart(variables) {
    await this.collect();
    for (const { bindings } of this.#workers) Object.assign(bindings, variables);
    this.#urls = [];
    await this.#miniflare.dispose();
    await this.#boot();
  }

  async stop() {
    this.#stopped = true;
    this.#urls = [];
    await this.#miniflare?.dispose();
    for (const server of this.#servers) server.close();
    rmSync(this.#folder, { recursive: true, force: true });
  }

  async control(name, argument = null, isolate = 0) {
    const url = `${this.#urls[isolate]}/__test/${name}`;
    const { status, text } = await exchange("POST", url, JSON.stringify(argument));
    if (status !== 200) throw new Error(`${name}: ${text}`);
    return JSON.parse(text);
  }

  /** Replaces the plan of worker/faults.js in every isolate. */
  async faults(plan) {
    for (const isolate of this.#urls.keys()) {
      await this.control("faults", { ...plan, seed: (plan.seed ?? 0) * 8 + isolate }, isolate);
    }
  }

  /** Reaches D1 past the faults and the guard. */
  batch(statements) {
    return this.control("sql", statements);
  }

  async sql(...statement) {
    return (await this.batch([statement]))[0].results;
  }

  /** Sends a webhook. `id` is its request's, if it was accepted. */
  async post(source, body, { isolate = 0, headers } = {}) {
    const answer = await exchange(
      "POST",
      this.#urls[isolate] + new URL(source.url).pathname,
      body,
      headers,
    );
    return { ...answer, id: answer.status === 200 ? JSON.parse(answer.text).request_id : null };
  }

  /** The contents of every object in a bucket of `extra`. */
  async readBucket(name) {
    const contents = await this.control("contents", name);
    return contents.map((base64) => Buffer.from(base64, "base64"));
  }

  async receiver(behave) {
    const receiver = await startReceiver(behave);
    this.#servers.push(receiver);
    return receiver;
  }

  /** Adds what the isolates have seen to `seen`, and returns that. */
  async collect() {
    const { seen } = this;
    for (const isolate of this.#urls.keys()) {
      const { violations, statements, tally, errors, objects } = await this.control(
        "journal",
        null,
        isolate,
      );
      seen.violations.push(...violations);
      seen.errors.push(...errors);
      for (const [key, object] of objects) seen.objects.set(key, object);
      for (const [kind, n] of Object.entries(tally)) seen.tally[kind] = (seen.tally[kind] ?? 0) + n;
      for (const [text, parameters] of statements)
        seen.violations.push(...(await this.#scansOf(text, parameters)));
    }
    return seen;
  }

  async #scansOf(text, parameters) {
    if (!/\b(FROM|UPDATE)\b/i.test(text)) return [];
    if (!scansByText.has(text)) {
      const plan = await this.sql(`EXPLAIN QUERY PLAN ${text}`, ...Array(parameters).fill(null));
      scansByText.set(text, wholeTableScans(text, plan));
    }
    return scansByText.get(text).map((step) => `${step} in ${text.replace(/\s+/g, " ")}`);
  }

  async #boot() {
    this.#miniflare = new Miniflare(
      convertV4MiniflareOptions({
        cf: false,
        host: "127.0.0.1",
        port: 0,
        inspectorPort: 0,
        resourcePersistencePath: this.#folder,
        workers: this.#workers,
        // workerd reports every reset object and broken socket.
        handleStructuredLogs() {},
      }),
    );
    const urls = await Promise.all(
      this.#workers.map(({ name }) => this.#miniflare.unsafeGetDirectURL(name)),
    );
    this.#urls = urls.map(({ origin }) => origin);
    this.url = this.#urls[0];
    for (const [isolate, { name }] of this.#workers.entries()) {
      await watchMemory(this.#miniflare, name, {
        collectAbove: ISOLATE_BYTES,
        poke: () => this.control("ping", null, isolate),
        onSample: (bytes) => this.#noteMemory(bytes),
      });
    }
  }

  #noteMemory(bytes) {
    const { seen } = this;
    const message = `more than ${ISOLATE_BYTES} bytes in an isolate`;
    seen.peakBytes = Math.max(seen.peakBytes, bytes);
    if (bytes > ISOLATE_BYTES && !seen.violations.includes(message)) seen.violations.push(message);
  }

  /** Runs the `queue` or `scheduled` handler, in each isolate by turns. */
  async #trigger(handler, argument) {
    const urls = this.#urls;
    if (urls.length === 0) return;
    await this.control(handler, argument, this.#triggers++ % urls.length).catch((error) => {
      // A restart cuts off whatever is running.
      if (urls === this.#urls) this.seen.errors.push(error.message);
    });
  }

  async #enqueue(request, response) {
    const { binding, messages = [] } = await json(request).catch(() => ({}));
    response.end();
    for (const { body, delaySeconds = 0 } of messages) {
      if (!OWN_QUEUES.includes(binding)) this.onMessage(body, binding);
      for (const ms of OWN_QUEUES.includes(binding) ? this.carry() : [])
        setTimeout(() => this.#trigger("queue", body), ms + delaySeconds * 1000).unref();
    }
  }

  async #tickEvery(ms) {
    for (await sleep(ms); !this.#stopped; await sleep(ms)) await this.#trigger("tick", this.cron);
  }
}
