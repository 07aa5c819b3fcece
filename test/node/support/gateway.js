// A real `fasthook serve`, and the real command, in a scratch folder. Run `npm run build` first.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, expect, vi } from "vitest";
import { startReceiver } from "./receiver.js";

const BIN = fileURLToPath(new URL("../../../bin/fasthook.js", import.meta.url));
const INHERITED = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(FASTHOOK_|npm_)/.test(name)),
);

const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;
const onTerminal = (line) =>
  process.platform === "linux"
    ? ["script", "-qec", `exec ${line.map(quoted).join(" ")}`, "/dev/null"]
    : ["script", "-q", "/dev/null", ...line];

/** Waits for `check` to return something truthy, and returns that. */
export const until = (check, timeout = 20_000) => vi.waitUntil(check, { timeout, interval: 50 });

export class Gateway {
  folder = mkdtempSync(join(tmpdir(), "fasthook-"));
  data = join(this.folder, ".fasthook");
  #cleanups = [];
  #routes = 0;

  /**
   * Starts the command. Its `out` and `err` grow as it prints, and `done` resolves to its exit
   * status. With `terminal` it runs on a pseudo-terminal, and `child.stdin` is the keyboard.
   */
  spawn(args, { env, input, cwd = this.folder, nodeArgs = [], terminal } = {}) {
    const line = [process.execPath, ...nodeArgs, BIN, ...args];
    const [program, ...rest] = terminal ? onTerminal(line) : line;
    const child = spawn(program, rest, {
      cwd,
      env: { ...INHERITED, XDG_CONFIG_HOME: join(this.folder, "config"), ...env },
    });
    const run = { child, out: "", err: "", done: once(child, "close").then(([code]) => code) };
    child.stdout.setEncoding("utf8").on("data", (text) => (run.out += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (run.err += text));
    child.stdin.on("error", () => {});
    if (!terminal) child.stdin.end(input);
    this.#cleanups.push(() => child.kill() && run.done);
    return run;
  }

  /** Runs the command to its end. `line` is a list of arguments, or text to split at spaces. */
  async run(line, options) {
    const run = this.spawn(Array.isArray(line) ? line : line.split(" "), options);
    return { code: await run.done, out: run.out, err: run.err };
  }

  /** Runs a command that must succeed, and parses what it prints. */
  async json(line, options) {
    const { code, out, err } = await this.run(line, options);
    expect(code, `fasthook ${line}: ${err}`).toBe(0);
    return JSON.parse(out);
  }

  /** Takes a free port the first time, and the same one after that. */
  async start({ args = [], env } = {}) {
    const serve = this.spawn(["serve", "--port", this.port ?? "0", ...args], { env });
    this.serve = serve;
    await until(() => serve.out.includes("Ctrl-C") || serve.child.exitCode !== null, 50_000);
    this.url = /listening on (\S+)/.exec(serve.out)?.[1];
    if (!this.url) throw new Error(`serve did not start: ${serve.err}`);
    this.port = new URL(this.url).port;
    this.key = env?.FASTHOOK_API_KEY ?? /#key=(\S+)/.exec(serve.out)[1];
    return this;
  }

  stop(signal = "SIGTERM") {
    this.serve.child.kill(signal);
    return this.serve.done;
  }

  async dispose() {
    for (const cleanup of this.#cleanups.splice(0).reverse()) await cleanup();
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** Writes a file in the scratch folder: text and bytes as they are, anything else as JSON. */
  write(name, content) {
    const path = join(this.folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(
      path,
      typeof content === "string" || content instanceof Uint8Array
        ? content
        : JSON.stringify(content),
    );
    return name;
  }

  read(name) {
    return readFileSync(join(this.folder, name), "utf8");
  }

  /** An API call that must succeed. */
  async api(method, path, body) {
    const headers = { authorization: `Bearer ${this.key}` };
    const response = await fetch(`${this.url}/v1${path}`, {
      method,
      headers,
      body: body && JSON.stringify(body),
    });
    const text = await response.text();
    expect(response.ok, `${method} ${path}: ${text}`).toBe(true);
    return JSON.parse(text);
  }

  async receiver(status) {
    const receiver = await startReceiver(status);
    this.#cleanups.push(() => receiver.close());
    return receiver;
  }

  /** A new source, connection and destination, with a receiver that answers `status`. */
  async route({ status, rules, source: sourceFields, destination: destinationFields } = {}) {
    const n = ++this.#routes;
    const receiver = await this.receiver(status);
    const source = await this.api("POST", "/sources", { name: `shop${n}`, ...sourceFields });
    const target = { name: `app${n}`, config: { url: receiver.url }, ...destinationFields };
    const destination = await this.api("POST", "/destinations", target);
    const connection = await this.api("POST", "/connections", {
      source_id: source.id,
      destination_id: destination.id,
      rules,
    });

    const post = async (body, { suffix = "", headers } = {}) => {
      const sent =
        typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify(body);
      const response = await fetch(source.url + suffix, { method: "POST", headers, body: sent });
      expect(response.status).toBe(200);
      return (await response.json()).request_id;
    };
    /**
     * Waits until exactly `count` of its events have that status, and returns them, newest first.
     */
    const events = (status, count) =>
      until(async () => {
        const { models } = await this.api(
          "GET",
          `/events?connection_id=${connection.id}&status=${status}`,
        );
        return models.length === count && models;
      });
    return { source, destination, connection, receiver, post, events };
  }
}

/** One running gateway for the calling test file. */
export function useGateway(options) {
  const gateway = new Gateway();
  beforeAll(() => gateway.start(options));
  afterAll(() => gateway.dispose());
  return gateway;
}
