import { createHash } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { listen } from "./loopback.js";

export const digestOf = (body) => createHash("sha256").update(body).digest("hex");

/**
 * A loopback server that records its calls. `behave` says how to answer one: `{status, afterMs}`,
 * where a null status hangs up. It can be replaced at any time. A reply's body is the call's
 * number, which ties an attempt to its call.
 */
export async function startReceiver(behave = () => ({})) {
  const receiver = {
    calls: [],
    behave,
    accepted: () => receiver.calls.filter(({ status }) => status === 200),
  };
  const server = await listen(async (request, response) => {
    const { headers } = request;
    const call = {
      number: receiver.calls.length,
      eventId: headers["x-fasthook-event-id"],
      requestId: headers["x-fasthook-request-id"],
      connectionId: headers["x-fasthook-connection-id"],
      grantedAt: Number(headers["x-granted-at"]),
      headers,
      at: Date.now(),
    };
    receiver.calls.push(call);
    response.on("close", () => (call.endedAt ??= Date.now()));
    const body = await buffer(request).catch(() => null);
    if (!body) return;
    Object.assign(call, { url: request.url, body, digest: digestOf(body) });
    const { status = 200, afterMs = 0 } = receiver.behave(call);
    setTimeout(() => {
      if (call.endedAt) return;
      Object.assign(call, { status, endedAt: Date.now() });
      if (status === null) response.destroy();
      else response.writeHead(status).end(`${call.number}`);
    }, afterMs).unref();
  });
  return Object.assign(receiver, server);
}
