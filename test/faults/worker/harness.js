// Runs a Worker's handlers under the guard and the faults. The test's controls are under /__test/.
import { queueBatch, stubOf } from "../../support/deployment/bindings.js";
import { wrapBindings } from "./bindings.js";
import { setFaults } from "./faults.js";
import { Invocation, running } from "./guard.js";
import { takeJournal } from "./journal.js";

export { wrapObject } from "./objects.js";

/** A crash ends the request, and with it all of its timers and calls. */
function invoke(name, mayScan, env, ctx, handler, path) {
  const death = Promise.withResolvers();
  const crash = () => {
    death.resolve(new Response("Injected: the invocation crashed", { status: 500 }));
    return new Promise(() => {});
  };
  const invocation = new Invocation(name, { mayScan, crash, path });
  const context = { waitUntil: (work) => ctx.waitUntil(Promise.race([work, death.promise])) };
  return Promise.race([
    running.run(invocation, handler, wrapBindings(invocation, env), context),
    death.promise,
  ]);
}

/** `object` is `{binding, name}`, or the id of a connection or a destination. */
function objectOf(env, object) {
  if (object.binding) return stubOf(env, object.binding, object.name);
  return stubOf(env, object.startsWith("des_") ? "DESTINATIONS" : "CONNECTIONS", object);
}

export function wrapWorker(worker) {
  const controls = {
    ping() {},
    faults: setFaults,
    journal: takeJournal,
    sql: (statements, env) =>
      env.DB.batch(statements.map(([text, ...values]) => env.DB.prepare(text).bind(...values))),
    objects: async (prefix, env) =>
      (await env.BUCKET.list({ prefix })).objects.map(({ key, size }) => ({ key, size })),
    async contents(bucket, env) {
      const contents = [];
      for (const { key } of (await env[bucket].list()).objects)
        contents.push(Buffer.from(await (await env[bucket].get(key)).bytes()).toString("base64"));
      return contents;
    },
    storedBytes: (object, env) => objectOf(env, object).storedBytesForTest(),
    // The call fails, as the object goes down under it.
    reset: (object, env) => Promise.allSettled([objectOf(env, object).resetForTest()]),
    queue: (body, env, ctx) =>
      invoke(body.type, body.type !== "courier", env, ctx, (...rest) =>
        worker.queue(queueBatch(body), ...rest),
      ),
    // Without a `cron`, every chore runs at once, as under `serve`.
    tick: (cron, env, ctx) =>
      invoke("upkeep", true, env, ctx, (...rest) =>
        worker.scheduled({ cron: cron ?? "", scheduledTime: Date.now() }, ...rest),
      ),
  };
  return {
    async fetch(request, env, ctx) {
      const [, area, name] = new URL(request.url).pathname.split("/");
      const handle = (...rest) => worker.fetch(request, ...rest);
      if (area === "in") return invoke("ingress", false, env, ctx, handle);
      const { method, url } = request;
      if (area !== "__test")
        return invoke("api", method !== "GET", env, ctx, handle, `${method} ${url}`);
      try {
        const result = await controls[name](await request.json(), env, ctx);
        return result instanceof Response ? result : Response.json(result ?? null);
      } catch (error) {
        return new Response(error.stack, { status: 500 });
      }
    },
  };
}
