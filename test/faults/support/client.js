import { exchange } from "./loopback.js";

export const ADMIN_KEY = `fhp_${"a".repeat(64)}`;
export const ENCRYPTION_KEY = "b".repeat(64);

/** The API of the gateway at `this.url`. */
export class Client {
  url;

  attempt(method, path, body) {
    const headers = { authorization: `Bearer ${ADMIN_KEY}` };
    return exchange(method, `${this.url}/v1${path}`, body && JSON.stringify(body), headers);
  }

  /** A call that must succeed. */
  async api(method, path, body) {
    const { status, text } = await this.attempt(method, path, body);
    if (status < 200 || status > 299) throw new Error(`${method} ${path}: ${status} ${text}`);
    return JSON.parse(text);
  }

  /** Every page of a list, oldest first. */
  async list(path, filter = {}) {
    const records = [];
    for (let page = {}; page;) {
      const query = new URLSearchParams({ ...filter, ...page, limit: 255, dir: "asc" });
      const { models, next } = await this.api("GET", `${path}?${query}`);
      records.push(...models);
      page = next && { next };
    }
    return records;
  }

  async count(path, filter = {}) {
    return (await this.api("GET", `${path}/count?${new URLSearchParams(filter)}`)).count;
  }
}
