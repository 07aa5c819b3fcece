import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";

/** Not wrangler's `bin`, which exits with 0 when the real process is killed. */
const PROGRAM = createRequire(import.meta.url).resolve("wrangler");

const ENVIRONMENT = {
  WRANGLER_SEND_METRICS: "false",
  WRANGLER_SEND_ERROR_REPORTS: "false",
  // With the banner goes its check for updates.
  WRANGLER_HIDE_BANNER: "true",
  WRANGLER_LOG: "log",
  // Each of these would deploy a Worker under a name that is not the tenant's.
  CLOUDFLARE_ENV: undefined,
  WRANGLER_CI_OVERRIDE_NAME: undefined,
};

/** A line of wrangler's machine-readable output. */
interface Entry {
  type: string;
  code?: number;
  message?: string;
  targets?: string[];
}

class WranglerError extends Error {
  constructor(
    message: string,
    /** With Cloudflare's error code, if that is the cause. */
    readonly failure?: Entry,
  ) {
    super(message);
  }
}

/** Runs wrangler in a private folder that holds one tenant's configuration. */
export class Wrangler {
  constructor(private readonly folder: string) {}

  configure(config: object): Promise<string> {
    return this.write("wrangler.json", config);
  }

  async write(name: string, value: object): Promise<string> {
    const path = join(this.folder, name);
    await writeFile(path, JSON.stringify(value), { mode: 0o600 });
    return path;
  }

  async json<Value>(...args: string[]): Promise<Value> {
    return JSON.parse((await this.run(args)).stdout);
  }

  /** When `attended`, wrangler has the terminal and can ask questions. */
  async run(args: string[], attended = false): Promise<{ stdout: string; entries: Entry[] }> {
    const output = join(this.folder, "output.ndjson");
    await writeFile(output, "");
    const child = spawn(
      process.execPath,
      ["--no-warnings", PROGRAM, ...args, "--config", "wrangler.json"],
      {
        cwd: this.folder,
        env: { ...process.env, ...ENVIRONMENT, WRANGLER_OUTPUT_FILE_PATH: output },
        stdio: attended ? "inherit" : ["ignore", "pipe", "pipe"],
      },
    );
    const printed = { stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"] as const) {
      child[stream]?.setEncoding("utf8").on("data", (text: string) => {
        printed[stream] += text;
      });
    }
    const [status, signal] = await once(child, "close");
    const lines = (await readFile(output, "utf8")).split("\n").filter(Boolean);
    const entries = lines.map((line): Entry => JSON.parse(line));
    if (status === 0) return { stdout: printed.stdout, entries };
    const failure = entries.find((entry) => entry.type === "command-failed");
    const reason =
      stripVTControlCharacters(printed.stderr).trim() ||
      failure?.message ||
      `it ended with ${signal ?? `status ${status}`}`;
    throw new WranglerError(`wrangler ${args.slice(0, 3).join(" ")} failed: ${reason}`, failure);
  }
}

/** Null if Cloudflare says that the thing does not exist. A look-up that merely failed throws. */
export async function orMissing<Value>(
  lookUp: Promise<Value>,
  isMissing: (failure: Entry) => boolean | undefined,
): Promise<Value | null> {
  try {
    return await lookUp;
  } catch (error) {
    if (error instanceof WranglerError && error.failure && isMissing(error.failure)) return null;
    throw error;
  }
}
