// The limits that Cloudflare enforces and workerd does not.
import { AsyncLocalStorage } from "node:async_hooks";
import { bytesOf } from "../../support/deployment/bindings.js";
import { journal } from "./journal.js";

export const LIMITS = {
  "pending connections": 6,
  "D1 calls": 1000,
  subrequests: 10_000,
  "call depth": 16,
  parameters: 100,
  "statement bytes": 100_000,
  "string bytes": 2_000_000,
  "message bytes": 128_000,
  "messages in a batch": 100,
  // Ours: a sixteenth of an isolate, as a batch is copied several times on its way.
  "bytes in a batch": 8 * 2 ** 20,
  // Ours: a list counts up to 10,000 records.
  "rows read": 15_000,
};

/** Lets the global `fetch` know whose it is. */
export const running = new AsyncLocalStorage();

const requestIdsIn = (value) => {
  if (typeof value === "string") return value.match(/req_\w+/g) ?? [];
  const isPlain = value && typeof value === "object" && value.byteLength === undefined;
  return isPlain ? Object.values(value).flatMap(requestIdsIn) : [];
};

/** A handler's run, or a Durable Object, whose background work counts against its latest call. */
export class Invocation {
  #pending = 0;
  /** By request id, when a destination last passed that webhook to this invocation. */
  grants = new Map();

  constructor(name, { mayScan = false, crash, path = "" }) {
    Object.assign(this, { name, mayScan, crash, path });
    this.renew(1);
  }

  renew(depth) {
    Object.assign(this, { depth, subrequests: 0, d1Calls: 0 });
    this.check("call depth", depth);
  }

  /** Whatever its shape, a message from a destination grants the webhooks that it names. */
  grantsIn(message) {
    const ids = this.name === "destination" ? requestIdsIn(message) : [];
    return { ids, at: Date.now() };
  }

  noteGrants({ ids, at }) {
    for (const id of ids) this.grants.set(id, at);
  }

  check(limit, value, where = "") {
    if (value > LIMITS[limit]) this.violate(`more than ${LIMITS[limit]} ${limit}`, where);
  }

  violate(what, where = "") {
    journal.violations.add(
      `${this.name}: ${what}${where && ` in ${where.replace(/\s+/g, " ").slice(0, 400)}`}`,
    );
  }

  checkStatement(text, values) {
    this.check("parameters", values.length, text);
    this.check("statement bytes", bytesOf(text), text);
    for (const value of values) this.check("string bytes", bytesOf(value), text);
  }

  /** Counts a call, and returns the function that says it has been answered. */
  open(service) {
    this.check("subrequests", ++this.subrequests);
    if (service === "D1") this.check("D1 calls", ++this.d1Calls);
    let holdsConnection = service !== "objects";
    if (holdsConnection) this.check("pending connections", ++this.#pending, this.path);
    return () => {
      if (holdsConnection) this.#pending--;
      holdsConnection = false;
    };
  }
}
