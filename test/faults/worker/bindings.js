// The Worker's bindings and `fetch`, with the guard and the faults in between.
import { bytesOf, replaceBindings, runOnD1, stubOf } from "../../support/deployment/bindings.js";
import { call } from "./faults.js";
import { running } from "./guard.js";
import { journal } from "./journal.js";

const plainFetch = globalThis.fetch.bind(globalThis);

/** Tells the receiver when the send was granted, which is the moment that limits govern. */
globalThis.fetch = async (target, init) => {
  const invocation = running.getStore();
  const headers = new Headers(init?.headers ?? target.headers);
  const grantedAt = invocation.grants.get(headers.get("x-fasthook-request-id"));
  headers.set("x-granted-at", grantedAt ?? Date.now());
  headers.set("x-sent-by", invocation.name);
  const answered = invocation.open("fetch");
  return plainFetch(target, { ...init, headers }).finally(answered);
};

async function callD1(invocation, env, request) {
  const { statements } = request;
  for (const { text, values } of statements) {
    invocation.checkStatement(text, values);
    if (!invocation.mayScan) journal.statements.set(text, values.length);
  }
  const where = statements[0]?.text;
  invocation.check("bytes in a batch", bytesOf(statements.map(({ values }) => values)), where);
  return call(invocation, "D1", async () => {
    const answers = await runOnD1(env, request);
    invocation.check("bytes in a batch", bytesOf(answers), where);
    if (invocation.mayScan) return answers;
    for (const [position, { text }] of statements.entries())
      invocation.check("rows read", answers[position].meta.rows_read, text);
    return answers;
  });
}

/** The test is the Queue: workerd's own runs one consumer, and never loses or repeats a message. */
function callQueue(invocation, env, request) {
  invocation.check("messages in a batch", request.messages.length);
  for (const { body } of request.messages) invocation.check("message bytes", bytesOf(body));
  return call(invocation, "Queues", async () => {
    const init = { method: "POST", body: JSON.stringify(request) };
    await (await plainFetch(env.QUEUE_URL, init)).text();
  });
}

function callObject(invocation, env, { binding, name, method, args }) {
  // A WebSocket cannot pass through `relay`.
  if (method === "fetch")
    return call(invocation, "objects", () => stubOf(env, binding, name).fetch(...args));
  invocation.check("bytes in a batch", bytesOf(args), method);
  journal.objects.set(name + binding, { binding, name });
  const grants = invocation.grantsIn(args);
  return call(invocation, "objects", async () => {
    const message = { depth: invocation.depth + 1, method, args, grants };
    const reply = await stubOf(env, binding, name).relay(message);
    invocation.check("bytes in a batch", bytesOf(reply.answer), method);
    invocation.noteGrants(reply.grants);
    return reply.answer;
  });
}

export const wrapBindings = (invocation, env) =>
  replaceBindings(env, {
    d1: (request) => callD1(invocation, env, request),
    r2: ({ binding, method, args }) => call(invocation, "R2", () => env[binding][method](...args)),
    queue: (request) => callQueue(invocation, env, request),
    object: (request) => callObject(invocation, env, request),
  });
