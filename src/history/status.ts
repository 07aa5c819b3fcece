// The one definition of each route's figures and health. Health follows what is unresolved and the
// last attempt, however long ago that was.
import { type Env, numericVariable } from "../env";
import type { DestinationStatus } from "../model/schemas/metrics";
import { HEALTH, type Health, type Status } from "../model/schemas/status";
import { isConverting } from "../store/format1/convert";
import { waitingByConnection } from "../store/records/backlog";
import { lastAttemptByConnection, unresolvedByConnection } from "../store/records/figures";
import { type LiveConnection, type LiveRecord, liveRecords } from "../store/settings/names";
import { liveStatuses } from "./destination-status";
import { holdsByRouting, holdsOnEverything } from "./retention-holds";

/** Events that have been due for less are on their way, and no backlog to speak of. */
const BACKLOG_AFTER_MS = 60_000;

const isPaused = ({ paused_at }: LiveRecord): boolean => Boolean(paused_at);

export async function instanceStatus(env: Env): Promise<Status> {
  const [{ destinations, connections }, waiting, unresolved, lastAttempts, ...holds] =
    await Promise.all([
      liveRecords(env.DB),
      waitingByConnection(env),
      unresolvedByConnection(env),
      lastAttemptByConnection(env),
      holdsOnEverything(env.DB),
      holdsByRouting(env),
    ]);
  const waitingOf = new Map(waiting.map((row) => [row.connection_id, row]));
  const busy = new Set(waiting.map((row) => row.destination_id));
  // An object is billed while it is awake, so idle ones are left asleep.
  const asked = destinations.filter(({ id, type }) => busy.has(id) || type === "CLI");
  const statuses = await liveStatuses(
    env,
    asked.map(({ id }) => id),
    waiting,
  );
  const liveOf = new Map(statuses.map((status) => [status.destination_id, status]));
  const now = Date.now();

  function figuresOf(own: LiveConnection[]): Status["totals"] {
    const sum = (figure: (id: string) => number | undefined): number =>
      own.reduce((total, { id }) => total + (figure(id) ?? 0), 0);
    return {
      backlog: sum((id) => waitingOf.get(id)?.count),
      held: sum((id) => waitingOf.get(id)?.held),
      unresolved: sum((id) => unresolved.get(id)),
    };
  }

  /** `switches` are the records that can disable or pause these connections' deliveries. */
  function statusOf(own: LiveConnection[], switches: LiveRecord[], live?: DestinationStatus) {
    const figures = figuresOf(own);
    const [last] = own.flatMap(({ id }) => lastAttempts.get(id) ?? []).sort((a, b) => b.at - a.at);
    const enabled = own.filter(({ disabled_at }) => !disabled_at);
    const queues = own.flatMap(({ id }) => waitingOf.get(id) ?? []);
    const applies: Record<Health, unknown> = {
      disabled: switches.some(({ disabled_at }) => disabled_at),
      paused: switches.some(isPaused) || (enabled.length > 0 && enabled.every(isPaused)),
      breaker_open: live?.breaker && live.breaker.state !== "closed",
      no_tunnel: live?.tunnel_connected === false,
      failing: last?.failed,
      has_failures: figures.unresolved > 0,
      backlog: queues.some(({ oldestAt, delay }) => now - oldestAt - delay > BACKLOG_AFTER_MS),
      healthy: true,
    };
    const health = HEALTH.find((word) => applies[word]) as Health;
    return { ...figures, health };
  }

  const connectionsOf = Map.groupBy(connections, (connection) => connection.destination_id);
  const destinationOf = Map.groupBy(destinations, ({ id }) => id);
  return {
    totals: figuresOf(connections),
    destinations: destinations.map((destination) => {
      const live = liveOf.get(destination.id);
      const status = statusOf(connectionsOf.get(destination.id) ?? [], [destination], live);
      return { destination_id: destination.id, ...status, live: live ?? null };
    }),
    connections: connections.map((connection) => {
      const { id, destination_id } = connection;
      const switches = [connection, ...(destinationOf.get(destination_id) ?? [])];
      return { connection_id: id, ...statusOf([connection], switches, liveOf.get(destination_id)) };
    }),
    converting: await isConverting(env.DB),
    retention: { days: numericVariable(env, "RETENTION_DAYS"), held_by: holds.flat() },
  };
}
