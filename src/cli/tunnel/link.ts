// The WebSocket over which a CLI destination's events come to this machine, for `tunnel` and
// `listen`. It is opened again whenever it ends, until the instance refuses it for good.
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import WebSocket from "ws";
import { KEY_ENDED } from "../../model/rpc/tunnel";
import { ApiError, type Client, withQuery } from "../client";
import { serviceTokenHeaders } from "../service-token";
import { safeLine, warn } from "../terminal/output";
import { forward, type TunnelRequest, type TunnelResult } from "./forward";

const PING_INTERVAL_MS = 10_000;
const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 10_000;

export interface Link {
  target: URL;
  /** Asked before each connection. */
  destinationId(): Promise<string>;
  /** Runs with each ping. If the instance refuses it, the connection is made anew. */
  renew?(): Promise<unknown>;
  onOpen(destinationId: string): void;
  onDelivery(request: TunnelRequest, result: TunnelResult, ms: number): void;
  signal?: AbortSignal;
}

class KeyEnded extends Error {}

const isLasting = (error: unknown): boolean =>
  error instanceof KeyEnded ||
  (error instanceof ApiError && error.status < 500 && error.status !== 429);

async function deliver(socket: WebSocket, link: Link, frame: string): Promise<void> {
  let delivery: { type?: string; message?: string; jobId: unknown; request?: TunnelRequest } | null;
  try {
    delivery = JSON.parse(frame);
  } catch {
    return;
  }
  if (delivery?.type === "notice") warn(safeLine(`${delivery.message}`));
  if (delivery?.type !== "delivery" || !delivery.request) return;
  const { jobId, request } = delivery;
  const started = Date.now();
  const result = await forward(link.target, request);
  socket.send(JSON.stringify({ type: "delivery_result", jobId, ...result }));
  link.onDelivery(request, result, Date.now() - started);
}

/** A link that dies silently, as when a laptop sleeps, shows as a ping without its pong. */
function keepAlive(socket: WebSocket, link: Link): void {
  let missed = 0;
  const timer = setInterval(() => {
    // A pong can be stuck behind a large body on a slow line, so a few may be missed.
    if (missed++ > 2) return socket.terminate();
    socket.ping();
    link.renew?.().catch((error) => isLasting(error) && socket.terminate());
  }, PING_INTERVAL_MS);
  socket.on("pong", () => (missed = 0)).on("close", () => clearInterval(timer));
}

/** Resolves when an established connection ends, and rejects if none could be made. */
async function attach(client: Client, link: Link): Promise<void> {
  const id = await link.destinationId();
  if (link.signal?.aborted) return;
  const url = client.url.replace(/^http/, "ws") + withQuery("/connect", { destination_id: id });
  const socket = new WebSocket(url, {
    headers: { authorization: `Bearer ${client.apiKey}`, ...serviceTokenHeaders() },
    handshakeTimeout: 15_000,
  });
  const end = (): void => socket.terminate();
  link.signal?.addEventListener("abort", end);
  return new Promise((resolve, reject) => {
    let opened = false;
    socket.on("unexpected-response", async (_request, response) => {
      reject(client.refusal(response.statusCode ?? 0, await text(response).catch(() => "")));
      end();
    });
    socket.on("error", (error) => {
      if (!opened && !link.signal?.aborted) reject(client.unreachable(error));
    });
    socket.on("open", () => {
      opened = true;
      keepAlive(socket, link);
      link.onOpen(id);
    });
    socket.on("message", (frame) => void deliver(socket, link, frame.toString()));
    socket.on("close", (code, reason) => {
      link.signal?.removeEventListener("abort", end);
      if (code !== KEY_ENDED) resolve();
      else reject(new KeyEnded(`The tunnel was closed: ${safeLine(`${reason}`)}.`));
    });
  });
}

/** Returns only when `link.signal` aborts. Throws if the first connection fails. */
export async function stayAttached(client: Client, link: Link): Promise<void> {
  const { signal } = link;
  await attach(client, link);
  for (let wait = FIRST_WAIT_MS; !signal?.aborted; wait = Math.min(wait * 2, LONGEST_WAIT_MS)) {
    if (wait === FIRST_WAIT_MS) warn("The connection ended. Reconnecting; events wait meanwhile.");
    try {
      await sleep(wait, undefined, { signal });
      await attach(client, link);
      wait = FIRST_WAIT_MS / 2;
    } catch (error) {
      if (isLasting(error)) throw error;
    }
  }
}
