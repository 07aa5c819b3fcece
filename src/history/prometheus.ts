import type { Env } from "../env";
import { openAlerts } from "../store/alerts";
import { databaseSize } from "../store/log/spool";
import { waitingByConnection } from "../store/records/backlog";
import { percentile } from "../store/records/latency";
import { during } from "../store/records/selection";
import { sumOf, type Tally, tally } from "../store/records/tally";
import { liveRecords } from "../store/settings/names";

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

type Counted = "requests" | "events" | "attempts";
type ByOwner<S extends Counted> = Map<unknown, Tally<S>[]>;

const statusOf = ({ facet }: { facet: { status: string; ignored_reason?: string } }): string =>
  facet.ignored_reason ? "ignored" : facet.status.toLowerCase();

const byStatus = (
  tallies: ByOwner<"requests"> | ByOwner<"events"> | ByOwner<"attempts">,
  owners: Labels[],
  idLabel: string,
): Sample[] =>
  owners.flatMap((labels) => {
    const all: { facet: { status: string }; n: number }[] = tallies.get(labels[idLabel]) ?? [];
    return [...Map.groupBy(all, statusOf)].map(
      ([status, own]): Sample => [{ ...labels, status }, sumOf(own)],
    );
  });

/** Counts are gauges, not counters: a status changes, and retention takes records away. */
export async function prometheusText(env: Env): Promise<string> {
  const now = Date.now();
  const live = await liveRecords(env.DB);
  const sources = live.sources.map(({ id, name }) => ({ source_id: id, source: name }));
  const destinations = live.destinations.map(({ id, name }) => ({
    destination_id: id,
    destination: name,
  }));
  const connections = live.connections.map(({ id, name, source_id, destination_id }) => ({
    connection_id: id,
    connection: name,
    source_id,
    destination_id,
  }));
  const byOwner = async <S extends Counted>(subject: S, from?: number): Promise<ByOwner<S>> =>
    Map.groupBy(await tally(env, { subject, ...during(from) }, "owner"), ({ bucket }) => bucket);
  const recent = now - RECENT_MS;
  const attempts = await byOwner("attempts", recent);
  const waiting = Map.groupBy(
    await waitingByConnection(env),
    ({ destination_id }) => destination_id,
  );
  const connectionsOf = Map.groupBy(connections, ({ destination_id }) => destination_id);
  const perDestination = (measure: (id: string) => number): Sample[] =>
    destinations.map((labels) => [labels, measure(labels.destination_id)]);
  const latencies = destinations.flatMap((labels) => {
    const own = (connectionsOf.get(labels.destination_id) ?? []).flatMap(
      ({ connection_id }) =>
        attempts.get(connection_id)?.map(({ facet, n }) => ({ ...facet, n })) ?? [],
    );
    return own.length > 0
      ? QUANTILES.map(
          (share): Sample => [{ ...labels, quantile: `${share}` }, percentile(own, share) / 1000],
        )
      : [];
  });
  const alerts = await openAlerts(env.DB);

  return [
    family(
      "fasthook_requests",
      "gauge",
      "Stored requests.",
      byStatus(await byOwner("requests"), sources, "source_id"),
    ),
    family(
      "fasthook_events",
      "gauge",
      "Stored events.",
      byStatus(await byOwner("events"), connections, "connection_id"),
    ),
    family(
      "fasthook_recent_requests",
      "gauge",
      "Requests of the last five minutes.",
      byStatus(await byOwner("requests", recent), sources, "source_id"),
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
    family("fasthook_open_alerts", "gauge", "Alerts that are open.", [[{}, alerts.length]]),
    family("fasthook_database_size_bytes", "gauge", "Size of the D1 database.", [
      [{}, await databaseSize(env.DB)],
    ]),
  ].join("");
}
