import { quoteLongIntegers } from "../../model/syntax/json";
import type { Engine, HostFunction, Value } from "./engine";
import type { Snapshot } from "./heap";
import { callHost } from "./host-calls";
import { type LOG_TYPES, MAX_LINE_LENGTH, MAX_LOG_LINES, PRELUDE, SCRIPT_NAME } from "./prelude";
import { WEB_PRELUDE } from "./web-prelude";

const MAX_CACHED_BYTES = 8 * 2 ** 20;
const MAX_LOG_LENGTH = 16_000;
/** What a call to the host costs, so that a loop of them ends although the clock is frozen. */
const STEPS_PER_HOST_CALL = 100;
const HOST_BYTES_PER_STEP = 16;

export interface LogLine {
  type: (typeof LOG_TYPES)[number];
  message: string;
}

const LOG_FULL: LogLine = { type: "info", message: "Further output was dropped" };

/** What crosses into or out of the sandbox: JSON text, except for a binary body. */
export interface Packed {
  head: string;
  body: string | Uint8Array;
}

/** What any run leaves, however it ends. */
export interface RunReport {
  logs: LogLine[];
  steps: number;
}

export type Outcome = { output: Packed } | { error: string };

/** The engine with a script compiled, and none of it run. */
interface Program {
  snapshot: Snapshot;
  script: Value;
}

/**
 * Every run starts by copying a snapshot over the engine's memory. That leaves nothing of the run
 * before, however it ended, and costs far less than a new context. Runs are synchronous, so callers
 * can share one sandbox.
 */
export class Sandbox {
  readonly #engine: Engine;
  readonly #mark = crypto.randomUUID();
  readonly #handleEvent: Value;
  readonly #blank: Snapshot;
  /** By code, least recently used first. */
  readonly #programs = new Map<string, Program>();
  #body: Value | undefined;
  #logs: LogLine[] = [];
  #outcome: Outcome | undefined;

  constructor(engine: Engine) {
    this.#engine = engine;
    const random: HostFunction = () => engine.newNumber(Math.random());
    const log: HostFunction = (argument) => {
      this.#log(engine.readString(argument(0)) as LogLine["type"], this.#readLine(argument(1)));
    };
    const fail: HostFunction = (argument) => {
      this.#outcome = { error: this.#readLine(argument(0)) };
    };
    const finishWith =
      (readBody: (value: Value) => Packed["body"]): HostFunction =>
      (argument) => {
        this.#outcome = {
          output: { head: engine.readString(argument(0)), body: readBody(argument(1)) },
        };
      };
    const finishers = [
      finishWith((body) => engine.readString(body)),
      finishWith((body) => engine.readBuffer(body)),
    ];
    const host = [random, () => this.#body, log, fail, ...finishers].map((body) =>
      engine.newFunction(body),
    );
    this.#handleEvent = engine.call(
      engine.evaluate(PRELUDE, "sandbox"),
      engine.newString(this.#mark),
      ...host,
    );
    engine.call(
      engine.evaluate(WEB_PRELUDE, "sandbox"),
      engine.newFunction((argument) => this.#callHost(argument)),
    );
    this.#blank = engine.heap.snapshot();
  }

  get oversized(): boolean {
    return this.#engine.heap.oversized;
  }

  /** Why the code does not compile, or null. */
  check(code: string): string | null {
    try {
      this.#programOf(code);
      return null;
    } catch (error) {
      return this.#causeOf((error as Error).message);
    }
  }

  run(code: string, input: Packed): Outcome & RunReport {
    const logs: LogLine[] = [];
    this.#logs = logs;
    try {
      this.#execute(this.#programOf(code), input);
    } catch (error) {
      this.#outcome = { error: (error as Error).message };
    }
    const outcome = this.#outcome ?? { error: "The handler's promise never settled" };
    this.#outcome = undefined;
    const { steps } = this.#engine;
    return "error" in outcome
      ? { error: this.#causeOf(outcome.error), logs, steps }
      : { ...outcome, logs, steps };
  }

  #execute({ snapshot, script }: Program, { head, body }: Packed): void {
    const engine = this.#engine;
    engine.reset(snapshot, body.length);
    const marked = typeof body === "string" ? quoteLongIntegers(body, this.#mark) : body;
    this.#body = typeof marked === "string" ? engine.newString(marked) : engine.newBuffer(marked);
    engine.call(
      this.#handleEvent,
      script,
      engine.newString(head),
      engine.newNumber(Number(marked !== body)),
    );
    if (!this.#outcome) engine.settle();
  }

  /** Takes a name, a JSON array of arguments, and a buffer for each null in that array. */
  #callHost(argument: (index: number) => Value): Value {
    const engine = this.#engine;
    const json = engine.readString(argument(1));
    const buffers: Uint8Array[] = [];
    const nextBuffer = (): unknown => {
      buffers.push(engine.readBuffer(argument(2 + buffers.length)));
      return buffers.at(-1);
    };
    const args = (JSON.parse(json) as unknown[]).slice(0, 4).map((arg) => arg ?? nextBuffer());
    const bytes = buffers.reduce((sum, buffer) => sum + buffer.length, json.length);
    engine.spend(STEPS_PER_HOST_CALL + Math.floor(bytes / HOST_BYTES_PER_STEP));
    const answer = callHost(engine.readString(argument(0)), args);
    return typeof answer === "string" ? engine.newString(answer) : engine.newBuffer(answer);
  }

  #programOf(code: string): Program {
    const program = this.#programs.get(code) ?? this.#compile(code);
    this.#programs.delete(code);
    this.#programs.set(code, program);
    return program;
  }

  #compile(code: string): Program {
    const engine = this.#engine;
    // On its own first, so that a stray brace cannot close the function around it.
    engine.reset(this.#blank, 0);
    engine.evaluate(code, SCRIPT_NAME, true);
    engine.reset(this.#blank, 0);
    // As a function, its top level runs for each event: a date or a random number taken there is
    // fresh.
    const script = engine.evaluate(`(function () {${code}\n})`, SCRIPT_NAME);
    const program = { script, snapshot: engine.heap.snapshot() };
    this.#makeRoom(sizeOf(program));
    return program;
  }

  #makeRoom(bytes: number): void {
    let total = [...this.#programs.values()].reduce((sum, program) => sum + sizeOf(program), bytes);
    for (const [code, program] of this.#programs) {
      if (total <= MAX_CACHED_BYTES) return;
      total -= sizeOf(program);
      this.#programs.delete(code);
    }
  }

  /** Without memory, the engine cannot even build its own error. */
  #causeOf(error: string): string {
    return this.#engine.heap.exhausted ? "The transformation ran out of memory" : error;
  }

  #readLine(json: Value): string {
    return String(JSON.parse(this.#engine.readString(json)))
      .slice(0, MAX_LINE_LENGTH)
      .toWellFormed();
  }

  #log(type: LogLine["type"], message: string): void {
    if (this.#logs.at(-1) === LOG_FULL) return;
    const length = this.#logs.reduce((sum, line) => sum + line.message.length, message.length);
    this.#logs.push(
      this.#logs.length < MAX_LOG_LINES && length <= MAX_LOG_LENGTH ? { type, message } : LOG_FULL,
    );
  }
}

function sizeOf({ snapshot }: Program): number {
  return snapshot.statics.length + snapshot.heap.length;
}
