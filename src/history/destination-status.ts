import { destinationObject, type Env } from "../env";
import { isoTime, isoTimeOrNull } from "../model/schemas/common";
import type { DestinationStatus } from "../model/schemas/metrics";
import { mapInParallel } from "../runtime/waiting";
import { type Waiting, waitingByConnection } from "../store/records/backlog";
import { during } from "../store/records/selection";
import { sumOf, tally } from "../store/records/tally";

/** The time to drain follows from the attempts of this long. */
const RECENT_MS = 10_000;

/** Of one destination, or of all that have a backlog. */
export async function destinationStatuses(env: Env, id?: string): Promise<DestinationStatus[]> {
  const waiting = await waitingByConnection(env, { destinationId: id });
  const ids = id ? [id] : [...new Set(waiting.map((row) => row.destination_id))];
  return liveStatuses(env, ids, waiting);
}

export async function liveStatuses(
  env: Env,
  ids: string[],
  waiting: Waiting[],
): Promise<DestinationStatus[]> {
  const now = Date.now();
  const owners = waiting.map(({ connection_id }) => connection_id);
  const selection = { subject: "attempts", owners, ...during(now - RECENT_MS) } as const;
  const recent = owners.length > 0 ? await tally(env, selection, "owner") : [];
  const attemptsOf = Map.groupBy(recent, ({ bucket }) => bucket);
  const waitingOf = Map.groupBy(waiting, (row) => row.destination_id);

  return mapInParallel(ids, async (destinationId): Promise<DestinationStatus> => {
    const own = waitingOf.get(destinationId) ?? [];
    const live = await destinationObject(env, destinationId).status();
    const backlog = own.reduce((sum, { count }) => sum + count, 0);
    const held = own.reduce((sum, connection) => sum + connection.held, 0);
    const oldestAt =
      own.length > 0 ? Math.min(...own.map((connection) => connection.oldestAt)) : null;
    const attempts = own.flatMap(({ connection_id }) => attemptsOf.get(connection_id) ?? []);
    const delivered = sumOf(attempts.filter(({ facet }) => facet.status === "SUCCESSFUL"));
    const { breaker, rate } = live;
    const limitPerMs = rate ? rate.limit / rate.periodMs : Number.POSITIVE_INFINITY;
    const isPaced =
      rate !== null && live.tokensLeft === 0 && !breaker?.open && delivered === sumOf(attempts);
    const perMs = isPaced ? limitPerMs : Math.min(limitPerMs, delivered / RECENT_MS);
    return {
      destination_id: destinationId,
      backlog,
      held,
      oldest_waiting_at: isoTimeOrNull(oldestAt),
      oldest_waiting_age: oldestAt === null ? null : Math.max(0, now - oldestAt),
      in_flight: live.inFlight,
      tokens_left: live.tokensLeft,
      breaker: breaker && {
        state: breaker.open
          ? live.inFlight > 0 || breaker.nextProbeAt <= now
            ? "half_open"
            : "open"
          : "closed",
        failures: breaker.failures,
        next_probe_at: breaker.open ? isoTime(breaker.nextProbeAt) : null,
      },
      tunnel_connected: live.tunnelConnected,
      estimated_drain_time:
        backlog === held ? 0 : perMs > 0 ? Math.ceil((backlog - held) / perMs) : null,
    };
  });
}
