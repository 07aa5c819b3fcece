import { type Body, MAX_BODY_BYTES } from "../model/message";
import { KEY_ENDED, type TunnelClient } from "../model/rpc/tunnel";
import { randomText } from "../model/syntax/ids";
import { base64Of, bodyOfBytes } from "../rules/body";
import { isolateMemory, OutOfRoom } from "../runtime/memory-budget";
import { nameOf } from "../runtime/object-name";
import { COPIES, ROOM_PATIENCE_MS } from "../store/payloads";
import { type Answer, NotSent, type Outbound, REPLY_BYTES, type Transport } from "./kinds/kind";

interface Pending {
  socket: WebSocket;
  resolve: (answer: Answer) => void;
  reject: (error: Error) => void;
}

type Attachment = TunnelClient & { attachedAt: number };

const clientOf = (socket: WebSocket): Attachment => socket.deserializeAttachment();

const notify = (socket: WebSocket | undefined, message: string): void =>
  socket?.send(JSON.stringify({ type: "notice", message }));

/**
 * Deliveries to `fasthook tunnel`, over hibernating WebSockets. The client that attached last gets
 * them. Earlier ones stand by, and are told when that changes.
 */
export class Tunnel {
  readonly #pending = new Map<string, Pending>();

  constructor(private readonly ctx: DurableObjectState) {}

  get isConnected(): boolean {
    return this.#current() !== undefined;
  }

  attach(who: TunnelClient): Response {
    const earlier = this.#current();
    const { 0: client, 1: server } = new WebSocketPair();
    this.ctx.acceptWebSocket(server);
    const attachedAt = Math.max(Date.now(), earlier ? clientOf(earlier).attachedAt + 1 : 0);
    server.serializeAttachment({ ...who, attachedAt } satisfies Attachment);
    if (earlier) {
      notify(earlier, "Another tunnel has attached, and gets the events until it leaves.");
      notify(server, "Another tunnel was attached. This one gets the events now.");
    }
    return new Response(null, { status: 101, webSocket: client });
  }

  /** What the client had not answered is sent again later, and uses no retry. */
  detach(socket: WebSocket, code = 1000, reason?: string): void {
    if (socket.readyState !== WebSocket.CLOSED) socket.close(code, reason);
    for (const pending of this.#pending.values())
      if (pending.socket === socket) pending.reject(new NotSent());
    const next = this.#current();
    if (next && clientOf(next).attachedAt < clientOf(socket).attachedAt)
      notify(next, "The other tunnel has left. This one gets the events again.");
  }

  closeOpenedWith(keyId: string): void {
    for (const socket of this.#open())
      if (clientOf(socket).keyId === keyId) this.detach(socket, KEY_ENDED, "Its key was revoked");
  }

  #open(): WebSocket[] {
    return this.ctx.getWebSockets().filter((socket) => socket.readyState === WebSocket.OPEN);
  }

  #current(): WebSocket | undefined {
    for (const socket of this.#open()) {
      const { expiresAt } = clientOf(socket);
      if (expiresAt && expiresAt <= Date.now()) socket.close(KEY_ENDED, "Its key has expired");
    }
    return this.#open().sort((a, b) => clientOf(b).attachedAt - clientOf(a).attachedAt)[0];
  }

  receive(socket: WebSocket, frame: string | ArrayBuffer): void {
    let message: Record<string, unknown>;
    try {
      message = { ...JSON.parse(frame as string) };
    } catch {
      return;
    }
    if (message.type === "ping") socket.send('{"type":"pong"}');
    const pending =
      message.type === "delivery_result" ? this.#pending.get(`${message.jobId}`) : undefined;
    if (!pending) return;
    const { status, statusText, headers, body } = message;
    if (typeof status !== "number" || !Number.isInteger(status) || status < 100 || status > 599) {
      pending.reject(new Error(`The tunnel could not reach its target: ${body || statusText}`));
      return;
    }
    const [, retryAfter] =
      Object.entries(headers ?? {}).find(([name]) => name.toLowerCase() === "retry-after") ?? [];
    const text = Buffer.from(typeof body === "string" ? body : "").toString("utf8", 0, REPLY_BYTES);
    pending.resolve({
      status,
      retryAfter: typeof retryAfter === "string" ? retryAfter : null,
      body: text,
    });
  }

  /** A body from R2 has to be in memory whole, as bytes and as a frame, until it is written. */
  readonly transport: Transport = async (outbound, content, signal) => {
    const jobId = randomText(16);
    const { promise, resolve, reject } = Promise.withResolvers<Answer>();
    const write = (body: Body): void => {
      const socket = this.#write(jobId, outbound, body);
      this.#pending.set(jobId, { socket, resolve, reject });
    };
    if (content instanceof ReadableStream) {
      const read = async () => write(bodyOfBytes(await new Response(content).bytes()));
      await isolateMemory.use(COPIES * MAX_BODY_BYTES, ROOM_PATIENCE_MS, read).catch((error) => {
        throw error instanceof OutOfRoom ? new NotSent() : error;
      });
    } else write(content ?? "");
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    return promise.finally(() => {
      signal.removeEventListener("abort", abort);
      this.#pending.delete(jobId);
    });
  };

  #write(jobId: string, { method, url, headers }: Outbound, body: Body): WebSocket {
    const socket = this.#current();
    if (!socket) throw new NotSent();
    const { isFastHookCli } = clientOf(socket);
    if (isFastHookCli && typeof body !== "string")
      throw new Error("This tunnel client cannot carry a binary body. Use `fasthook tunnel`");
    const [, path, query] = /^([^?]*)\??(.*)$/s.exec(url) ?? [];
    const request = {
      method,
      path: isFastHookCli ? url : path,
      query,
      headers,
      ...(typeof body === "string" ? { body } : { body: "", bodyBase64: base64Of(body) }),
      eventId: headers["x-fasthook-event-id"],
      requestId: headers["x-fasthook-request-id"],
      connectionId: headers["x-fasthook-connection-id"],
      destinationId: nameOf(this.ctx),
    };
    socket.send(JSON.stringify({ type: "delivery", jobId, request }));
    return socket;
  }
}
