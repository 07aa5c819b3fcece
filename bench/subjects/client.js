import { randomBytes } from "node:crypto";
import { WANTED_TYPE } from "../traffic/bodies.js";
import { SIGNATURE_HEADER } from "../traffic/flow.js";

export const KEYS = {
  FASTHOOK_API_KEY: `fhp_${randomBytes(32).toString("hex")}`,
  FASTHOOK_ENCRYPTION_KEY: randomBytes(32).toString("hex"),
};

let lastName = 0;
const named = (kind) => ({ name: `${kind}-${++lastName}` });

/** Drives a gateway through its REST API. The Node stack answers the same calls. */
export class Client {
  constructor(name, url, extras) {
    Object.assign(this, { name, url }, extras);
  }

  async text(method, path, body) {
    const headers = { authorization: `Bearer ${KEYS.FASTHOOK_API_KEY}` };
    const response = await fetch(this.url + path, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path} answered ${response.status}: ${text}`);
    return text;
  }

  async call(method, path, body) {
    return JSON.parse(await this.text(method, path, body));
  }

  async count(statuses) {
    return (await this.call("GET", `/v1/events/count${statuses ? `?status=${statuses}` : ""}`))
      .count;
  }

  /** Every connection filters, deduplicates and retries. `others` are destinations in full. */
  async route({ urls, destinationIds, secret, concurrency = 64, others = [], ...ruleSettings }) {
    const auth = secret && {
      auth_type: "HMAC",
      auth: { signature_header: SIGNATURE_HEADER, secret },
    };
    const source = await this.#create("source", { config: { ...auth } });
    const rules = await this.#rules(ruleSettings);
    const route = { url: source.url, sourceId: source.id, destinationIds: [], connectionIds: [] };
    const plain = urls.map((url) => ({ config: { url, max_concurrency: concurrency } }));
    for (const [position, destination] of [...plain, ...others].entries()) {
      const destinationId =
        destinationIds?.[position] ?? (await this.#create("destination", destination)).id;
      const connection = { source_id: source.id, destination_id: destinationId, rules };
      route.destinationIds.push(destinationId);
      route.connectionIds.push((await this.#create("connection", connection)).id);
    }
    return route;
  }

  async #rules({ dedupWindow = 300_000, retry, isOrdered, isFair, code }) {
    const transformation = code && (await this.#create("transformation", { code }));
    return [
      { type: "deduplicate", window: dedupWindow, include_fields: ["body.id"] },
      transformation && { type: "transform", transformation_id: transformation.id },
      { type: "filter", body: { type: WANTED_TYPE } },
      isOrdered && { type: "order", key_fields: ["body.customer"] },
      isFair && { type: "fair", key_fields: ["body.customer"] },
      { type: "retry", strategy: "linear", interval: 1000, count: 5, ...retry },
    ].filter(Boolean);
  }

  #create(kind, settings) {
    return this.call("POST", `/v1/${kind}s`, { ...named(kind), ...settings });
  }
}
