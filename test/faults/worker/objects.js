import { wrapBindings } from "./bindings.js";
import { strikes } from "./faults.js";
import { Invocation, running } from "./guard.js";
import { count } from "./journal.js";
import { wholeTableScans } from "./query-plan.js";

const explained = new Set();

function guardStorage(invocation, sql) {
  const exec = sql.exec.bind(sql);
  sql.exec = (text, ...values) => {
    invocation.checkStatement(text, values);
    if (!explained.has(text) && /^(SELECT|INSERT|UPDATE|DELETE)/.test(text)) {
      explained.add(text);
      const plan = exec(`EXPLAIN QUERY PLAN ${text}`, ...values).toArray();
      for (const step of wholeTableScans(text, plan)) invocation.violate(step, text);
    }
    return exec(text, ...values);
  };
}

/** Objects that work through many records on purpose. */
const MAY_SCAN = /upkeep|index|search/;

/** A Durable Object class under the guard and the faults. FooObject's invocations are named foo. */
export function wrapObject(className, Base) {
  const name = className.replace(/Object$/, "").toLowerCase();
  return class extends Base {
    #invocation;

    constructor(ctx, env) {
      const crash = () => {
        count(`reset.${name}`);
        ctx.abort("Injected: the object was reset");
      };
      const invocation = new Invocation(name, { mayScan: MAY_SCAN.test(name), crash });
      guardStorage(invocation, ctx.storage.sql);
      super(ctx, wrapBindings(invocation, env));
      this.#invocation = invocation;
    }

    /** Every call comes through here, to carry its depth. */
    async relay({ depth, method, args, grants }) {
      const invocation = this.#invocation;
      invocation.renew(depth);
      invocation.noteGrants(grants);
      const answer = await running.run(invocation, () => this[method](...args));
      return { answer, grants: invocation.grantsIn(answer) };
    }

    #handle(handler, args) {
      this.#invocation.renew(1);
      return running.run(this.#invocation, () => Base.prototype[handler].apply(this, args));
    }

    async alarm(...args) {
      if (!strikes("dropAlarm")) await this.#handle("alarm", args);
    }

    fetch(...args) {
      return this.#handle("fetch", args);
    }

    webSocketMessage(...args) {
      return this.#handle("webSocketMessage", args);
    }

    webSocketClose(...args) {
      return this.#handle("webSocketClose", args);
    }

    resetForTest() {
      this.#invocation.crash();
    }

    storedBytesForTest() {
      return this.ctx.storage.sql.databaseSize;
    }
  };
}
