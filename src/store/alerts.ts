// At most one alert of a type is open for a subject. `announced` is false from each change of its
// status until that change is in the log as a webhook.
import type { AlertType } from "../model/alerts";
import type { PageInput } from "../model/common";
import { ALERTS_SOURCE_ID, newId } from "../model/ids";
import { type Appended, append, type Entry } from "./log";
import type { alerts } from "./schema";
import { all, among, batch, each, rowsOf, type Sql, sql } from "./sql";
import { pageOfTable } from "./table-pages";

export type AlertRow = typeof alerts.$inferSelect;

/** What an alert says. */
export interface Incident {
  type: AlertType;
  /** The id of what it is about; empty for the instance. */
  subject: string;
  message: string;
  count: number;
  source_id?: string;
  connection_id?: string;
  destination_id?: string;
}

const ANNOUNCED_AT_ONCE = 200;

export const readAlerts = (
  db: D1Database,
  query: PageInput & { status?: string; type?: string[] },
): Promise<{ rows: AlertRow[]; next: string | null }> =>
  pageOfTable<AlertRow>(db, "alerts", "opened_at", query, [
    query.status !== undefined && sql`(resolved_at IS NULL) = ${Number(query.status === "open")}`,
    query.type && sql`type IN ${among(query.type)}`,
  ]);

export const openAlerts = (db: D1Database): Promise<AlertRow[]> =>
  all(db, sql`SELECT * FROM alerts INDEXED BY alerts_open WHERE resolved_at IS NULL`);

/** Opens or updates an alert per incident, resolves others, and returns some to announce. */
export async function saveAlerts(
  db: D1Database,
  incidents: Incident[],
  resolvedIds: string[],
): Promise<AlertRow[]> {
  const now = Date.now();
  const rows = incidents.map((incident) => ({ ...incident, id: newId("alt") }));
  const results = await batch(db, [
    sql`INSERT INTO alerts
        (id, type, subject, message, count, source_id, connection_id, destination_id, opened_at)
      SELECT value ->> 'id', value ->> 'type', value ->> 'subject', value ->> 'message',
        value ->> 'count', value ->> 'source_id', value ->> 'connection_id',
        value ->> 'destination_id', ${now}
      FROM ${each(rows)} WHERE true
      ON CONFLICT (type, subject) WHERE resolved_at IS NULL
      DO UPDATE SET count = excluded.count, message = excluded.message`,
    sql`UPDATE alerts SET resolved_at = ${now}, announced = 0
      WHERE id IN ${among(resolvedIds)} AND resolved_at IS NULL`,
    sql`SELECT * FROM alerts WHERE announced = 0 ORDER BY opened_at LIMIT ${ANNOUNCED_AT_ONCE}`,
  ]);
  return rowsOf<AlertRow>(results.at(-1));
}

/** Marks the alerts, and logs their webhooks if anything is connected to the built-in source. */
export function announceAlerts(
  db: D1Database,
  rows: AlertRow[],
  webhooks: Entry[],
): Promise<Appended> {
  const states = each(rows.map(({ id, resolved_at }) => [id, resolved_at]));
  const unchanged = sql`${rows.length} = (SELECT count(*) FROM ${states} state CROSS JOIN alerts a
    ON a.id = state.value ->> 0 AND a.resolved_at IS state.value ->> 1 AND NOT a.announced)`;
  const isRouted = sql`EXISTS (SELECT 1 FROM connections
    WHERE source_id = ${ALERTS_SOURCE_ID} AND deleted_at IS NULL)`;
  return append(db, [webhooks], sql`${unchanged} AND ${isRouted}`, [
    sql`UPDATE alerts SET announced = 1
      WHERE id IN ${among(rows.map(({ id }) => id))} AND ${unchanged}`,
  ]);
}

export const expireAlerts = (before: number): Sql =>
  sql`DELETE FROM alerts WHERE opened_at < ${before} AND resolved_at < ${before} AND announced`;
