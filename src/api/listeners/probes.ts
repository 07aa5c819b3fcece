// The instance's side of `fasthook doctor`.
import { randomBytes } from "node:crypto";
import { destinationObject, type Env } from "../../env";
import {
  type Latencies,
  latenciesInput,
  latenciesSchema,
  leaseInput,
  listenerSchema,
} from "../../model/schemas/listeners";
import { DEFAULT_SOURCE_CONFIG } from "../../model/schemas/sources";
import { sleep } from "../../runtime/waiting";
import { probeDelay } from "../../store/queue-probe";
import { findListener } from "../../store/settings/listeners";
import { type Route, route } from "../route";
import { ownListener, startListener } from "./lifetime";

const QUEUE_PATIENCE_MS = 5000;
const QUEUE_POLL_MS = 50;
const OBJECT_BYTES = 1024;

/** The clock moves with I/O, so this works where it otherwise stands still. */
async function timeEach(count: number, call: (n: number) => Promise<unknown>): Promise<number[]> {
  const times: number[] = [];
  for (let n = 0; n < count; n++) {
    const startedAt = Date.now();
    await call(n);
    times.push(Date.now() - startedAt);
  }
  return times;
}

async function timeQueue(env: Env): Promise<Pick<Latencies, "queueSend" | "queueDelivery">> {
  const sentAt = Date.now();
  await env.WORK.send({ type: "probe", sentAt });
  const sendMs = Date.now() - sentAt;
  let delay = await probeDelay(env.DB, sentAt);
  while (delay === null && Date.now() - sentAt < QUEUE_PATIENCE_MS) {
    await sleep(QUEUE_POLL_MS);
    delay = await probeDelay(env.DB, sentAt);
  }
  return {
    queueSend: [sendMs],
    queueDelivery: delay === null ? [] : [Math.max(0, delay - sendMs)],
  };
}

async function measure(env: Env, id: string, samples: number): Promise<Latencies> {
  // R2 takes one write a second per key. The keys are fixed, so a crash cannot pile objects up.
  const keys = Array.from({ length: samples }, (_, n) => `probes/${n}`);
  const body = randomBytes(OBJECT_BYTES);
  const read = async (n: number): Promise<unknown> =>
    (await env.BUCKET.get(`${keys[n]}`))?.arrayBuffer();
  const times = {
    d1RoundTrip: await timeEach(samples, () => findListener(env.DB, id)),
    objectCall: await timeEach(samples, () => destinationObject(env, id).status()),
    r2Put: await timeEach(samples, (n) => env.BUCKET.put(`${keys[n]}`, body)),
    r2Get: await timeEach(samples, read),
  };
  await env.BUCKET.delete(keys);
  return { ...times, ...(await timeQueue(env)) };
}

export const probeRoutes: Route[] = [
  route({
    method: "POST",
    path: "/probes",
    summary: "Make a listener with a source of its own and a mock destination",
    scope: "control:write",
    audited: true,
    body: leaseInput,
    response: listenerSchema,
    status: 201,
    handler(call) {
      const token = randomBytes(16).toString("hex");
      const source = { type: "WEBHOOK", token, config: DEFAULT_SOURCE_CONFIG };
      return startListener(call, { command: "doctor", source, rules: [], ...call.body });
    },
  }),
  route({
    method: "POST",
    path: "/probes/:id/latencies",
    summary: "Time calls to D1, an object, R2 and the Queue, from the Worker",
    scope: "control:write",
    audited: false,
    body: latenciesInput,
    response: latenciesSchema,
    async handler({ env, caller, params, body }) {
      await ownListener(env, caller, params.id);
      return measure(env, params.id, body.samples);
    },
  }),
];
