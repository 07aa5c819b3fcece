import type { Env } from "../env";
import type { Job } from "../model/job";
import type { Message } from "../model/message";
import type { ScriptResult } from "../rules/sandbox";
import type { ExecutionRow } from "../store/executions";
import type { Parcel } from "../store/parcels";
import { bodyKey, type Marks, type Payload, storePayload } from "../store/payloads";
import { unsealOrNull } from "../store/sealing";
import type { ScriptRow } from "./settings";

export type Transformed = { executions: ExecutionRow[]; spentSteps: number } & (
  | { ok: true; message: Message; payload: Payload }
  | { ok: false; error: string }
);

interface Input {
  job: Job;
  parcel: Parcel;
  message: Message;
  marks: Marks;
}

const NO_OUTPUT = { head: null, body: null, size: 0, object_key: null };
const MISSING: ScriptResult = {
  ok: false,
  error: "The transformation has been deleted",
  logs: [],
  steps: 0,
};

/** Kept, because even a repeated `import()` is slow in workerd. */
let sandbox: typeof import("../rules/sandbox") | undefined;

/** Runs a connection's transformations on events. */
export class Transformer {
  readonly #opened = new Map<string, Record<string, string>>();

  constructor(
    private readonly env: Env,
    private readonly scripts: Map<string, ScriptRow>,
  ) {}

  async run(ids: string[], input: Input): Promise<Transformed> {
    const { job, parcel } = input;
    const executions: ExecutionRow[] = [];
    const marks = { ...input.marks };
    let { message } = input;
    let payload: Payload = parcel;
    let spentSteps = 0;
    for (const [step, id] of ids.entries()) {
      const result = await this.#runOne(id, message);
      spentSteps += result.steps;
      const execution = {
        connection_id: job.connectionId,
        seq: job.seq,
        step,
        transformation_id: id,
        request_seq: job.requestSeq,
        logs: JSON.stringify(result.logs),
      };
      if (!result.ok) {
        executions.push({ ...execution, error: result.error, ...NO_OUTPUT });
        return { ok: false, error: result.error, executions, spentSteps };
      }
      message = result.message;
      if (result.bodyChanged) marks.rewritten = true;
      const { body, ...head } = message;
      // Named after the request, so that it is deleted with it.
      const key = bodyKey(`${parcel.request_id}/${job.connectionId}/${job.seq}/${step}`);
      payload =
        payload.object_key !== null && !result.bodyChanged
          ? { ...payload, head: JSON.stringify({ ...head, ...marks }) }
          : await storePayload(this.env, key, { ...head, ...marks }, body);
      executions.push({ ...execution, error: null, ...payload });
    }
    return { ok: true, message, payload, executions, spentSteps };
  }

  async #runOne(id: string, message: Message): Promise<ScriptResult> {
    const script = this.scripts.get(id);
    if (!script) return MISSING;
    const env =
      this.#opened.get(id) ?? unsealOrNull<Record<string, string>>(this.env, script.env) ?? {};
    this.#opened.set(id, env);
    sandbox ??= await import("../rules/sandbox");
    return sandbox.runScript({ code: script.code, env }, message);
  }
}
