import { Agent, request } from "node:http";
import { Queue, Worker } from "bullmq";
import { redis, settings, statement } from "./stores.js";

const TIMEOUT_MS = 30_000;
const REPLY_CHARACTERS = 16 * 1024;
/** BullMQ takes jobs without a priority first, so live webhooks pass a backlog. */
const BACKLOG_PRIORITY = 1;

const agent = new Agent({ keepAlive: true });

const loadPayload = statement(
  "payload",
  `SELECT coalesce(e.headers, r.headers) AS headers, coalesce(e.body, r.body) AS body
  FROM events e JOIN requests r ON r.id = e.request_id WHERE e.id = $1`,
);

const record = statement(
  "record",
  `WITH attempt AS (
    INSERT INTO attempts
      (event_id, connection_id, number, status, response_status, latency, url, body)
    VALUES ($1, $2, $3, $4, $5, $6, $7, $8))
  UPDATE events SET status = $9, attempts = $3, response_status = $5, updated_at = now()
  WHERE id = $1`,
);

function post(url, eventId, payload) {
  const { host: _, connection: __, ...headers } = JSON.parse(payload.headers);
  Object.assign(headers, {
    "content-length": Buffer.byteLength(payload.body),
    "x-event-id": eventId,
  });
  return new Promise((resolve) => {
    const fail = (error) => resolve({ status: null, reply: error.message });
    const outgoing = request(
      url,
      { method: "POST", agent, headers, timeout: TIMEOUT_MS },
      (response) => {
        let reply = "";
        response.on("data", (chunk) => (reply = (reply + chunk).slice(0, REPLY_CHARACTERS)));
        response.on("end", () => resolve({ status: response.statusCode, reply })).on("error", fail);
      },
    );
    outgoing.on("timeout", () => outgoing.destroy(new Error("Timed out"))).on("error", fail);
    outgoing.end(payload.body);
  });
}

function jobOf(event, priority) {
  const { retry } = settings.get(event.connection_id).rules;
  const backoff = {
    type: retry.strategy === "linear" ? "fixed" : "exponential",
    delay: retry.interval,
  };
  const opts = {
    attempts: retry.count + 1,
    backoff,
    priority,
    removeOnComplete: true,
    removeOnFail: true,
  };
  return { name: "deliver", data: event, opts };
}

const queueOf = (event) => settings.get(settings.get(event.connection_id).destination_id).queue;

function addJob(event) {
  const { name, data, opts } = jobOf(event);
  return queueOf(event).add(name, data, opts);
}

/**
 * BullMQ has no order per key, so each key has a Redis list, of which only the first event has a
 * job.
 */
const lineOf = (event) => `line:${event.connection_id}:${event.order_key}`;

async function advanceLine(event) {
  const [, [, next]] = await redis.multi().lpop(lineOf(event)).lindex(lineOf(event), 0).exec();
  if (next) await addJob(JSON.parse(next));
}

export async function enqueue(event) {
  if (!event.order_key || (await redis.rpush(lineOf(event), JSON.stringify(event))) === 1)
    await addJob(event);
}

/** `events` are of one connection. */
export async function enqueueBacklog(events) {
  if (events[0].order_key) await Promise.all(events.map(enqueue));
  else await queueOf(events[0]).addBulk(events.map((event) => jobOf(event, BACKLOG_PRIORITY)));
}

async function deliver(url, { data: event, attemptsMade, opts }) {
  const payload = event.payload ?? (await loadPayload(event.id))[0];
  const [number, startedAt] = [attemptsMade + 1, Date.now()];
  const { status, reply } = await post(url, event.id, payload);
  const result = status >= 200 && status < 300 ? "SUCCESSFUL" : "FAILED";
  const isFinal = result === "SUCCESSFUL" || number === opts.attempts;
  const attempt = [
    event.id,
    event.connection_id,
    number,
    result,
    status,
    Date.now() - startedAt,
    url,
    reply,
  ];
  await record(...attempt, isFinal ? result : "SCHEDULED");
  if (isFinal && event.order_key) await advanceLine(event);
  if (result === "FAILED") throw new Error(`The receiver answered ${status}`);
}

/** A queue and a worker per destination, which is how BullMQ limits concurrency per destination. */
export async function openQueue(id, { url, max_concurrency: concurrency }) {
  const worker = new Worker(id, (job) => deliver(url, job), { connection: redis, concurrency });
  await worker.on("error", console.error).waitUntilReady();
  return new Queue(id, { connection: redis });
}
