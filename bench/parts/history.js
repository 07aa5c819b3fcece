// Reads of a large archive under the model, at a tenth of its size and then at its whole size. A
// webhook is three records: its request, its event and its attempt.
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { median, timeRuns } from "../support/statistics.js";
import { timeDashboard } from "./dashboard.js";
import { latencies } from "./paced.js";
import { figure, pipelinePart } from "./pipeline.js";

const RECORDS = 10_000_000;
const WEBHOOKS_PER_CHUNK = 4000;
/** Microseconds between two webhooks: a billion records a month. */
const GAP = 7776;
const LIVE_RATE = 100;
const RUNS = 5;

const queries = ({ requestId, number }) => ({
  "list events": "/events",
  "list events, oldest first": "/events?dir=asc",
  "list failed events": "/events?status=FAILED",
  "list requests, oldest first": "/requests?dir=asc",
  "list attempts of a past minute": "/attempts?from=now-21m&to=now-20m",
  "count events": "/events/count",
  "count failed events since a moment": "/events/count?status=FAILED&from=now-20m",
  "attempt metrics, a day": "/metrics/attempts",
  "trace an old request": `/requests/${requestId}/trace`,
  "search requests for a rare value": `/requests?value=order-${number}`,
  "search events for a rare value": `/events?value=order-${number}`,
  "search requests for an absent value": "/requests?value=no-such-value",
});

const bytesUnder = (folder, name) =>
  readdirSync(folder, { recursive: true })
    .filter((path) => path.includes(name) && path.endsWith(".sqlite"))
    .reduce((sum, path) => sum + statSync(join(folder, path)).size, 0);

async function measure({ subject }, oldest) {
  const figures = {};
  for (const [label, path] of Object.entries(queries(oldest))) {
    figures[`${label}, ms`] = median(await timeRuns(RUNS, () => subject.text("GET", `/v1${path}`)));
  }
  const { d1, r2 } = await subject.control("storedBytes");
  const index = bytesUnder(subject.dataDir, "SearchIndexObject");
  return { ...figures, "D1, MB": d1 / 1e6, "R2, MB": r2 / 1e6, "search index, MB": index / 1e6 };
}

export const history = pipelinePart(["modelled"], async (trial, scaled, { note }) => {
  const { subject } = trial;
  const route = await trial.route();
  const { sourceId, connectionIds } = route;
  const flow = trial.flow(route, { answerAfterMs: subject.model.latency.receiverReply });
  // Takes the connection's cursor past the times of what is seeded, which it would otherwise send.
  await flow.pace(1, 1);
  await flow.arrived();
  await trial.recorded();
  const place = {
    sourceId,
    connectionId: connectionIds[0],
    newest: (Date.now() - 60_000) * 1000,
    gap: GAP,
  };
  const [sizes, results] = [[scaled(RECORDS / 10), scaled(RECORDS)], []];
  let oldest = { number: -1 };
  for (const records of sizes) {
    while (3 * (oldest.number + 1) < records) {
      const requestId = await subject.seed({
        ...place,
        first: oldest.number + 1,
        count: WEBHOOKS_PER_CHUNK,
      });
      oldest = { requestId, number: oldest.number + WEBHOOKS_PER_CHUNK };
    }
    results.push(await measure(trial, oldest));
  }
  const screens = await timeDashboard(subject, note);

  await flow.pace(LIVE_RATE, 5);
  const [sent] = await Promise.all([flow.pace(LIVE_RATE, 15), measure(trial, oldest)]);
  const { figures: live } = await latencies(`${LIVE_RATE} a second beside those reads`, flow, sent);
  const pairs = Object.keys(results[0]).map((label) => [
    `${sizes.map(figure).join(" / ")} records: ${label}`,
    results.map((figures) => figures[label]),
  ]);
  return { ...Object.fromEntries(pairs), ...screens, ...live };
});
