import { median, percentile } from "../support/statistics.js";
import { ALL_SUBJECTS, GATEWAYS, LOCAL_SUBJECTS, pipelinePart } from "./pipeline.js";

export const PLAIN_COUNT = 20_000;
export const SECRET = "a secret that the provider shares";
export const TRANSFORMATION = `addHandler("transform", (request) => {
  const { id, type, customer, data } = request.body;
  request.headers["x-customer"] = customer;
  const items = data.lines.map((line) => line.id);
  request.body = { id, type, customer, total: data.total / 100, items };
  return request;
});`;

const throughput = (label, { subjects = GATEWAYS, count, connections, routes = 1, route, flow }) =>
  pipelinePart(subjects, async (trial, scaled) => {
    const made = await trial.routes(routes, route);
    return {
      [`${label}, per second`]: await trial.warmRate(
        trial.flow(made, flow),
        scaled(count),
        connections,
      ),
    };
  });

const relayed = (label, options) => throughput(label, { subjects: LOCAL_SUBJECTS, ...options });

const lone = pipelinePart(ALL_SUBJECTS, async (trial, scaled) => {
  const flow = trial.flow(await trial.route());
  await trial.rate(flow, scaled(1000));
  await flow.trickle(25, (sent) => sent < 10);
  const waits = await flow.trickle(25, (sent) => sent < scaled(100));
  await trial.recorded();
  return {
    "Lone webhook, send to arrival, ms (p50 / p95)": [median(waits), percentile(waits, 0.95)],
  };
});

export const THROUGHPUT_PARTS = {
  "1kb": relayed("1 KB", { count: PLAIN_COUNT }),
  "20kb": relayed("20 KB", { count: 2500, flow: { bytes: 20 * 1024 } }),
  "1mb": relayed("1 MB over 8 connections", {
    count: 100,
    connections: 8,
    flow: { bytes: 2 ** 20 },
  }),
  "fan-out": relayed("Fan-out of ten, deliveries", { count: 1000, route: { fanOut: 10 } }),
  routes: relayed("200 sources and destinations", { count: PLAIN_COUNT, routes: 200 }),
  signed: throughput("HMAC-signed", {
    count: PLAIN_COUNT,
    route: { secret: SECRET },
    flow: { secret: SECRET },
  }),
  transformed: throughput("Transformed", { count: PLAIN_COUNT, route: { code: TRANSFORMATION } }),
  ordered: throughput("Ordered, 1,000 keys", { count: PLAIN_COUNT, route: { isOrdered: true } }),
  slow: throughput("500 ms receiver, 200 at once (at best 400)", {
    count: 2000,
    route: { concurrency: 200 },
    flow: { answerAfterMs: 500 },
  }),
  storm: throughput("Retry storm (two 503s each, 1 s apart)", {
    count: 4000,
    flow: { refuses: (_, attempt) => attempt <= 2 },
  }),
  lone,
};
