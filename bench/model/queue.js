import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { listen } from "../support/machine.js";
import { drawLatency } from "./worker/latency.js";

/**
 * The Queue, as a loopback server that takes lists of messages. It starts with one consumer, and
 * gains one when a batch ends with messages waiting. `consume` must not reject.
 */
export function startQueue(scope, { queue, latency, variation }, consume) {
  const waiting = [];
  let [consumers, busy, idleSince] = [1, 0, 0];

  function startConsumers() {
    if (busy === 0 && Date.now() - idleSince > queue.idleAfterMs) consumers = 1;
    for (; busy < consumers && waiting.length > 0; busy++)
      void consume(waiting.shift()).then(onEnd);
  }

  function onEnd() {
    busy--;
    idleSince = Date.now();
    if (waiting.length > 0 && consumers < queue.maxConsumers) consumers++;
    startConsumers();
  }

  function onArrival(body) {
    waiting.push(body);
    startConsumers();
  }

  const server = createServer(async (request, response) => {
    const messages = await json(request).catch(() => []);
    response.end();
    for (const { body, delaySeconds = 0 } of messages) {
      const ms = drawLatency(latency.queueDelivery, variation) + delaySeconds * 1000;
      setTimeout(onArrival, ms, body).unref();
    }
  });
  scope.onEnd(() => server.close().closeAllConnections());
  return listen(server);
}
