// A receiver for each kind of destination besides plain HTTP. Each gives the destination's fields,
// and a `receiver` with a call per event, as support/receiver.js has. `run`, if there is one, acts
// until `world.isOver`. An `isItemized` kind gets events as items, so that a call is no request.
import { setTimeout as sleep } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import WebSocket from "ws";
import { ADMIN_KEY } from "../support/client.js";
import { digestOf } from "../support/receiver.js";

const LEASE_MS = 2000;
const TIMEOUT_MS = 4000;

function newReceiver(behave) {
  const receiver = { calls: [], behave };
  receiver.take = (item, status) =>
    receiver.calls.push({
      number: receiver.calls.length,
      eventId: item.event_id,
      headers: item.headers,
      // An item that is too large for a Queue has no body.
      n: item.body?.n,
      status,
      at: Date.now(),
      endedAt: Date.now(),
    });
  return receiver;
}

async function batch({ instance }, behave) {
  const receiver = newReceiver(behave);
  const server = await instance.receiver((request) => {
    const answer = receiver.behave();
    for (const item of JSON.parse(request.body))
      receiver.take(item, answer.status === undefined ? 200 : answer.status);
    return answer;
  });
  const limits = { timeout: TIMEOUT_MS, max_concurrency: 3, rate_limit: 10 };
  const config = { url: server.url, batch: { max_events: 8, max_wait: 200 }, ...limits };
  return { fields: { config }, receiver, requests: server.calls, isItemized: true };
}

function pull({ instance }, behave) {
  const receiver = newReceiver(behave);
  async function run(world, { id }) {
    const call = (action, body) => instance.attempt("POST", `/destinations/${id}/${action}`, body);
    while (!world.isOver) {
      const { status, text } = await call("pull", { limit: 10, lease: LEASE_MS, wait: 500 });
      if (status !== 200) await sleep(100);
      const answers = { ack: [], nack: [] };
      for (const item of status === 200 ? JSON.parse(text).models : []) {
        const { status = 200 } = receiver.behave();
        receiver.take(item, status);
        // Without a status, its lease runs out.
        if (status) answers[status === 200 ? "ack" : "nack"].push(item.receipt);
      }
      for (const [action, receipts] of Object.entries(answers))
        if (receipts.length > 0) await call(action, { receipts });
    }
  }
  return { fields: { type: "PULL" }, receiver, run, isItemized: true };
}

function tunnel({ instance }, behave) {
  const receiver = newReceiver(behave);
  function answer(socket, { type, jobId, request }) {
    if (type !== "delivery") return;
    const { status = 200 } = receiver.behave();
    const { eventId: event_id, headers, body } = request;
    receiver.take({ event_id, headers, body: JSON.parse(body) }, status);
    receiver.calls.at(-1).digest = digestOf(body);
    if (status === null) socket.terminate();
    else socket.send(JSON.stringify({ type: "delivery_result", jobId, status, body: "" }));
  }
  async function run(world, { id }) {
    for (; !world.isOver; await sleep(200)) {
      const headers = { authorization: `Bearer ${ADMIN_KEY}` };
      const socket = new WebSocket(`${instance.url}/v1/connect?destination_id=${id}`, { headers });
      socket.on("error", () => {}).on("message", (text) => answer(socket, JSON.parse(text)));
      // A socket whose request crashed never opens.
      for (let ms = 0; !world.isOver && socket.readyState !== WebSocket.CLOSED; ms += 100) {
        if (ms > 3000 && socket.readyState === WebSocket.CONNECTING) break;
        await sleep(100);
      }
      socket.terminate();
    }
  }
  return {
    fields: { type: "CLI", config: { timeout: TIMEOUT_MS } },
    receiver,
    run,
    isItemized: true,
  };
}

const mock = () => ({ fields: { type: "MOCK_API" }, receiver: newReceiver(), isItemized: true });

function queue({ instance }) {
  const receiver = newReceiver();
  instance.onMessage = (text) => receiver.take(JSON.parse(text), 200);
  return { fields: { type: "QUEUE", config: { binding: "ITEMS" } }, receiver, isItemized: true };
}

/** A bucket has no order of arrival, and its calls are known only when they are read back. */
function bucket({ instance }) {
  const receiver = newReceiver();
  async function readBack() {
    receiver.calls = [];
    for (const object of await instance.readBucket("LAKE")) {
      for (const line of `${gunzipSync(object)}`.trimEnd().split("\n"))
        receiver.take(JSON.parse(line), 200);
    }
  }
  const config = { binding: "LAKE", batch: { max_events: 10, max_wait: 300 } };
  return { fields: { type: "R2", config }, receiver, readBack, isItemized: true };
}

function service({ boundWorker: receiver }, behave) {
  receiver.behave = behave;
  const config = { binding: "APP", timeout: TIMEOUT_MS, max_concurrency: 6 };
  return { fields: { type: "SERVICE", config }, receiver, requests: receiver.calls };
}

/** For `Instance.start`. `boundWorker` is the receiver behind the service binding. */
export const bindingsOfKinds = (boundWorker) => ({
  queues: ["ITEMS"],
  buckets: ["LAKE"],
  services: { APP: boundWorker.url },
});

export const KINDS = { batch, pull, tunnel, mock, queue, bucket, service };
