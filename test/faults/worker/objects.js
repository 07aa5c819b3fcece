import { wholeTableScans } from "../support/query-plan.js";
import { wrapBindings } from "./bindings.js";
import { strikes } from "./faults.js";
import { Invocation, running } from "./guard.js";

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

/** A Durable Object class under the guard and the faults. */
export const underTest = (name, Base) =>
  class extends Base {
    #invocation;

    constructor(ctx, env) {
      const invocation = new Invocation(name, {
        crash: () => ctx.abort("Injected: the object was reset"),
      });
      guardStorage(invocation, ctx.storage.sql);
      super(ctx, wrapBindings(invocation, env));
      this.#invocation = invocation;
    }

    /** Every call comes through here, to carry its depth. */
    relay(depth, method, args) {
      this.#invocation.renew(depth);
      return running.run(this.#invocation, () => this[method](...args));
    }

    async alarm() {
      if (strikes("dropAlarm")) return;
      this.#invocation.renew(1);
      await running.run(this.#invocation, () => super.alarm());
    }

    reset() {
      this.#invocation.crash();
    }

    storedBytes() {
      return this.ctx.storage.sql.databaseSize;
    }
  };
