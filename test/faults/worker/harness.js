// Runs a Worker's handlers under the guard and the faults, and gives the test its controls under /__test/.
import { wrapBindings } from "./bindings.js";
import { setFaults } from "./faults.js";
import { Invocation, running } from "./guard.js";
import { journal, takeJournal } from "./journal.js";

/** A crash ends the request, and with it all of its timers and calls. */
function invoke(name, mayScan, env, ctx, handler) {
  const death = Promise.withResolvers();
  const crash = () => {
    death.resolve(new Response("Injected: the invocation crashed", { status: 500 }));
    return new Promise(() => {});
  };
  const invocation = new Invocation(name, { mayScan, crash });
  const context = { waitUntil: (work) => ctx.waitUntil(Promise.race([work, death.promise])) };
  return Promise.race([
    running.run(invocation, handler, wrapBindings(invocation, env), context),
    death.promise,
  ]);
}

/** Counts the bytes that have been read of bodies whose requests are still unanswered. */
async function metered(request, handle) {
  const { bodyBytes } = journal;
  let own = 0;
  const note = (bytes) => {
    own += bytes?.byteLength ?? 0;
    bodyBytes.held += bytes?.byteLength ?? 0;
    bodyBytes.peak = Math.max(bodyBytes.peak, bodyBytes.held);
  };
  const noting = (read, bytesIn) => async () => {
    const result = await read();
    note(bytesIn(result));
    return result;
  };
  request.bytes = noting(request.bytes.bind(request), (bytes) => bytes);
  if (request.body && !request.headers.has("content-length")) {
    const reader = request.body.getReader();
    const read = noting(reader.read.bind(reader), ({ value }) => value);
    Object.defineProperty(request, "body", { value: { getReader: () => ({ read }) } });
  }
  try {
    return await handle();
  } finally {
    bodyBytes.held -= own;
  }
}

const objectOf = (env, id) =>
  (id.startsWith("des_") ? env.DESTINATIONS : env.CONNECTIONS).getByName(id);

export function harness(worker) {
  const controls = {
    faults: setFaults,
    journal: takeJournal,
    sql: (statements, env) =>
      env.DB.batch(statements.map(([text, ...values]) => env.DB.prepare(text).bind(...values))),
    objects: async (prefix, env) =>
      (await env.BUCKET.list({ prefix })).objects.map(({ key, size }) => ({ key, size })),
    storedBytes: (id, env) => objectOf(env, id).storedBytes(),
    // The call fails, as the object goes down under it.
    reset: (id, env) => Promise.allSettled([objectOf(env, id).reset()]),
    queue: (body, env, ctx) =>
      invoke(body.type, body.type !== "courier", env, ctx, (...rest) =>
        worker.queue({ messages: [{ body }] }, ...rest),
      ),
    tick: (_, env, ctx) =>
      invoke("upkeep", true, env, ctx, (...rest) => worker.scheduled({ cron: "" }, ...rest)),
  };
  return {
    async fetch(request, env, ctx) {
      const [, area, name] = new URL(request.url).pathname.split("/");
      const handle = (...rest) => worker.fetch(request, ...rest);
      if (area === "in") return metered(request, () => invoke("ingress", false, env, ctx, handle));
      if (area !== "__test") return invoke("api", request.method !== "GET", env, ctx, handle);
      try {
        const result = await controls[name](await request.json(), env, ctx);
        return result instanceof Response ? result : Response.json(result ?? null);
      } catch (error) {
        return new Response(error.stack, { status: 500 });
      }
    },
  };
}
