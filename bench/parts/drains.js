// One backlog, drained by single POSTs, by batches and by a consumer that pulls.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { listen } from "../support/machine.js";
import { perSecond } from "../support/statistics.js";
import { reach, sleep } from "../support/wait.js";
import { FILLING_CONNECTIONS, untilWaiting } from "./backlogs.js";
import { figure, pipelinePart } from "./pipeline.js";

const ITEMS = 1000;
const CONSUMERS = 4;

async function startBatchReceiver(scope, take) {
  const server = createServer(async (request, response) => {
    await take(await json(request));
    response.end("ok");
  });
  scope.onEnd(() => server.close().closeAllConnections());
  return listen(server);
}

async function consume(subject, destinationId, take, isDone) {
  const call = (action, body) =>
    subject.call("POST", `/v1/destinations/${destinationId}/${action}`, body);
  while (!isDone()) {
    const { models } = await call("pull", { limit: ITEMS, wait: 200 });
    if (models.length === 0) continue;
    await take(models);
    await call("ack", { receipts: models.map(({ receipt }) => receipt) });
  }
}

/** Under the model, a receiver takes its assumed time for a request, however many events it has. */
export const drains = pipelinePart(["modelled", "gateway"], async (trial, scaled) => {
  const { subject, scope } = trial;
  const count = scaled(10_000);
  const answerAfterMs = subject.model?.latency.receiverReply;
  const [batched, pulled] = [new Set(), new Set()];
  const into = (seen) => async (items) => {
    await sleep(answerAfterMs ?? 0);
    for (const { event_id } of items) seen.add(event_id);
  };
  const url = await startBatchReceiver(scope, into(batched));
  const route = await trial.route({
    others: [{ config: { url, batch: { max_events: ITEMS, max_wait: 100 } } }, { type: "PULL" }],
  });
  const turn = (action, id) => subject.call("POST", `/v1/connections/${id}/${action}`);
  for (const id of route.connectionIds) await turn("pause", id);
  const flow = trial.flow(route, { answerAfterMs });
  await flow.send(count, FILLING_CONNECTIONS);
  await untilWaiting(subject, 3 * count);

  const pullAll = () =>
    consume(subject, route.destinationIds[2], into(pulled), () => pulled.size === count);
  const ways = [
    () => flow.arrived(),
    () => reach("events arrived in batches", count, () => batched.size),
    () => Promise.all(Array.from({ length: CONSUMERS }, pullAll)),
  ];
  const rates = [];
  for (const [position, arrived] of ways.entries()) {
    const startedAt = performance.now();
    await Promise.all([turn("unpause", route.connectionIds[position]), arrived()]);
    await reach("were recorded", (position + 1) * count, () => subject.count("SUCCESSFUL"), 50);
    rates.push(perSecond(count, startedAt));
  }
  const label = `Draining ${figure(count)}`;
  return {
    [`${label}, a second (single / batched / pulled)`]: rates,
    [`${label}, ÷ single (batched / pulled)`]: rates.slice(1).map((rate) => rate / rates[0]),
  };
});
