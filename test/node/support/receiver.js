import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

/**
 * A loopback server that records its calls. Its `status` and `reply` can be changed while it runs.
 */
export async function startReceiver(status = 200) {
  const receiver = { status, reply: "ok", calls: [] };
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    receiver.calls.push({ method, url, headers, bytes: await buffer(request).catch(() => null) });
    response.writeHead(receiver.status).end(receiver.reply);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  receiver.port = server.address().port;
  receiver.url = `http://127.0.0.1:${receiver.port}`;
  receiver.close = () => {
    server.close();
    server.closeAllConnections();
  };
  return receiver;
}
