import type { Env } from "../env";
import { D1_CALLS_PER_INVOCATION, SUBREQUESTS_PER_INVOCATION } from "../runtime/platform-limits";
import type { SubrequestBudget } from "../runtime/subrequest-budget";

/** `binding`, with `count` called before each of its methods. */
function counting<Binding extends object>(
  binding: Binding,
  count: (method: PropertyKey, args: unknown[]) => void,
): Binding {
  return new Proxy(binding, {
    get(target, method) {
      const member = Reflect.get(target, method);
      if (typeof member !== "function") return member;
      return (...args: unknown[]) => {
        count(method, args);
        return Reflect.apply(member, target, args);
      };
    },
  });
}

/** The bindings, with their calls charged to `budget`. Each stub of an object serves one call. */
export function metered(env: Env, budget: SubrequestBudget): Env {
  const bindings = Object.entries(env).map(([name, value]) => [
    name,
    value instanceof Object ? counting(value, () => budget.countSubrequests(1)) : value,
  ]);
  // A statement is charged when it is prepared, and a batch of them is one call.
  const DB = counting(env.DB, (method, [statements]) => {
    const calls = method === "batch" ? 1 - (statements as unknown[]).length : 1;
    budget.countSubrequests((calls * SUBREQUESTS_PER_INVOCATION) / D1_CALLS_PER_INVOCATION);
  });
  return { ...Object.fromEntries(bindings), DB };
}
