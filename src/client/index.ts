// `fasthook-edge/client`: the REST API of one instance, for Node, Workers and browsers.
import { Client, type ClientOptions, type Transport } from "./client.js";

export type * from "./api.generated.js";
export * from "./client.js";
export type { CallOptions, Query } from "./operations.js";

export function createClient(options: ClientOptions & { fetch?: Transport<Response> }): Client {
  // A browser's fetch throws if it is called as a method of anything but the window.
  return new Client(options, options.fetch ?? ((url, init) => fetch(url, init)));
}
