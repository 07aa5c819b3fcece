import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import WebSocket from "ws";
import type { Destination } from "../../model/destinations";
import { KEY_ENDED } from "../../model/tunnel";
import { ApiError, type Client, withQuery } from "../client";
import { resolveId } from "../filters";
import { serviceTokenHeaders } from "../service-token";
import { print, safeLine, warn } from "../terminal/output";
import { forward, NO_ANSWER, parseTarget, type TunnelRequest } from "./forward";

const PING_INTERVAL_MS = 30_000;
const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 15_000;

class KeyEnded extends Error {}

async function chooseDestination(client: Client, given: string | undefined): Promise<string> {
  if (given !== undefined) return resolveId(client, "destinations", given);
  const found = (await client.all<Destination>("/destinations")).filter(
    ({ type }) => type === "CLI",
  );
  if (found.length > 1)
    throw new Error(`Pass --destination with one of: ${found.map(({ name }) => name).join(", ")}`);
  if (!found[0])
    throw new Error(
      "There is no CLI destination. Run: fasthook destinations create --name laptop --type CLI",
    );
  return found[0].id;
}

async function deliver(socket: WebSocket, target: URL, frame: string): Promise<void> {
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
  const result = await forward(target, request);
  socket.send(JSON.stringify({ type: "delivery_result", jobId, ...result }));
  const outcome = `${result.status === NO_ANSWER ? "could not reach" : result.status} ${result.statusText}  ${Date.now() - started} ms`;
  print(
    safeLine(
      `${new Date().toISOString()}  ${request.eventId}  ${request.method} ${request.path}  ${outcome}`,
    ),
  );
}

/** A link that dies silently, as when a laptop sleeps, shows as a ping without its pong. */
function keepAlive(socket: WebSocket): void {
  let answered = true;
  const timer = setInterval(() => {
    if (!answered) return socket.terminate();
    answered = false;
    socket.ping();
  }, PING_INTERVAL_MS);
  socket.on("pong", () => (answered = true)).on("close", () => clearInterval(timer));
}

/** Resolves when an established connection ends, and rejects if none could be made. */
function attach(client: Client, destinationId: string, target: URL): Promise<void> {
  const url =
    client.url.replace(/^http/, "ws") + withQuery("/connect", { destination_id: destinationId });
  const socket = new WebSocket(url, {
    headers: { authorization: `Bearer ${client.apiKey}`, ...serviceTokenHeaders() },
    handshakeTimeout: 15_000,
  });
  return new Promise((resolve, reject) => {
    let opened = false;
    socket.on("unexpected-response", async (_request, response) => {
      reject(client.refusal(response.statusCode ?? 0, await text(response).catch(() => "")));
      socket.terminate();
    });
    socket.on("error", (error) => opened || reject(client.unreachable(error)));
    socket.on("open", () => {
      opened = true;
      keepAlive(socket);
      warn(`Connected. Events for ${destinationId} go to ${target.href}`);
    });
    socket.on("message", (frame) => void deliver(socket, target, frame.toString()));
    socket.on("close", (code, reason) => {
      if (code === KEY_ENDED)
        reject(new KeyEnded(`The tunnel was closed: ${safeLine(`${reason}`)}.`));
      else resolve();
    });
  });
}

export async function runTunnel(
  client: Client,
  options: { destination?: string; to: string },
): Promise<never> {
  const target = parseTarget(options.to);
  const destinationId = await chooseDestination(client, options.destination);
  await attach(client, destinationId, target);
  for (let wait = FIRST_WAIT_MS; ; wait = Math.min(wait * 2, LONGEST_WAIT_MS)) {
    if (wait === FIRST_WAIT_MS) warn("The connection ended. Reconnecting; events wait meanwhile.");
    await sleep(wait);
    try {
      await attach(client, destinationId, target);
      wait = FIRST_WAIT_MS / 2;
    } catch (error) {
      if (error instanceof KeyEnded) throw error;
      if (error instanceof ApiError && error.status < 500 && error.status !== 429) throw error;
    }
  }
}
