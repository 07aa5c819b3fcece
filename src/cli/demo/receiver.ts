import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

/**
 * Billing is down from `start` to `end` of every cycle. The first outage comes soon, so that there
 * is one to repair.
 */
const OUTAGE_MS = { cycle: 300_000, start: 15_000, end: 75_000 };

export interface Receiver {
  url: string;
  close: () => Promise<void>;
}

function answer(path: string, uptime: number): [status: number, body: object] {
  const phase = uptime % OUTAGE_MS.cycle;
  if (path === "/billing" && phase >= OUTAGE_MS.start && phase < OUTAGE_MS.end) {
    return [
      503,
      { error: "database_unavailable", detail: "connection pool exhausted after 5000 ms" },
    ];
  }
  if (path === "/warehouse" && randomInt(12) === 0) return [500, { error: "stock_lock_timeout" }];
  return [200, { received: true }];
}

/** Stands in for a company's services, on loopback: one has outages, and one fails now and then. */
export async function startReceiver(): Promise<Receiver> {
  const started = Date.now();
  const server = createServer((request, response) => {
    request.resume();
    const [status, body] = answer(request.url ?? "", Date.now() - started);
    const reply = (): void =>
      void response
        .writeHead(status, { "content-type": "application/json" })
        .end(JSON.stringify(body));
    setTimeout(reply, status === 200 ? randomInt(15, 120) : randomInt(200, 600)).unref();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: async () => {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}
