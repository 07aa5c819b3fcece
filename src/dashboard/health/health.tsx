import type { ReactNode } from "react";
import type { Page } from "../../model/common";
import type { Connection } from "../../model/connections";
import type { Destination } from "../../model/destinations";
import type { AttemptRecord } from "../../model/history";
import type { DestinationStatus } from "../../model/metrics";
import { useOpenAlerts } from "../alerts/alert-list";
import { useCatalog } from "../api/catalog";
import { useApi } from "../api/queries";
import { useIsStale } from "../api/staleness";
import { formatDuration, formatRelative } from "../lib/format";
import { Badge } from "../ui/badges";
import type { Tone } from "../ui/layout";

/** Worst first. */
const TONES = {
  "Breaker open": "bad",
  Failing: "bad",
  "Has failures": "warn",
  "No tunnel": "warn",
  Paused: "hold",
  Backlog: "info",
  Healthy: "good",
  Disabled: "plain",
  Unknown: "plain",
} as const satisfies Record<string, Tone>;

export type Health = keyof typeof TONES;

export const severity = (health: Health): number => Object.keys(TONES).indexOf(health);
export const toneOf = (health: Health): Tone => TONES[health];

/** A destination is failing when this many of its latest attempts have. */
const FAILING_RUN = 3;
/** Less than this is the ordinary time in transit. */
const BACKLOG_AGE_MS = 5000;

export interface InstanceHealth {
  error: Error | null;
  /** False while backlogs are unknown, when zero would be a false comfort. */
  known: boolean;
  statusOf: (destinationId: string) => DestinationStatus | undefined;
  ofDestination: (destination: Destination) => Health;
  ofConnection: (connection: Connection) => Health;
}

/** The health of every route, from the same few calls however many routes there are. */
export function useHealth(): InstanceHealth {
  const { connections } = useCatalog();
  const alerts = useOpenAlerts().data?.models ?? [];
  const statuses = useApi<{ models: DestinationStatus[] }>("/destinations/status", { every: 3000 });
  const latest = useApi<Page<AttemptRecord>>("/attempts?from=now-5m", { every: 3000 });
  // Read apart, so that a busy healthy destination cannot crowd out a quiet one's failures.
  const failures = useApi<Page<AttemptRecord>>("/attempts?from=now-5m&status=FAILED", {
    every: 3000,
  });
  const stale = useIsStale();
  const reads = [statuses, latest, failures];
  const statusOf = (id: string) =>
    statuses.data?.models.find(({ destination_id }) => destination_id === id);

  const judge = (
    key: "destination_id" | "connection_id",
    id: string,
    status?: DestinationStatus,
  ): Health => {
    if (stale || reads.some(({ data }) => !data)) return "Unknown";
    const own = <Item extends Record<typeof key, string | null>>(items: Item[] = []): Item[] =>
      items.filter((item) => item[key] === id);
    const run = own(latest.data?.models).slice(0, FAILING_RUN);
    if (status?.breaker && status.breaker.state !== "closed") return "Breaker open";
    if (run.length > 0 && run.every((attempt) => attempt.status === "FAILED")) return "Failing";
    if (
      own(failures.data?.models).length ||
      own(alerts).some(({ type }) => type.endsWith("_failed"))
    )
      return "Has failures";
    if (status?.tunnel_connected === false) return "No tunnel";
    return key === "destination_id" && (status?.oldest_waiting_age ?? 0) > BACKLOG_AGE_MS
      ? "Backlog"
      : "Healthy";
  };

  return {
    error: reads.find(({ error }) => error)?.error ?? null,
    known: statuses.data !== undefined,
    statusOf,
    ofConnection: ({ id, disabled_at, paused_at, destination }) => {
      if (disabled_at || destination.disabled_at) return "Disabled";
      return paused_at ? "Paused" : judge("connection_id", id, statusOf(destination.id));
    },
    ofDestination: ({ id, disabled_at }) => {
      if (disabled_at) return "Disabled";
      const feeding = connections.filter((each) => each.destination_id === id && !each.disabled_at);
      return feeding.length > 0 && feeding.every((each) => each.paused_at)
        ? "Paused"
        : judge("destination_id", id, statusOf(id));
    },
  };
}

export function HealthBadge({ health }: { health: Health }): ReactNode {
  return <Badge tone={TONES[health]}>{health}</Badge>;
}

export const oldestWaiting = (status: DestinationStatus | undefined): string =>
  status?.oldest_waiting_age == null ? "–" : formatDuration(status.oldest_waiting_age);

export function timeToDrain(status: DestinationStatus | undefined): string {
  if (!status?.backlog) return "–";
  if (status.held === status.backlog) return "Held";
  if (status.estimated_drain_time === null) return "Not moving";
  return formatDuration(Math.max(status.estimated_drain_time, 1000));
}

export function nextProbe(status: DestinationStatus | undefined): string | undefined {
  const at = status?.breaker?.next_probe_at;
  return at ? `Next probe ${formatRelative(at)}` : undefined;
}
