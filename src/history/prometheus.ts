import { waitingByConnection } from "../store/backlog";
import { ATTEMPTS, EVENTS, type Ledger, REQUESTS } from "../store/lanes";
import { percentile } from "../store/latency";
import { databaseSize } from "../store/spool";
import { all, sql } from "../store/sql";
import { type Span, sumOf, type Tally, tally } from "../store/tally";

const RECENT_MS = 300_000;
const QUANTILES = [0.5, 0.95, 0.99];

type Labels = Record<string, string>;
type Sample = [Labels, number];

function family(name: string, type: "gauge" | "summary", help: string, samples: Sample[]): string {
  const lines = samples.map(([labels, value]) => {
    const pairs = Object.entries(labels).map(
      ([label, text]) => `${label}="${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`,
    );
    return `${name}${pairs.length > 0 ? `{${pairs.join()}}` : ""} ${value}\n`;
  });
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${lines.join("")}`;
}

/** An ignored event's reason is the fifth part of its facet. */
function statusOf({ facet }: Tally): string {
  const parts = JSON.parse(facet);
  return parts[4] ? "ignored" : parts[0].toLowerCase();
}

/** Counts are gauges, not counters: a status changes, and retention takes records away. */
export async function prometheusText(db: D1Database): Promise<string> {
  const now = Date.now();
  const sources = await all<Labels>(
    db,
    sql`SELECT id AS source_id, name AS source FROM sources WHERE deleted_at IS NULL`,
  );
  const destinations = await all<Labels>(
    db,
    sql`SELECT id AS destination_id, name AS destination FROM destinations WHERE deleted_at IS NULL`,
  );
  const connections = await all<Labels>(
    db,
    sql`SELECT id AS connection_id, name AS connection, source_id, destination_id FROM connections WHERE deleted_at IS NULL`,
  );
  const byOwner = async (ledger: Ledger, span: Span): Promise<Map<unknown, Tally[]>> =>
    Map.groupBy(await tally(db, { ledger }, span, "owner"), ({ bucket }) => bucket);
  const byStatus = (tallies: Map<unknown, Tally[]>, owners: Labels[], idLabel: string): Sample[] =>
    owners.flatMap((labels) =>
      [...Map.groupBy(tallies.get(labels[idLabel]) ?? [], statusOf)].map(
        ([status, own]): Sample => [{ ...labels, status }, sumOf(own)],
      ),
    );
  const recent = { from: now - RECENT_MS };
  const attempts = await byOwner(ATTEMPTS, recent);
  const waiting = Map.groupBy(
    await waitingByConnection(db),
    ({ destination_id }) => destination_id,
  );
  const connectionsOf = Map.groupBy(connections, ({ destination_id }) => destination_id);
  const perDestination = (measure: (id: string) => number): Sample[] =>
    destinations.map((labels) => [labels, measure(labels.destination_id as string)]);
  const latencies = destinations.flatMap((labels) => {
    const own = (connectionsOf.get(labels.destination_id) ?? []).flatMap(
      ({ connection_id }) => attempts.get(connection_id) ?? [],
    );
    return own.length > 0
      ? QUANTILES.map(
          (share): Sample => [{ ...labels, quantile: `${share}` }, percentile(own, share) / 1000],
        )
      : [];
  });
  const [alerts] = await all<{ n: number }>(
    db,
    sql`SELECT count(*) AS n FROM alerts WHERE resolved_at IS NULL`,
  );

  return [
    family(
      "fasthook_requests",
      "gauge",
      "Stored requests.",
      byStatus(await byOwner(REQUESTS, {}), sources, "source_id"),
    ),
    family(
      "fasthook_events",
      "gauge",
      "Stored events.",
      byStatus(await byOwner(EVENTS, {}), connections, "connection_id"),
    ),
    family(
      "fasthook_recent_requests",
      "gauge",
      "Requests of the last five minutes.",
      byStatus(await byOwner(REQUESTS, recent), sources, "source_id"),
    ),
    family(
      "fasthook_recent_attempts",
      "gauge",
      "Attempts of the last five minutes.",
      byStatus(attempts, connections, "connection_id"),
    ),
    family(
      "fasthook_backlog_events",
      "gauge",
      "Events that are queued, scheduled or held.",
      perDestination((id) => (waiting.get(id) ?? []).reduce((sum, { count }) => sum + count, 0)),
    ),
    family(
      "fasthook_oldest_waiting_age_seconds",
      "gauge",
      "Age of the oldest unfinished event.",
      perDestination(
        (id) =>
          Math.max(0, ...(waiting.get(id) ?? []).map(({ oldestAt }) => now - oldestAt)) / 1000,
      ),
    ),
    family(
      "fasthook_attempt_latency_seconds",
      "summary",
      "Receivers' latency over the last five minutes.",
      latencies,
    ),
    family("fasthook_open_alerts", "gauge", "Alerts that are open.", [[{}, alerts?.n ?? 0]]),
    family("fasthook_database_size_bytes", "gauge", "Size of the D1 database.", [
      [{}, await databaseSize(db)],
    ]),
  ].join("");
}
