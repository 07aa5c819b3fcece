// What is wrong at the moment. Connections of the built-in source are left out, so that alerts
// cannot cause alerts.
import { destinationObject, type Env, numericVariable } from "../env";
import { holdsByRouting } from "../history/retention-holds";
import { logError } from "../log";
import type { AlertSettings } from "../model/schemas/alerts";
import { ALERTS_SOURCE_ID } from "../model/syntax/ids";
import { mapInParallel, within } from "../runtime/waiting";
import type { Incident } from "../store/alerts";
import { operationsFailedSince } from "../store/bulk-operations";
import { databaseSize } from "../store/log/spool";
import { type Waiting, waitingByConnection } from "../store/records/backlog";
import {
  droppedRejections,
  type Failures,
  failuresSince,
  lastAccepted,
  rejectionsSince,
} from "../store/records/figures";
import { namesById } from "../store/settings/names";

export interface Condition extends Incident {
  /** Short of opening an alert, a condition still keeps one open, so an incident is one alert. */
  opens: boolean;
}

/** What the checks share. */
interface Review {
  env: Env;
  settings: AlertSettings;
  now: number;
  /** The start of the window. */
  since: number;
  /** The window in words. */
  lately: string;
  /** In quotes. */
  nameOf(id: string): string;
  failures: Failures[];
  waiting: Waiting[];
  openBreakers: string[];
}

type Check = (review: Review) => Condition[] | Promise<Condition[]>;

const STORAGE = { opensAt: 0.7, resolvesBelow: 0.68 };
const CALL_TIMEOUT_MS = 10_000;

const spanText = (ms: number): string =>
  ms < 120_000 ? `${Math.round(ms / 1000)} s` : `${Math.round(ms / 60_000)} min`;

const notOfAlerts = ({ source_id }: { source_id: string }): boolean =>
  source_id !== ALERTS_SOURCE_ID;

const counted = (threshold: number | null, incident: Incident): Condition[] =>
  threshold === null ? [] : [{ ...incident, opens: incident.count >= threshold }];

const failedDeliveries: Check = ({ failures, settings, nameOf, lately }) => {
  const deliveries = failures.filter((row) => !row.transformation);
  return [...Map.groupBy(deliveries, (row) => row.destination_id)].flatMap(([id, own]) => {
    const count = own.reduce((sum, { n }) => sum + n, 0);
    return counted(settings.failed_events, {
      type: "delivery_failed",
      subject: id,
      destination_id: id,
      count,
      message: `Events for destination ${nameOf(id)} have failed for good: ${count} ${lately}.`,
    });
  });
};

const failedTransformations: Check = ({ failures, settings, nameOf, lately }) =>
  failures.flatMap(({ transformation, n, ...route }) => {
    const name = nameOf(route.connection_id);
    return counted(transformation ? settings.failed_transformations : null, {
      type: "transformation_failed",
      subject: route.connection_id,
      ...route,
      count: n,
      message: `A transformation of connection ${name} is failing: ${n} ${lately}.`,
    });
  });

const rejectedRequests: Check = async ({ env, settings, since, nameOf, lately }) => {
  const rejected = await rejectionsSince(env, since);
  const dropped = await droppedRejections(env.DB, since);
  return [...new Set([...rejected.keys(), ...dropped.keys()])].flatMap((id) => {
    const [stored, lost] = [rejected.get(id) ?? 0, dropped.get(id) ?? 0];
    const spent = lost ? ` Its budget is spent, and ${lost} more today were not stored.` : "";
    return counted(lost > 0 ? 1 : settings.rejected_requests, {
      type: "requests_rejected",
      subject: id,
      source_id: id,
      count: stored + lost,
      message: `Source ${nameOf(id)} is rejecting requests: ${stored} ${lately}.${spent}`,
    });
  });
};

const silentSources: Check = async ({ env, settings, now, nameOf }) => {
  const latest = await lastAccepted(env, Object.keys(settings.silent_sources));
  return [...latest].flatMap(([id, at]): Condition[] => {
    const allowed = settings.silent_sources[id] ?? 0;
    if (now - at < allowed) return [];
    const message = `Source ${nameOf(id)} has accepted nothing for more than ${spanText(allowed)}.`;
    return [{ type: "source_silent", subject: id, source_id: id, count: 0, opens: true, message }];
  });
};

const fullStorage: Check = async ({ env }) => {
  const share = (await databaseSize(env.DB)) / numericVariable(env, "D1_SIZE_LIMIT_BYTES");
  if (share < STORAGE.resolvesBelow) return [];
  const count = Math.floor(share * 100);
  const message =
    `The database is at ${count}% of its size limit. ` +
    "Lower RETENTION_DAYS, or split the traffic over more instances.";
  return [{ type: "storage", subject: "", count, opens: share >= STORAGE.opensAt, message }];
};

/** Stays open until the backlog is down to half of what opens it. */
const backlogs: Check = ({ waiting, settings, now, nameOf }) =>
  [...Map.groupBy(waiting.filter(notOfAlerts), (row) => row.destination_id)].flatMap(
    ([id, own]): Condition[] => {
      const count = own.reduce((sum, row) => sum + row.count, 0);
      const age = Math.max(0, ...own.map(({ oldestAt, delay }) => now - oldestAt - delay));
      const severity = Math.max(
        count / (settings.backlog_events ?? Number.POSITIVE_INFINITY),
        age / (settings.backlog_age ?? Number.POSITIVE_INFINITY),
      );
      if (severity < 0.5) return [];
      const message =
        `Destination ${nameOf(id)} has a backlog: ` +
        `${count} waiting, the oldest for ${spanText(age)}.`;
      const opens = severity >= 1;
      return [{ type: "backlog", subject: id, destination_id: id, count, opens, message }];
    },
  );

/** Asking a destination for its status also restarts it, should its alarm have been lost. */
const breakers: Check = async ({ env, waiting, failures, openBreakers, nameOf }) => {
  const idsOf = (rows: { destination_id: string }[]): string[] =>
    rows.map((row) => row.destination_id);
  const watched = new Set([
    ...idsOf(waiting.filter(notOfAlerts)),
    ...idsOf(failures),
    ...openBreakers,
  ]);
  const asked = [...new Set([...watched, ...idsOf(waiting)])];
  const conditions = await mapInParallel(asked, async (id): Promise<Condition[]> => {
    const status = await within(CALL_TIMEOUT_MS, destinationObject(env, id).status()).catch(
      (error) => logError("destination.status_failed", error, { destination_id: id }),
    );
    if (!watched.has(id) || (status && !status.breaker?.open)) return [];
    const message = `The circuit breaker of destination ${nameOf(id)} is open.`;
    const [count, opens] = [status?.breaker?.failures ?? 0, Boolean(status)];
    return [{ type: "breaker_open", subject: id, destination_id: id, count, opens, message }];
  });
  return conditions.flat();
};

const failedOperations: Check = async ({ env, since }) =>
  (await operationsFailedSince(env.DB, since)).map((operation): Condition => {
    const { id, status, total_count, done_count, failure_message } = operation;
    const count = total_count - done_count;
    const outcome = status === "FAILED" ? "could not go on, and left" : "left";
    const message = `Bulk operation ${id} ${outcome} ${count} undone. ${failure_message}`;
    return { type: "bulk_failed", subject: id, count, opens: true, message };
  });

const heldRetention: Check = async ({ env, nameOf }) =>
  (await holdsByRouting(env)).map(({ id, since }): Condition => {
    const message =
      `Connection ${nameOf(id)} has yet to route a request of ${since}, ` +
      "so records from then on outlive the retention period.";
    return {
      type: "retention_held",
      subject: id,
      connection_id: id,
      count: 0,
      opens: true,
      message,
    };
  });

const CHECKS = [
  failedDeliveries,
  failedTransformations,
  rejectedRequests,
  silentSources,
  fullStorage,
  backlogs,
  breakers,
  failedOperations,
  heldRetention,
];

/** `openBreakers` are the destinations whose breaker has an open alert. */
export async function currentConditions(
  env: Env,
  settings: AlertSettings,
  openBreakers: string[],
): Promise<Condition[]> {
  const now = Date.now();
  const since = now - settings.window;
  const names = await namesById(env.DB);
  const review: Review = {
    env,
    settings,
    now,
    since,
    lately: `in the last ${spanText(settings.window)}`,
    nameOf: (id) => `"${names.get(id)}"`,
    failures: (await failuresSince(env.DB, since)).filter(notOfAlerts),
    waiting: await waitingByConnection(env),
    openBreakers,
  };
  const conditions: Condition[] = [];
  for (const check of CHECKS) conditions.push(...(await check(review)));
  return conditions;
}
