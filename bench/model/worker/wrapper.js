// Runs the built Worker under the model. The benchmark's controls are under /__bench/.
import { env as isolateEnv } from "cloudflare:workers";
import { bytesOf, queueBatch } from "../../../test/support/deployment/bindings.js";
import { freezeClock, realNow, Thread, wait } from "./clock.js";
import { d1Thread, Invocation } from "./invocation.js";
import { meterStorage, objects, totals } from "./meter.js";

if (isolateEnv.MODEL.isClockFrozen) freezeClock();

/** An object is billed while it works or waits for a call, and for a moment after. */
function meterAwakeTime(awakeForMs) {
  let [active, lastAt] = [0, 0];
  return (change) => {
    const gapMs = realNow() - lastAt;
    totals.objectSeconds += (active > 0 ? gapMs : Math.min(gapMs, awakeForMs)) / 1000;
    active += change;
    lastAt += gapMs;
  };
}

export const wrapObject = (className, Base) =>
  class extends Base {
    #invocation;
    #load;

    constructor(ctx, env) {
      const { rowWrittenMs, awakeForMs } = env.MODEL.object;
      const load = objects.get(`${ctx.id}`) ?? { className, calls: 0, thread: new Thread() };
      objects.set(`${ctx.id}`, load);
      meterStorage(ctx.storage, (rows) => load.thread.book(rows * rowWrittenMs));
      const invocation = new Invocation(env, meterAwakeTime(awakeForMs));
      super(ctx, invocation.env);
      this.#invocation = invocation;
      this.#load = load;
    }

    async #take(args, handler) {
      const { callMs, kibMs } = isolateEnv.MODEL.object;
      const { thread } = this.#load;
      totals.objectCalls++;
      this.#load.calls++;
      await wait(thread.book(callMs + (kibMs * bytesOf(args)) / 1024));
      const answer = await this.#invocation.run(handler);
      thread.book((kibMs * bytesOf(answer)) / 1024);
      return answer;
    }

    relay(method, args) {
      return this.#take(args, () => this[method](...args));
    }

    async alarm(info) {
      const startedAt = realNow();
      await this.#take([], () => super.alarm(info));
      // Its chores take turns, so their waits for D1 and R2 count as well.
      if (className === "UpkeepObject") this.#load.thread.busyMs += realNow() - startedAt;
    }
  };

function invoke(env, handler) {
  totals.workerRequests++;
  const invocation = new Invocation(env);
  return invocation.run(() => handler(invocation.env));
}

async function storedBytes(env) {
  const { meta } = await env.DB.prepare("SELECT 1").run();
  let r2 = 0;
  for (let page = { truncated: true }; page.truncated;) {
    page = await env.BUCKET.list({ cursor: page.cursor });
    for (const { size } of page.objects) r2 += size;
  }
  return { d1: meta.size_after, r2 };
}

export function wrapWorker(worker) {
  const controls = {
    usage: () => ({
      totals,
      objects: [...objects].map(([id, { className, calls, thread }]) => [
        id,
        { className, calls, busyMs: thread.busyMs },
      ]),
    }),
    d1Usage: (_, env) => d1Thread(env).totals(),
    stall: (ms, env) => d1Thread(env).stall(ms),
    storedBytes: (_, env) => storedBytes(env),
    migrate: (statements, env) => env.DB.batch(statements.map((text) => env.DB.prepare(text))),
    consume: (body, env, ctx) => invoke(env, (env) => worker.queue(queueBatch(body), env, ctx)),
    cron: (cron, env, ctx) =>
      invoke(env, (env) => worker.scheduled({ cron, scheduledTime: realNow() }, env, ctx)),
  };
  return {
    async fetch(request, env, ctx) {
      const [, name] = request.url.split("/__bench/");
      if (!name) return invoke(env, (env) => worker.fetch(request, env, ctx));
      try {
        return Response.json((await controls[name](await request.json(), env, ctx)) ?? null);
      } catch (error) {
        return new Response(error.stack, { status: 500 });
      }
    },
  };
}
