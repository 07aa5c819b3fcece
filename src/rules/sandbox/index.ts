import type { Message } from "../../model/message";
import { parseBody } from "../body";
import { Engine } from "./engine";
import { pack, type Transformed, unpack } from "./exchange";
import { type RunReport, Sandbox } from "./sandbox";

export type { LogLine } from "./sandbox";

export interface Script {
  code: string;
  env: Record<string, string>;
}

interface Named {
  id: string;
  name: string;
}

/** What a script gets as `context.connection`. */
export interface ScriptConnection extends Named {
  source: Named;
  destination: Named;
}

export type ScriptResult = (({ ok: true } & Transformed) | { ok: false; error: string }) &
  RunReport;

let shared: Sandbox | undefined;
let starting = false;

/** Rejects only if the sandbox cannot start, which is no fault of the script. */
export function runScript(
  script: Script,
  message: Message,
  connection: ScriptConnection | null = null,
): Promise<ScriptResult> {
  return withSandbox((sandbox) => {
    const parsed = parseBody(message);
    if (parsed.problem) return { ok: false, error: parsed.problem, logs: [], steps: 0 };
    const input = pack(message, parsed, { env: script.env, connection });
    const { logs, steps, ...outcome } = sandbox.run(script.code, input);
    if ("error" in outcome) return { ok: false, error: outcome.error, logs, steps };
    try {
      return { ok: true, ...unpack(outcome.output, input, message, parsed), logs, steps };
    } catch (error) {
      return { ok: false, error: (error as Error).message, logs, steps };
    }
  });
}

/** The code's syntax error, or null. Nothing of it runs. */
export function checkScript(code: string): Promise<string | null> {
  return withSandbox((sandbox) => sandbox.check(code));
}

async function withSandbox<T>(use: (sandbox: Sandbox) => T): Promise<T> {
  // Requests may not share a promise. Starting takes a few microtasks and no I/O, so others yield
  // until it is done.
  while (starting) await undefined;
  if (!shared) {
    starting = true;
    try {
      shared = new Sandbox(await Engine.start());
    } finally {
      starting = false;
    }
  }
  try {
    return use(shared);
  } finally {
    if (shared.oversized) shared = undefined;
  }
}
