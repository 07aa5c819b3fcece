// The instance as its users see it: source URLs and the API.
import {
  createExecutionContext,
  runInDurableObject,
  waitOnExecutionContext,
} from "cloudflare:test";
import { env, exports } from "cloudflare:workers";
import { expect } from "vitest";
import { splitByWeight } from "../../src/runtime/split";
import worker from "../../src/worker";
import { startReceiver } from "./receiver";
import { until } from "./waiting";

export const ORIGIN = "https://gateway.test";

/**
 * With `bindings`, which replace some of the instance's, the handler is called directly. Without,
 * the request is an invocation of its own; the test pool makes each of those slower than the last,
 * so polling and bulk do not use them.
 */
export async function request(url, init, bindings) {
  if (!bindings) return exports.default.fetch(url, { redirect: "manual", ...init });
  const context = createExecutionContext();
  const response = await worker.fetch(new Request(url, init), { ...env, ...bindings }, context);
  await waitOnExecutionContext(context);
  return response;
}

/** Among `bindings`, this has the Worker write to the log by itself, and so use the others. */
export const WITHOUT_INGEST = {
  SINGLE_ISOLATE: "1",
  INGEST: { getByName: () => ({ drain() {} }) },
};

const encode = (body) => (body?.constructor === Object ? JSON.stringify(body) : body);

async function answerOf(response) {
  const { status, headers } = response;
  const bytes = Buffer.from(await response.arrayBuffer());
  const text = bytes.toString();
  const isJson = text && headers.get("content-type")?.startsWith("application/json");
  return { status, headers, bytes, text, body: isJson ? JSON.parse(text) : text };
}

/** One call to the API, with the admin key. */
export async function call(method, path, body, bindings = {}) {
  const headers = { authorization: `Bearer ${env.FASTHOOK_API_KEY}` };
  return answerOf(
    await request(`${ORIGIN}/v1${path}`, { method, headers, body: encode(body) }, bindings),
  );
}

/** A call that must answer `status`. */
export async function api(method, path, body, status = 200) {
  const answer = await call(method, path, body);
  expect(answer.status, `${method} ${path}: ${answer.text.slice(0, 300)}`).toBe(status);
  return answer.body;
}

export const get = (path, query) =>
  api("GET", query ? `${path}?${new URLSearchParams(query)}` : path);

/** Up to 255 records, oldest first. */
export const list = async (path, query) =>
  (await get(path, { limit: 255, dir: "asc", ...query })).models;

export const count = async (path, query) => (await get(`${path}/count`, query)).count;

const create = (path, fields) =>
  api("POST", path, { name: `name-${crypto.randomUUID()}`, ...fields });

export const newSource = (fields) => create("/sources", fields);

export const newDestination = (fields) => create("/destinations", fields);

export const connect = (source, destination, rules = []) =>
  create("/connections", { source_id: source.id, destination_id: destination.id, rules });

export const scriptOf = (body) =>
  `addHandler("transform", (request, context) => { ${body}; return request; });`;

export async function transformRule(body, fields) {
  const { id } = await create("/transformations", { code: scriptOf(body), ...fields });
  return { type: "transform", transformation_id: id };
}

/** A webhook. An object is sent as JSON. */
export async function post(source, body, { path = "", method = "POST", headers, bindings } = {}) {
  const type = body?.constructor === Object && { "content-type": "application/json" };
  return answerOf(
    await request(
      source.url + path,
      { method, headers: { ...type, ...headers }, body: encode(body) },
      bindings,
    ),
  );
}

/** A webhook that must be accepted. Returns its request's id. */
export async function send(source, body = {}, options = {}) {
  const answer = await post(source, body, options);
  expect(answer.status, answer.text).toBe(200);
  return answer.body.request_id;
}

export const range = (length) => Array.from({ length }, (_, n) => n);

/** One after another, so that their order of receipt is known. */
export async function sendEach(source, bodies) {
  const ids = [];
  for (const body of bodies) ids.push(await send(source, body));
  return ids;
}

export const sendAtOnce = (source, bodies, options) =>
  Promise.all(bodies.map((body) => send(source, body, options)));

/** For a backlog of hundreds. */
export async function sendMany(source, bodies) {
  for (const chunk of splitByWeight(bodies, 200)) await sendAtOnce(source, chunk, { bindings: {} });
}

/** `{n: 0}`, `{n: 1}` and so on. */
export const numbered = (length, fields) => range(length).map((n) => ({ n, ...fields }));

export const numbersOf = (calls) => calls.map(({ text }) => JSON.parse(text).n);

/** The events that match, once there are `total` of them. */
export const events = (query, total = 1) =>
  until(
    () => list("/events", query),
    (found) => found.length === total,
  );

/**
 * A source, a connection and a destination with a receiver of its own. `source` holds the source's
 * fields, `config` and `path` the destination's, and `replies` the receiver's script.
 */
export async function newRoute({
  source: fields,
  config,
  path = "/hook",
  rules,
  replies = [],
} = {}) {
  const receiver = await startReceiver(...replies);
  const source = fields?.id ? fields : await newSource(fields);
  const destination = await newDestination({ config: { url: receiver.url + path, ...config } });
  const connection = await connect(source, destination, rules);
  return {
    source,
    destination,
    connection,
    receiver,
    send: (body, options) => send(source, body, options),
    events: (status, total) => events({ connection_id: connection.id, status }, total),
    event: async (status) => (await events({ connection_id: connection.id, status }))[0],
    attempts: () => list("/attempts", { connection_id: connection.id }),
    /** pause, unpause, disable or enable. */
    turn: (action) => api("POST", `/connections/${connection.id}/${action}`),
    configure: (next) => api("PATCH", `/destinations/${destination.id}`, { config: next }),
    status: () => get(`/destinations/${destination.id}/status`),
  };
}

/** A body of undeclared length. */
export function streamOf(bytes, chunkSize = 50_000) {
  let offset = 0;
  return new ReadableStream({
    pull(controller) {
      if (offset >= bytes.length) return controller.close();
      controller.enqueue(bytes.slice(offset, offset + chunkSize));
      offset += chunkSize;
    },
  });
}

export const retryEvent = async ({ id }) =>
  (await api("POST", `/events/${id}/retry`, undefined, 202)).replay_event_id;

export const retryRequest = async (id, body) =>
  (await api("POST", `/requests/${id}/retry`, body, 202)).replay_request_id;

export const startBulk = (subject, body) => api("POST", `/${subject}/bulk_operations`, body, 201);

export const finished = (subject, { id }) =>
  until(
    () => get(`/${subject}/bulk_operations/${id}`),
    ({ finished_at }) => finished_at !== null,
  );

/** Runs a bulk operation to its end. */
export const bulk = async (subject, body) => finished(subject, await startBulk(subject, body));

export const triggersOf = (calls) => calls.map(({ headers }) => headers["x-fasthook-trigger"]);

/** Milliseconds from each call to the next. */
export const gapsOf = (calls) => calls.slice(1).map(({ at }, n) => at - calls[n].at);

/** Ends a route's two objects, as a deploy does: they keep only what is on disk. */
export async function restart({ connection, destination }) {
  for (const stub of [
    env.CONNECTIONS.getByName(connection.id),
    env.DESTINATIONS.getByName(destination.id),
  ]) {
    await runInDurableObject(stub, (_, state) =>
      state.storage.sync().then(() => state.abort("restart")),
    ).catch(() => {});
  }
}
