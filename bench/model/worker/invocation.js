// A handler's run, or an object: its bindings and `fetch` are slow, and share six connections.
import { env as bindings } from "cloudflare:workers";
import { AsyncLocalStorage } from "node:async_hooks";
import { replaceBindings, stubOf } from "../../../test/support/deployment/bindings.js";
import { moveClock, wait } from "./clock.js";
import { drawLatency } from "./latency.js";
import { totals } from "./meter.js";

/** A write, a read and a delete. */
const OPERATIONS_PER_MESSAGE = 3;
const R2_CALLS = {
  get: { latency: "r2Get", billedAs: "r2Reads" },
  head: { latency: "r2Get", billedAs: "r2Reads" },
  put: { latency: "r2Put", billedAs: "r2Writes" },
  list: { latency: "r2List", billedAs: "r2Writes" },
  delete: { latency: "r2Delete" },
};

const running = new AsyncLocalStorage();
// Miniflare would pass the global `fetch` through one more Worker.
const plainFetch = (...args) => bindings.LOOPBACK.fetch(...args);
globalThis.fetch = (...args) => running.getStore().connected(() => plainFetch(...args));

export const d1Thread = (env) => env.D1_THREAD.getByName("only");

export class Invocation {
  #model;
  #freeConnections;
  #waiting = [];
  #onActivity;

  /** `onActivity` gets 1 when a call or a handler starts, and -1 when it ends. */
  constructor(env, onActivity = () => {}) {
    this.#model = env.MODEL;
    this.#freeConnections = env.MODEL.openConnections;
    this.#onActivity = onActivity;
    this.env = replaceBindings(env, {
      d1: (request) => this.#connectedCall("d1RoundTrip", () => d1Thread(env).run(request)),
      r2: ({ binding, method, args }) => {
        const { latency, billedAs } = R2_CALLS[method];
        if (billedAs) totals[billedAs]++;
        return this.#connectedCall(latency, () => env[binding][method](...args));
      },
      queue: ({ messages }) => {
        totals.queueOperations += OPERATIONS_PER_MESSAGE * messages.length;
        const init = { method: "POST", body: JSON.stringify(messages) };
        const send = async () => (await plainFetch(env.QUEUE_URL, init)).text();
        return this.#connectedCall("queueSend", send);
      },
      object: ({ binding, name, method, args }) => {
        const relay = () => stubOf(env, binding, name).relay(method, args);
        return this.#active(() => this.#travel("objectCall", relay));
      },
    });
  }

  run(handler) {
    moveClock();
    return this.#active(() => running.run(this, handler));
  }

  /** Does `work` on one of the invocation's connections, once one is free. */
  async connected(work) {
    if (this.#freeConnections > 0) this.#freeConnections--;
    else await new Promise((proceed) => this.#waiting.push(proceed));
    try {
      return await this.#active(work);
    } finally {
      if (this.#waiting.length > 0) this.#waiting.shift()();
      else this.#freeConnections++;
    }
  }

  #connectedCall(latency, effect) {
    return this.connected(() => this.#travel(latency, effect));
  }

  async #active(work) {
    this.#onActivity(1);
    try {
      return await work();
    } finally {
      this.#onActivity(-1);
      moveClock();
    }
  }

  /** Half of the latency comes before the call takes effect, and half after. */
  async #travel(latency, effect) {
    const halfMs = drawLatency(this.#model.latency[latency], this.#model.variation) / 2;
    await wait(halfMs);
    try {
      return await effect();
    } finally {
      await wait(halfMs);
    }
  }
}
