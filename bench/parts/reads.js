import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { CLI, cliEnvironment, startServe } from "../subjects/serve.js";
import { scoped } from "../support/scope.js";
import { median, timeRuns } from "../support/statistics.js";
import { Trial } from "../traffic/trial.js";
import { timeDashboard } from "./dashboard.js";
import { figure } from "./pipeline.js";
import { seed } from "./seed.js";
import { PLAIN_COUNT } from "./throughput.js";

const RUNS = 5;

const queries = ({ id, source_id, destination_id }) => ({
  "list events": "/events",
  "list events, with payloads": "/events?include=data",
  "list failed events": "/events?status=FAILED",
  "list unresolved events": "/events?unresolved=true",
  "list a connection's old day": `/events?connection_id=${id}&from=now-21d&to=now-20d`,
  "list with no match": `/events?destination_id=${destination_id}&response_status=418`,
  "list events, oldest first": "/events?dir=asc",
  "list requests": "/requests",
  "list a source's requests of a week": `/requests?source_id=${source_id}&from=now-7d`,
  "list attempts": "/attempts",
  "list failed attempts": "/attempts?status=FAILED",
  "count events": "/events/count",
  "count failed events of a week": "/events/count?status=FAILED&from=now-7d",
  "count requests": "/requests/count",
  "event metrics, an hour": "/metrics/events?from=now-1h",
  "event metrics, a day by the minute": "/metrics/events?granularity=1m",
  "event metrics, 30 days": "/metrics/events?from=now-30d",
  "a source's request metrics, 30 days": `/metrics/requests?from=now-30d&source_id=${source_id}`,
  "attempt metrics, a day": "/metrics/attempts",
  "attempt metrics, 30 days by the hour": "/metrics/attempts?from=now-30d&granularity=1h",
  "Prometheus metrics": "/metrics/prometheus",
  "search requests for common text": "/requests?q=zoe@example.com",
  "search requests for absent text": "/requests?q=no-such-text",
  "search events for absent text": "/events?q=no-such-text",
});

async function timeApi(gateway) {
  const [connection] = (await gateway.call("GET", "/v1/connections?dir=asc")).models;
  const figures = {};
  for (const [label, path] of Object.entries(queries(connection))) {
    figures[`API: ${label}, ms`] = median(
      await timeRuns(RUNS, () => gateway.text("GET", `/v1${path}`)),
    );
  }
  return figures;
}

async function timeCli(scope, gateway) {
  const env = { ...cliEnvironment(scope), FASTHOOK_URL: gateway.url };
  const time = async (...args) =>
    median(await timeRuns(RUNS, () => promisify(execFile)(process.execPath, args, { env })));
  return {
    "CLI: fasthook events list, ms": await time(CLI, "events", "list"),
    "CLI: node -e 0, ms": await time("-e", "0"),
  };
}

const measure = ({ scaled, note }, dataDir) =>
  scoped(async (scope) => {
    const gateway = await startServe(scope, { dataDir });
    const trial = await Trial.start(scope, gateway);
    const flow = trial.flow(await trial.route());
    const figures = {
      ...(await timeApi(gateway)),
      ...(await timeCli(scope, gateway)),
      ...(await timeDashboard(gateway, note)),
    };
    return { ...figures, "1 KB, per second": await trial.warmRate(flow, scaled(PLAIN_COUNT)) };
  });

export const reads = {
  subjects: ["gateway"],
  async run(context) {
    const dataDir = context.scope.folder();
    const events = await seed(dataDir, context.scaled(60_000));
    const [empty, full] = [await measure(context), await measure(context, dataDir)];
    const pairs = Object.keys(empty).map((label) => [
      `${label} (empty / full)`,
      [empty[label], full[label]],
    ]);
    return { "Events in the full instance": figure(events), ...Object.fromEntries(pairs) };
  },
};
