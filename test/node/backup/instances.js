import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { buffer } from "node:stream/consumers";

const BIN = resolve(import.meta.dirname, "../../../bin/fasthook.js");

/** A folder to run the CLI in, with its own configuration, and whatever was started there. */
export class Machine {
  folder = mkdtempSync(join(tmpdir(), "fasthook-backup-test-"));
  #options = { cwd: this.folder, env: { HOME: this.folder, WRANGLER_SEND_METRICS: "false" } };
  #stops = [];

  path = (...names) => join(this.folder, ...names);

  run(line) {
    return new Promise((done) => {
      execFile(
        process.execPath,
        [BIN, ...line.split(" ")],
        this.#options,
        (error, stdout, stderr) => done({ status: error?.code ?? 0, stdout, stderr }),
      );
    });
  }

  async serve(data, variables = {}) {
    const options = {
      cwd: this.folder,
      env: { ...this.#options.env, ...variables },
      stdio: ["ignore", "pipe", "inherit"],
    };
    const child = spawn(process.execPath, [BIN, "serve", "--port", "0", "--data", data], options);
    const exited = once(child, "exit");
    const stop = () => child.kill() && exited;
    this.#stops.push(stop);
    const url = await new Promise((resolve, reject) => {
      child.stdout.on("data", (text) => {
        const [, url] = /listening on (\S+)/.exec(text) ?? [];
        if (url) resolve(url);
      });
      exited.then(() => reject(new Error("serve ended")));
    });
    const key = readFileSync(this.path(data, "admin-key"), "utf8").trim();
    const request = (method, path, body, apiKey = key) =>
      fetch(`${url}/v1${path}`, {
        method,
        headers: { authorization: `Bearer ${apiKey}`, "content-type": "application/json" },
        body: JSON.stringify(body),
      });
    const call = async (method, path, body) => {
      const response = await request(method, path, body);
      if (!response.ok)
        throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
      return response.json();
    };
    return { url, key, stop, request, call, get: (path) => call("GET", path) };
  }

  /**
   * A server on loopback. `answer` gets the request with its `body`, and returns the status and
   * body.
   */
  async listen(answer) {
    const server = createServer(async (request, response) => {
      const [status, body] = await answer(Object.assign(request, { body: await buffer(request) }));
      response.writeHead(status).end(body);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    this.#stops.push(() => server.close().closeAllConnections());
    return `http://127.0.0.1:${server.address().port}`;
  }

  /** Stands in front of an instance. `intercept` sees each call first, and may answer it. */
  proxy(instance, intercept) {
    return this.listen(async (request) => {
      const own = await intercept(request);
      if (own) return own;
      const { method, url, headers, body } = request;
      const response = await fetch(instance.url + url, {
        method,
        headers,
        body: body.length ? body : undefined,
      });
      return [response.status, Buffer.from(await response.arrayBuffer())];
    });
  }

  async cleanUp() {
    await Promise.all(this.#stops.map((stop) => stop()));
    rmSync(this.folder, { recursive: true, force: true });
  }
}
