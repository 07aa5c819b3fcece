// Runs in Node. Tests, which run in workerd, start and inspect loopback receivers here through
// receiver.js.
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer, json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

async function listen(handler) {
  const server = createServer({ keepAliveTimeout: 0, maxHeaderSize: 2 ** 17 }, handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  return { url: `http://127.0.0.1:${server.address().port}`, close };
}

class Receiver {
  #replies = [];
  #calls = [];
  #held = [];
  #open = 0;
  #peak = 0;

  script(replies) {
    this.#replies = replies;
  }

  release(count) {
    for (const proceed of this.#held.splice(0, count ?? this.#held.length)) proceed();
  }

  calls() {
    return this.#calls;
  }

  load() {
    return { count: this.#calls.length, open: this.#open, peak: this.#peak };
  }

  async answer(request, response) {
    const { method, url, headers } = request;
    const at = Date.now();
    const bytes = await buffer(request);
    const reply =
      this.#replies.find(({ when = "", times = 1 }) => times > 0 && bytes.includes(when)) ?? {};
    if (reply.times) reply.times--;
    const call = { method, url, headers, at, base64: bytes.toString("base64"), endedAt: null };
    this.#calls.push(call);
    this.#peak = Math.max(this.#peak, ++this.#open);
    const end = () => {
      if (call.endedAt === null) this.#open--;
      call.endedAt ??= Date.now();
    };
    response.on("close", end);

    if (reply.hold) await new Promise((proceed) => this.#held.push(proceed));
    if (reply.delay) await sleep(reply.delay);
    if (reply.drop) return response.destroy();
    response.writeHead(reply.status ?? 200, reply.headers);
    if (reply.endless) return response.write(reply.body ?? "ok");
    end();
    response.end(reply.body ?? "ok");
  }
}

export default async function setup(project) {
  const receivers = new Map();
  const servers = [];
  const start = async () => {
    const receiver = new Receiver();
    const server = await listen((request, response) =>
      receiver.answer(request, response).catch(() => response.destroy()),
    );
    receivers.set(server.url, receiver);
    servers.push(server);
    return server.url;
  };
  const host = await listen(async (request, response) => {
    const { url, command, argument } = await json(request);
    const result = command === "start" ? await start() : receivers.get(url)[command](argument);
    response.end(JSON.stringify(result ?? null));
  });
  project.provide("receiverHost", host.url);
  return () => {
    for (const server of [host, ...servers]) server.close();
  };
}
