import { createServer } from "node:net";
import { listen } from "../support/machine.js";
import { headerOf, onMessages } from "./messages.js";

const ACCEPTED = "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok";
const REFUSED = "HTTP/1.1 503 Service Unavailable\r\ncontent-length: 4\r\n\r\nbusy";

/** The receiver. It hands each webhook to the flow that sent it, which decides on the answer. */
export async function startSink(scope) {
  const flows = [];
  const sockets = new Set();
  const server = createServer((socket) => {
    sockets.add(socket);
    socket.on("error", () => {}).on("close", () => sockets.delete(socket));
    onMessages(socket, (head) => {
      const flow = flows[headerOf(head, "x-flow")];
      const target = /^\S+ \/(\d+)/.exec(head)[1];
      const answer = () =>
        socket.write(flow.receive(Number(headerOf(head, "x-number")), target) ? ACCEPTED : REFUSED);
      if (flow.answerAfterMs) setTimeout(answer, flow.answerAfterMs);
      else answer();
    });
  });
  const origin = await listen(server);
  scope.onEnd(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { flows, urlOf: (target) => `${origin}/${target}` };
}
