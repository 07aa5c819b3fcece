// Runs in the Worker. Replaces every binding that workers.js describes with one whose calls go to
// `services`: `d1(call)`, `r2(call)`, `queue(call)` and `object(call)`.

/** The real stub of an object, in whichever isolate its name falls to. */
export function stubOf(env, binding, name) {
  const { objectHosts } = env.DEPLOYMENT;
  let hash = 0;
  for (const character of name) hash = (hash * 31 + character.charCodeAt(0)) % 1_000_003;
  return env[`${binding}_${objectHosts[hash % objectHosts.length]}`].getByName(name);
}

/** `services.d1` gets `{binding, statements}`, and answers as `batch` does. */
function database(binding, services) {
  const batch = (statements) =>
    services.d1({ binding, statements: statements.map(({ text, values }) => ({ text, values })) });
  const statement = (text, values) => {
    const all = async () => (await batch([{ text, values }]))[0];
    return {
      text,
      values,
      all,
      run: all,
      bind: (...bound) => statement(text, bound),
      async first(column) {
        const [row = null] = (await all()).results;
        return row && column ? row[column] : row;
      },
      // A row as an object would lose columns that share a name, so this has a call of its own.
      raw: async (options = {}) =>
        (await services.d1({ binding, statements: [{ text, values }], raw: options }))[0].results,
    };
  };
  return { prepare: (text) => statement(text, []), batch };
}

/** Makes a call of `services.d1` on the real database, which reports no rows for `raw`. */
export async function runOnD1(env, { binding, statements, raw }) {
  const prepared = statements.map(({ text, values }) => env[binding].prepare(text).bind(...values));
  if (!raw) return env[binding].batch(prepared);
  const results = await prepared[0].raw(raw);
  return [{ results, meta: { rows_read: results.length, rows_written: 0 } }];
}

const methodsOf = (call) =>
  new Proxy(
    {},
    { get: (_, method) => (method === "then" ? undefined : (...args) => call(method, args)) },
  );

export function replaceBindings(env, services) {
  const { databases, buckets, queues, objects, services: workers } = env.DEPLOYMENT;
  const replaced = { ...env };
  for (const binding of databases) replaced[binding] = database(binding, services);
  for (const binding of buckets) {
    const methods = ["get", "head", "put", "list", "delete"].map((method) => [
      method,
      (...args) => services.r2({ binding, method, args }),
    ]);
    replaced[binding] = Object.fromEntries(methods);
  }
  for (const binding of queues) {
    const sendBatch = (messages, options) =>
      services.queue({ binding, messages: [...messages].map((one) => ({ ...options, ...one })) });
    replaced[binding] = { sendBatch, send: (body, options) => sendBatch([{ body }], options) };
  }
  for (const [binding, className] of Object.entries(objects)) {
    const getByName = (name) =>
      methodsOf((method, args) => services.object({ binding, className, name, method, args }));
    replaced[binding] = { getByName };
  }
  // A bound Worker is a loopback server here.
  for (const [binding, origin] of Object.entries(workers)) {
    replaced[binding] = { fetch: (url, init) => fetch(origin + new URL(url).pathname, init) };
  }
  return replaced;
}

export function bytesOf(value) {
  if (typeof value === "string") return Buffer.byteLength(value);
  if (value === null || typeof value !== "object") return 8;
  if (value.byteLength !== undefined) return value.byteLength;
  const parts = value instanceof Map || value instanceof Set ? [...value] : Object.values(value);
  return parts.reduce((sum, part) => sum + bytesOf(part), 0);
}

/** What the `queue` handler gets for one message. */
export const queueBatch = (body) => ({
  messages: [{ body, timestamp: new Date(), attempts: 1, ack() {} }],
});
