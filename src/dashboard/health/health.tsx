// Health and backlogs, as the gateway defines them. Nothing here judges anything itself.
import type { ReactNode } from "react";
import type { Health, Status } from "../../model/schemas/status";
import { type Read, useApi } from "../api/queries";
import { useIsStale } from "../api/staleness";
import { formatDuration, formatNumber, formatRelative } from "../lib/format";
import { Badge } from "../ui/badges";
import type { Tone } from "../ui/layout";

/** Worst first. */
const LOOKS: Record<Health | "unknown", [label: string, tone: Tone]> = {
  breaker_open: ["Breaker open", "bad"],
  failing: ["Failing", "bad"],
  has_failures: ["Has failures", "warn"],
  no_tunnel: ["No tunnel", "warn"],
  paused: ["Paused", "hold"],
  backlog: ["Backlog", "info"],
  healthy: ["Healthy", "good"],
  disabled: ["Disabled", "plain"],
  unknown: ["Unknown", "plain"],
};

/** The figures of one connection or destination. Those that are not known are absent, not zero. */
export interface RouteStatus extends Partial<Omit<Status["destinations"][number], "health">> {
  health: Health | "unknown";
}

export const severity = ({ health }: RouteStatus): number => Object.keys(LOOKS).indexOf(health);
export const toneOf = ({ health }: RouteStatus): Tone => LOOKS[health][1];

export interface InstanceStatus extends Read<Status> {
  of: (connectionOrDestinationId: string) => RouteStatus;
}

export function useStatus(): InstanceStatus {
  const read = useApi<Status>("/status", { every: 2000 });
  const stale = useIsStale();
  const { connections = [], destinations = [] } = read.data ?? {};
  const byId = new Map<string, RouteStatus>([
    ...connections.map((each) => [each.connection_id, each] as const),
    ...destinations.map((each) => [each.destination_id, each] as const),
  ]);
  const of = (id: string): RouteStatus => {
    const found = byId.get(id);
    return found && !stale ? found : { ...found, health: "unknown" };
  };
  return { ...read, of };
}

export function HealthBadge({ of }: { of: RouteStatus }): ReactNode {
  const [label, tone] = LOOKS[of.health];
  return <Badge tone={tone}>{label}</Badge>;
}

export const formatFigure = (value: number | undefined): string =>
  value === undefined ? "–" : formatNumber(value);

export const onHold = (held: number | undefined): string | undefined =>
  held === undefined ? undefined : `${formatNumber(held)} on hold`;

export const oldestWaiting = ({ live }: RouteStatus): string =>
  live?.oldest_waiting_age == null ? "–" : formatDuration(live.oldest_waiting_age);

export function timeToDrain({ backlog, held, live }: RouteStatus): string {
  if (!backlog) return "–";
  if (held === backlog) return "Held";
  const time = live?.estimated_drain_time ?? null;
  return time === null ? "Not moving" : formatDuration(Math.max(time, 1000));
}

export function nextProbe({ live }: RouteStatus): string | undefined {
  const at = live?.breaker?.next_probe_at;
  return at ? `Next probe ${formatRelative(at)}` : undefined;
}
