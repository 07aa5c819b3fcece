import { randomText } from "../model/ids";
import { base64Of, bodyOfBytes } from "../rules/body";
import { nameOf } from "../runtime/object-name";
import { type Answer, NotSent, REPLY_BYTES, type Transport } from "./send";

interface Pending {
  socket: WebSocket;
  resolve: (answer: Answer) => void;
  reject: (error: Error) => void;
}

/** Deliveries to `fasthook tunnel`, over hibernating WebSockets. The client that attached last gets them. */
export class Tunnel {
  readonly #pending = new Map<string, Pending>();

  constructor(private readonly ctx: DurableObjectState) {}

  get socket(): WebSocket | undefined {
    const open = this.ctx.getWebSockets().filter((socket) => socket.readyState === WebSocket.OPEN);
    return open.sort((a, b) => b.deserializeAttachment() - a.deserializeAttachment())[0];
  }

  attach(): Response {
    const { 0: client, 1: server } = new WebSocketPair();
    this.ctx.acceptWebSocket(server);
    server.serializeAttachment(Date.now());
    return new Response(null, { status: 101, webSocket: client });
  }

  /** What the client had not answered is sent again later, and uses no retry. */
  detach(socket: WebSocket): void {
    if (socket.readyState !== WebSocket.CLOSED) socket.close(1000);
    for (const pending of this.#pending.values())
      if (pending.socket === socket) pending.reject(new NotSent());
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

  readonly transport: Transport = async ({ method, url, headers }, content, signal) => {
    const body =
      content instanceof ReadableStream
        ? bodyOfBytes(await new Response(content).bytes())
        : (content ?? "");
    const { socket } = this;
    if (!socket) throw new NotSent();
    const [, path, query] = /^([^?]*)\??(.*)$/s.exec(url) ?? [];
    const request = {
      method,
      path,
      query,
      headers,
      ...(typeof body === "string" ? { body } : { body: "", bodyBase64: base64Of(body) }),
      eventId: headers["x-fasthook-event-id"],
      requestId: headers["x-fasthook-request-id"],
      connectionId: headers["x-fasthook-connection-id"],
      destinationId: nameOf(this.ctx),
    };
    const jobId = randomText(16);
    try {
      return await new Promise<Answer>((resolve, reject) => {
        this.#pending.set(jobId, { socket, resolve, reject });
        signal.addEventListener("abort", () => reject(signal.reason));
        socket.send(JSON.stringify({ type: "delivery", jobId, request }));
      });
    } finally {
      this.#pending.delete(jobId);
    }
  };
}
