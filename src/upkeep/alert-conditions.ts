// What is wrong at the moment. Connections of the built-in source are left out, so that alerts cannot cause alerts.
import { destinationObject, type Env, numericVariable } from "../env";
import { logError } from "../log";
import type { AlertSettings, AlertType } from "../model/alerts";
import { ALERTS_SOURCE_ID, seqToMs } from "../model/ids";
import { mapInParallel, within } from "../runtime/waiting";
import { type Waiting, waitingByConnection } from "../store/backlog";
import { ACCEPTED_FACETS, STATUS } from "../store/facets";
import { REQUESTS } from "../store/lanes";
import { among, batch, rowsOf, sql } from "../store/sql";
import { sumOf, tally } from "../store/tally";

export interface Condition {
  type: AlertType;
  subject: string;
  message: string;
  count: number;
  /** Whether it is bad enough to open an alert. Short of that it keeps one open, so that an incident is one alert. */
  opens: boolean;
  source_id?: string;
  connection_id?: string;
  destination_id?: string;
}

interface Failures {
  connection_id: string;
  source_id: string;
  destination_id: string;
  transformation: number;
  n: number;
}

const STORAGE_ALERT_AT = 0.7;
const CALL_TIMEOUT_MS = 10_000;

const spanText = (ms: number): string =>
  ms < 120_000 ? `${Math.round(ms / 1000)} s` : `${Math.round(ms / 60_000)} min`;

/** Asking a destination that has waiting events for its status also restarts it, should its alarm have been lost. */
export async function currentConditions(
  env: Env,
  settings: AlertSettings,
  openBreakers: string[],
): Promise<Condition[]> {
  const now = Date.now();
  const since = now - settings.window;
  const results = await batch(env.DB, [
    sql`DELETE FROM failures WHERE second < ${Math.floor(since / 1000)}`,
    sql`SELECT c.id AS connection_id, c.source_id, c.destination_id, f.error_code = 'TRANSFORMATION_FAILED' AS transformation, sum(f.n) AS n
      FROM failures f CROSS JOIN connections c ON c.id = f.connection_id WHERE c.source_id != ${ALERTS_SOURCE_ID} GROUP BY 1, 4`,
    sql`SELECT id, name FROM sources UNION ALL SELECT id, name FROM destinations UNION ALL SELECT id, name FROM connections`,
    sql`SELECT source_id, dropped FROM rejection_budgets WHERE dropped_at >= ${since}`,
    sql`SELECT id, created_at, (SELECT max(seq) FROM requests WHERE source_id = s.id AND facet IN ${ACCEPTED_FACETS}) AS latest
      FROM sources s WHERE id IN ${among(Object.keys(settings.silent_sources))} AND coalesce(disabled_at, deleted_at) IS NULL`,
  ]);
  const failures = rowsOf<Failures>(results[1]);
  const names = new Map(
    rowsOf<{ id: string; name: string }>(results[2]).map(({ id, name }) => [id, `"${name}"`]),
  );
  const dropped = new Map(
    rowsOf<{ source_id: string; dropped: number }>(results[3]).map((row) => [
      row.source_id,
      row.dropped,
    ]),
  );
  const lately = `in the last ${spanText(settings.window)}`;
  const conditions: Condition[] = [];
  const counted = (threshold: number | null, condition: Omit<Condition, "opens">): void => {
    if (threshold !== null) conditions.push({ ...condition, opens: condition.count >= threshold });
  };

  for (const [id, own] of Map.groupBy(
    failures.filter((row) => !row.transformation),
    (row) => row.destination_id,
  )) {
    const message = `Events for destination ${names.get(id)} have failed for good: ${sumOf(own)} ${lately}.`;
    counted(settings.failed_events, {
      type: "delivery_failed",
      subject: id,
      destination_id: id,
      count: sumOf(own),
      message,
    });
  }
  for (const { transformation, n, ...route } of failures) {
    if (!transformation) continue;
    const message = `A transformation of connection ${names.get(route.connection_id)} is failing: ${n} ${lately}.`;
    counted(settings.failed_transformations, {
      type: "transformation_failed",
      subject: route.connection_id,
      ...route,
      count: n,
      message,
    });
  }

  const rejections = await tally(
    env.DB,
    { ledger: REQUESTS, facets: sql`${STATUS} = 'rejected'` },
    { from: since },
    "owner",
  );
  const rejected = Map.groupBy(rejections, ({ bucket }) => `${bucket}`);
  for (const id of new Set([...rejected.keys(), ...dropped.keys()])) {
    const [stored, lost] = [sumOf(rejected.get(id) ?? []), dropped.get(id) ?? 0];
    const overBudget =
      lost > 0
        ? ` Its budget for them is spent, and ${lost} more were counted today and not stored.`
        : "";
    const message = `Source ${names.get(id)} is rejecting requests: ${stored} ${lately}.${overBudget}`;
    counted(lost > 0 ? 1 : settings.rejected_requests, {
      type: "requests_rejected",
      subject: id,
      source_id: id,
      count: stored + lost,
      message,
    });
  }

  for (const { id, created_at, latest } of rowsOf<{
    id: string;
    created_at: number;
    latest: number | null;
  }>(results[4])) {
    const allowed = settings.silent_sources[id] ?? 0;
    if (now - (latest === null ? created_at : seqToMs(latest)) < allowed) continue;
    const message = `Source ${names.get(id)} has accepted nothing for more than ${spanText(allowed)}.`;
    conditions.push({
      type: "source_silent",
      subject: id,
      source_id: id,
      count: 0,
      opens: true,
      message,
    });
  }

  const share = (results[0]?.meta.size_after ?? 0) / numericVariable(env, "D1_SIZE_LIMIT_BYTES");
  if (share >= STORAGE_ALERT_AT - 0.02) {
    const count = Math.floor(share * 100);
    const message = `The database is at ${count}% of its size limit. Lower RETENTION_DAYS, or split the traffic over more instances.`;
    conditions.push({
      type: "storage",
      subject: "",
      count,
      opens: share >= STORAGE_ALERT_AT,
      message,
    });
  }

  const waiting = await waitingByConnection(env.DB);
  const backlogs = Map.groupBy(
    waiting.filter((row) => row.source_id !== ALERTS_SOURCE_ID),
    (row) => row.destination_id,
  );
  for (const [id, own] of backlogs)
    conditions.push(...backlogCondition(id, names.get(id), own, settings, now));

  const watched = new Set([
    ...backlogs.keys(),
    ...failures.map((row) => row.destination_id),
    ...openBreakers,
  ]);
  await mapInParallel(
    [...new Set([...watched, ...waiting.map((row) => row.destination_id)])],
    async (id) => {
      const status = await within(CALL_TIMEOUT_MS, destinationObject(env, id).status()).catch(
        (error) => logError("destination.status_failed", error, { destination_id: id }),
      );
      if (!watched.has(id) || (status && !status.breaker?.open)) return;
      const message = `The circuit breaker of destination ${names.get(id)} is open, and its events are waiting.`;
      const count = status?.breaker?.failures ?? 0;
      conditions.push({
        type: "breaker_open",
        subject: id,
        destination_id: id,
        count,
        opens: Boolean(status),
        message,
      });
    },
  );
  return conditions;
}

/** Stays open until the backlog is down to half of what opens it. */
function backlogCondition(
  id: string,
  name: string | undefined,
  own: Waiting[],
  settings: AlertSettings,
  now: number,
): Condition[] {
  const count = own.reduce((sum, row) => sum + row.count, 0);
  const age = Math.max(0, ...own.map(({ oldestAt, delay }) => now - oldestAt - delay));
  const severity = Math.max(
    count / (settings.backlog_events ?? Number.POSITIVE_INFINITY),
    age / (settings.backlog_age ?? Number.POSITIVE_INFINITY),
  );
  const message = `Destination ${name} has a backlog: ${count} waiting, the oldest for ${spanText(age)}.`;
  return severity < 0.5
    ? []
    : [{ type: "backlog", subject: id, destination_id: id, count, opens: severity >= 1, message }];
}
