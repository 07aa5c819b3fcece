// The Worker's bindings and `fetch`, with the guard and the faults in between.
import { recordId } from "../../../src/model/ids";
import { call } from "./faults.js";
import { bytesOf, running } from "./guard.js";
import { journal } from "./journal.js";

const plainFetch = globalThis.fetch.bind(globalThis);

/** Tells the receiver when the send was granted, which is the moment that limits and pauses govern. */
globalThis.fetch = async (url, init = {}) => {
  const invocation = running.getStore();
  const headers = new Headers(init.headers);
  headers.set(
    "x-granted-at",
    invocation.grants.get(headers.get("x-fasthook-event-id")) ?? Date.now(),
  );
  headers.set("x-sent-by", invocation.name);
  const answered = invocation.open("fetch");
  return plainFetch(url, { ...init, headers }).finally(answered);
};

function database(invocation, db) {
  const execute = (statements, effect) => {
    for (const { text, values } of statements) {
      invocation.checkStatement(text, values);
      if (!invocation.mayScan && !journal.statements.has(text))
        journal.statements.set(text, values.length);
    }
    invocation.check(
      "bytes in a batch",
      bytesOf(statements.map(({ values }) => values)),
      statements[0].text,
    );
    return call(invocation, "D1", async () => {
      const answer = await effect(
        statements.map(({ text, values }) => db.prepare(text).bind(...values)),
      );
      invocation.check("bytes in a batch", bytesOf(answer), statements[0].text);
      if (invocation.mayScan) return answer;
      for (const [position, { text }] of statements.entries()) {
        invocation.check("rows read", [answer].flat()[position]?.meta?.rows_read, text);
      }
      return answer;
    });
  };
  const statement = (text, values) => {
    const self = { text, values, bind: (...bound) => statement(text, bound) };
    for (const method of ["all", "run", "first", "raw"]) {
      self[method] = (...args) => execute([self], ([real]) => real[method](...args));
    }
    return self;
  };
  return {
    prepare: (text) => statement(text, []),
    batch: (statements) => execute(statements, (real) => db.batch(real)),
  };
}

function bucket(invocation, real) {
  const wrap = (method) => [
    method,
    (...args) => call(invocation, "R2", () => real[method](...args)),
  ];
  return Object.fromEntries(["get", "head", "put", "list", "delete"].map(wrap));
}

/** The test is the Queue: workerd's own runs one consumer at a time, and never loses or repeats a message. */
function queue(invocation, url) {
  const sendBatch = (messages) => {
    invocation.check("messages in a batch", messages.length);
    for (const { body } of messages) invocation.check("message bytes", bytesOf(body));
    return call(invocation, "Queues", async () => {
      await (await plainFetch(url, { method: "POST", body: JSON.stringify(messages) })).text();
    });
  };
  return { sendBatch, send: (body, options) => sendBatch([{ body, ...options }]) };
}

function namespace(invocation, real) {
  const invoke = (name, method, args) => {
    invocation.check("bytes in a batch", bytesOf(args), method);
    return call(invocation, "objects", async () => {
      const answer = await real.getByName(name).relay(invocation.depth + 1, method, args);
      invocation.check("bytes in a batch", bytesOf(answer), method);
      for (const { job, attemptSeq } of answer?.dispatches ?? []) {
        invocation.grants.set(
          recordId("evt", job.connectionId, job.seq),
          Math.floor(attemptSeq / 1000),
        );
      }
      return answer;
    });
  };
  const methodOf = (name, method) =>
    method === "then" ? undefined : (...args) => invoke(name, method, args);
  return { getByName: (name) => new Proxy({}, { get: (_, method) => methodOf(name, method) }) };
}

export const wrapBindings = (invocation, env) => ({
  ...env,
  DB: database(invocation, env.DB),
  BUCKET: bucket(invocation, env.BUCKET),
  WORK: queue(invocation, env.QUEUE_URL),
  CONNECTIONS: namespace(invocation, env.CONNECTIONS),
  DESTINATIONS: namespace(invocation, env.DESTINATIONS),
});
