import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { ADMIN_KEY, Client, ENCRYPTION_KEY } from "./client.js";
import { exchange, until } from "./loopback.js";

const ROOT = fileURLToPath(new URL("../../..", import.meta.url));

/** `fasthook serve` on `folder`/data, in a process group of its own. `checkout` must be built. */
export class Serve extends Client {
  log = "";
  #child;

  constructor(folder, checkout = ROOT) {
    super();
    this.data = join(folder, "data");
    this.bin = join(checkout, "bin/fasthook.js");
    this.env = {
      ...process.env,
      XDG_CONFIG_HOME: join(folder, "config"),
      FASTHOOK_API_KEY: ADMIN_KEY,
      FASTHOOK_ENCRYPTION_KEY: ENCRYPTION_KEY,
    };
  }

  async start(variables) {
    const args = [this.bin, "serve", "--port", "0", "--data", this.data];
    const child = spawn(process.execPath, args, {
      env: { ...this.env, ...variables },
      detached: true,
    });
    this.#child = child;
    this.log = "";
    for (const output of [child.stdout, child.stderr])
      output.on("data", (text) => (this.log += text));
    this.url = await until("serve listens", () => {
      if (child.exitCode !== null) throw new Error(`serve did not start: ${this.log}`);
      return /listening on (\S+)/.exec(this.log)?.[1];
    });
  }

  async kill() {
    const child = this.#child;
    if (!child || child.exitCode !== null || child.signalCode !== null) return;
    process.kill(-child.pid, "SIGKILL");
    await once(child, "close");
  }

  /** Runs a command of the CLI against it. */
  cli(...args) {
    const env = { ...this.env, FASTHOOK_URL: this.url };
    return promisify(execFile)(process.execPath, [this.bin, ...args], { env });
  }

  /** Sends a webhook. `id` is its request's, if it was accepted. */
  async post(source, body, { suffix = "", headers } = {}) {
    const url = this.url + new URL(source.url).pathname + suffix;
    const answer = await exchange("POST", url, body, headers);
    return { ...answer, id: answer.status === 200 ? JSON.parse(answer.text).request_id : null };
  }
}
