// The effects that `decide` has in a connection object: opening bodies, and running scripts.
import type { Env } from "../env";
import type { Body, Message } from "../model/message";
import type { EventPayload } from "../model/rpc/job";
import { inflatedSize } from "../rules/body";
import type { Script, ScriptConnection, ScriptResult } from "../rules/sandbox";
import { isolateMemory } from "../runtime/memory-budget";
import type { SubrequestBudget } from "../runtime/subrequest-budget";
import {
  bodyKey,
  COPIES,
  headOf,
  INLINE_BYTES,
  type Marks,
  marksOf,
  type Payload,
  ROOM_PATIENCE_MS,
  type StoredHead,
  storePayload,
  withMessage,
} from "../store/payloads";
import { unsealOrNull } from "../store/sealing";
import { readConnectionNames } from "../store/settings/connection-names";
import { readScripts, type ScriptRow } from "../store/settings/routing";
import { type Effects, orUnavailable } from "./decide";
import type { Claim, DedupKeys } from "./dedup-keys";

const SLICE_MS = 50;
const MISSING: ScriptResult = {
  ok: false,
  error: "The transformation has been deleted",
  logs: [],
  steps: 0,
};

/** Kept, because even a repeated `import()` is slow in workerd. */
let sandbox: typeof import("../rules/sandbox") | undefined;

export class RoutingEffects implements Effects {
  /** Time spent on scripts and large bodies, without the waits for R2 or for memory. */
  busyMs = 0;
  #connection: ScriptConnection | null = null;
  /** Null for one that is deleted. */
  readonly #scripts = new Map<string, (ScriptRow & { opened?: Script }) | null>();

  constructor(
    private readonly env: Env,
    private readonly connectionId: string,
    private readonly keys: DedupKeys,
    private readonly budget: SubrequestBudget,
  ) {}

  async loadScripts(ids: string[]): Promise<void> {
    sandbox ??= await import("../rules/sandbox");
    if (ids.every((id) => this.#scripts.has(id))) return;
    const { DB } = this.env;
    const [rows, connection] = await Promise.all([
      this.budget.call(readScripts(DB, ids)),
      this.budget.call(readConnectionNames(DB, this.connectionId)),
    ]);
    this.#connection = connection;
    for (const id of ids) this.#scripts.set(id, rows.find((row) => row.id === id) ?? null);
  }

  forgetScripts(): void {
    this.#scripts.clear();
  }

  isOverdue(): boolean {
    return this.busyMs > SLICE_MS;
  }

  findClaims(wanted: Claim[], window: number): (number | undefined)[] {
    return this.keys.find(wanted, window);
  }

  open<Result>(
    payload: EventPayload,
    withBody: boolean,
    use: (message: Message, marks: Marks) => Promise<Result>,
  ): Promise<Result> {
    const timed = async (message: Message, head: StoredHead): Promise<Result> => {
      const startedAt = Date.now();
      const result = await use(message, marksOf(head));
      this.busyMs += Date.now() - startedAt;
      return result;
    };
    if (!withBody) {
      const head = headOf(payload);
      const { method, path, query, headers } = head;
      return timed({ method, path, query, headers, body: "" }, head);
    }
    if (payload.body === null) {
      this.budget.countSubrequests(1);
      return orUnavailable(withMessage(this.env, payload, timed));
    }
    return withMessage(this.env, payload, (message, head) => {
      const size = inflatedSize(message);
      if (size <= INLINE_BYTES) return timed(message, head);
      return orUnavailable(
        isolateMemory.use(COPIES * size, ROOM_PATIENCE_MS, () => timed(message, head)),
      );
    });
  }

  async runScript(id: string, message: Message): Promise<ScriptResult> {
    const script = this.#scripts.get(id);
    if (!script || !sandbox) return MISSING;
    script.opened ??= { code: script.code, env: unsealOrNull(this.env, script.env) ?? {} };
    return orUnavailable(sandbox.runScript(script.opened, message, this.#connection));
  }

  async storeOutput(name: string, head: StoredHead, body: Body): Promise<Payload> {
    const startedAt = Date.now();
    const payload = await orUnavailable(storePayload(this.env, bodyKey(name), head, body));
    this.budget.countSubrequests(1);
    this.busyMs -= Date.now() - startedAt;
    return payload;
  }
}
