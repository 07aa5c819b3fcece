import { env } from "cloudflare:workers";
import { count } from "./journal.js";
import { Random } from "./random.js";

/**
 * What goes wrong in this isolate.
 * - `down`: services ("D1", "R2", "Queues", "objects") whose every call fails.
 * - `hung`: services that never answer.
 * - `fail`, `slow`, `stall`, `crash`: the chance of each, before and after a call takes effect.
 * - `dropAlarm`: the chance that an alarm does not ring.
 * - `only`: the start of the names of the invocations that those chances apply to.
 * - `fatal`: an invocation's name and a service; every such call crashes it.
 *
 * The variable DOWN_AT_START names a service that is down until the first plan is set, since
 * alarms ring before a test can set one.
 */
let plan = { down: [env.DOWN_AT_START] };
let random = new Random(0);

export function setFaults(next) {
  plan = next;
  random = new Random(next.seed ?? 0);
}

export function strikes(kind) {
  const struck = random.chance(plan[kind]);
  if (struck) count(`fault.${kind}`);
  return struck;
}

async function disturb(invocation, service, answered) {
  if (!invocation.name.startsWith(plan.only ?? "")) return;
  if (strikes("slow")) await scheduler.wait(random.between(5, 300));
  if (strikes("stall")) {
    // The caller gives up on storage that stalls, and cannot help the call staying open. It can do
    // without the Queue.
    if (service !== "Queues") answered();
    await scheduler.wait(random.between(1000, plan.stallMs));
  }
  if (strikes("crash")) await invocation.crash();
  if (strikes("fail")) throw new Error(`Injected: ${service} lost the connection`);
}

/** Makes a call to a service, with whatever goes wrong before or after it takes effect. */
export async function call(invocation, service, effect) {
  const answered = invocation.open(service);
  try {
    if (plan.down?.includes(service)) {
      count("fault.down");
      await scheduler.wait(1);
      throw new Error(`Injected: ${service} is down`);
    }
    if (plan.hung?.includes(service)) {
      count("fault.hung");
      await scheduler.wait(600_000);
    }
    if (`${plan.fatal}` === `${[invocation.name, service]}`) {
      count("fault.fatal");
      await invocation.crash();
    }
    await disturb(invocation, service, answered);
    const result = await effect();
    await disturb(invocation, service, answered);
    return result;
  } finally {
    answered();
  }
}
