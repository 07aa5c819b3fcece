// The Worker's bindings, with a delay before every call and a count of what Cloudflare would bill.
import { meter } from "./meter.js";

const OPERATIONS_PER_MESSAGE = 3;
/** Deleting is free. */
const R2_METERS = {
  get: "r2Reads",
  head: "r2Reads",
  put: "r2Writes",
  list: "r2Writes",
  delete: null,
};

function countRows(answer) {
  for (const { meta } of [answer].flat()) {
    meter.d1RowsWritten += meta.rows_written;
    meter.d1RowsRead += meta.rows_read;
  }
  return answer;
}

function database(db, travel, isMetered) {
  const statement = (text, real) => {
    const all = () => travel(async () => countRows(await real.all()));
    return {
      real,
      all,
      run: all,
      bind: (...values) => statement(text, real.bind(...values)),
      async first(column) {
        const [row = null] = (await all()).results;
        return row && column ? row[column] : row;
      },
      // D1 reports no rows for `raw`. A read is run again to count them, which a write must not be.
      async raw(options) {
        if (!isMetered) return travel(() => real.raw(options));
        const { results } = await all();
        return /^select/i.test(text) ? real.raw(options) : results.map(Object.values);
      },
    };
  };
  return {
    prepare: (text) => statement(text, db.prepare(text)),
    batch: (statements) =>
      travel(async () => countRows(await db.batch(statements.map(({ real }) => real)))),
  };
}

function bucket(real, travel) {
  const wrap =
    (method, billedAs) =>
    (...args) => {
      if (billedAs) meter[billedAs]++;
      return travel(() => real[method](...args));
    };
  return Object.fromEntries(
    Object.entries(R2_METERS).map(([method, billedAs]) => [method, wrap(method, billedAs)]),
  );
}

function queue(url, travel) {
  const sendBatch = async (messages) => {
    meter.queueOperations += OPERATIONS_PER_MESSAGE * messages.length;
    await travel(async () =>
      (await fetch(url, { method: "POST", body: JSON.stringify(messages) })).text(),
    );
  };
  return { sendBatch, send: (body, options) => sendBatch([{ body, ...options }]) };
}

function namespace(real, travel) {
  const methodOf =
    (name, method) =>
    (...args) => {
      meter.objectCalls++;
      return travel(() => real.getByName(name)[method](...args));
    };
  const stub = (name) =>
    new Proxy({}, { get: (_, method) => (method === "then" ? undefined : methodOf(name, method)) });
  return { getByName: stub };
}

function wrap(env) {
  const { latencyMs, isMetered, queueUrl } = env.BENCH;
  const travel = async (call) => {
    if (latencyMs > 0) await scheduler.wait(latencyMs);
    return call();
  };
  return {
    ...env,
    DB: database(env.DB, travel, isMetered),
    BUCKET: bucket(env.BUCKET, travel),
    WORK: queue(queueUrl, travel),
    CONNECTIONS: namespace(env.CONNECTIONS, travel),
    DESTINATIONS: namespace(env.DESTINATIONS, travel),
  };
}

const wrapped = new WeakMap();

export function wrapBindings(env) {
  if (!wrapped.has(env)) wrapped.set(env, wrap(env));
  return wrapped.get(env);
}
