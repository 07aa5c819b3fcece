import { createHmac } from "node:crypto";
import { reach, sleep } from "../support/wait.js";
import { invoices } from "./bodies.js";
import { Sender, SenderPool } from "./sender.js";

export const SIGNATURE_HEADER = "x-signature";
const RESENDS = 600;
const RESEND_MS = 100;

/** Webhook ids stay distinct across flows, so that none is taken for a duplicate. */
let lastNumber = 0;

/** A stream of webhooks, spread over some routes, and what the receiver has seen of it. */
export class Flow {
  /** When each webhook was first accepted at each of its targets, in order of time. */
  arrivals = new Map();
  expected = 0;
  delivered = 0;
  duplicates = 0;
  /** Sent again, as a provider would, because ingress answered 503. */
  resent = 0;
  #tries = new Map();
  #pool = new SenderPool();

  /**
   * `refuses(number, attempt)` makes the receiver answer 503. The other options describe the
   * bodies.
   */
  constructor(sink, routes, { secret, refuses, answerAfterMs, ...bodies } = {}) {
    Object.assign(this, { routes, secret, refuses, answerAfterMs, bodyOf: invoices(bodies) });
    this.id = sink.flows.push(this) - 1;
  }

  /** Returns whether the receiver accepts it. */
  receive(number, target) {
    const key = `${number} ${target}`;
    if (this.refuses) {
      this.#tries.set(key, (this.#tries.get(key) ?? 0) + 1);
      if (this.refuses(number, this.#tries.get(key))) return false;
    }
    if (this.arrivals.has(key)) this.duplicates++;
    else {
      this.arrivals.set(key, performance.now());
      this.delivered++;
    }
    return true;
  }

  /** Sends as fast as the answers come. */
  async send(count, connections = 64) {
    let left = count;
    const keepSending = async () => {
      const sender = new Sender(this.#nextOrigin());
      try {
        while (left-- > 0) await this.#post(sender);
      } finally {
        left = 0;
        sender.close();
      }
    };
    await Promise.all(Array.from({ length: Math.min(connections, count) }, keepSending));
  }

  /**
   * Sends one at a time, with pauses, while `goesOn(sent)`. Resolves to the milliseconds from send
   * to arrival.
   */
  async trickle(pauseMs, goesOn) {
    const sender = new Sender(this.#nextOrigin());
    const sent = [];
    try {
      do {
        sent.push({ at: performance.now(), number: await this.#post(sender) });
        await sleep(pauseMs);
      } while (goesOn(sent.length));
    } finally {
      sender.close();
    }
    await this.arrived();
    return sent.map(({ at, number }) => this.arrivalOf(number) - at);
  }

  /**
   * Sends so many a second, without waiting for answers. Resolves to the webhooks, each with the
   * time `at` which it was due, and a promise that it is `answered` and has `acknowledgedAt`.
   */
  async pace(rate, seconds) {
    const [startedAt, sent] = [performance.now(), []];
    while (sent.length < rate * seconds) {
      const at = startedAt + (1000 * sent.length) / rate;
      if (at > performance.now()) await sleep(at - performance.now());
      const webhook = { at, number: ++lastNumber, acknowledgedAt: Number.POSITIVE_INFINITY };
      webhook.answered = this.#pool
        .use(this.#nextOrigin(), (sender) => this.#post(sender, webhook.number))
        .then(
          () => (webhook.acknowledgedAt = performance.now()),
          (error) => console.error(`A webhook was not accepted: ${error.message}`),
        );
      sent.push(webhook);
    }
    return sent;
  }

  /** At the first of its route's targets. Infinity while it has not arrived. */
  arrivalOf(number) {
    const [target] = this.routes[number % this.routes.length].targets;
    return this.arrivals.get(`${number} ${target}`) ?? Number.POSITIVE_INFINITY;
  }

  arrived() {
    return reach("webhooks arrived", this.expected, () => this.arrivals.size);
  }

  /** For replays: `count` of the webhooks are to arrive once more. */
  expectAgain(count) {
    this.arrivals.clear();
    this.expected = count;
  }

  /** At random, so that each route's webhooks meet every isolate. */
  #nextOrigin() {
    const { origins } = this.routes[0];
    return origins[Math.floor(Math.random() * origins.length)];
  }

  async #post(sender, number = ++lastNumber) {
    const { path, targets } = this.routes[number % this.routes.length];
    const body = this.bodyOf(number);
    let headers = `x-flow: ${this.id}\r\nx-number: ${number}\r\n`;
    if (this.secret) {
      const signature = body
        .reduce((hmac, part) => hmac.update(part), createHmac("sha256", this.secret))
        .digest("hex");
      headers += `${SIGNATURE_HEADER}: ${signature}\r\n`;
    }
    this.expected += targets.length;
    for (let resends = 0; ; resends++) {
      const status = await sender.post(path, headers, body);
      if (status === 200) return number;
      if (status !== 503 || resends === RESENDS) throw new Error(`Ingress answered ${status}`);
      this.resent++;
      await sleep(RESEND_MS);
    }
  }
}
