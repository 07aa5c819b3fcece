// At most one alert of a type is open for a subject. `announced` is false from each change of its
// status until that change is in the log as a webhook.

import type { Env } from "../env";
import type { Entry } from "../model/rpc/log-entry";
import type { AlertType } from "../model/schemas/alerts";
import type { PageInput } from "../model/schemas/common";
import { ALERTS_SOURCE_ID, newId } from "../model/syntax/ids";
import { type Rows, readPage } from "./keyset";
import { type Appended, append } from "./log/append";
import type { alerts } from "./schema";
import { all, allOf, among, batch, each, first, rowsOf, run, type Sql, sql } from "./sql";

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
): Promise<Rows<AlertRow>> => {
  const where = allOf(
    query.status !== undefined && sql`(resolved_at IS NULL) = ${Number(query.status === "open")}`,
    query.type && sql`type IN ${among(query.type)}`,
  );
  return readPage(db, { table: "alerts", time: "opened_at", where }, query);
};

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

/** Logs the alerts' webhooks, if anything is connected to the built-in source. Safe to repeat. */
export async function announceAlerts(
  env: Env,
  rows: AlertRow[],
  webhooks: Entry[],
): Promise<Appended["readers"]> {
  const isRouted = await first(
    env.DB,
    sql`SELECT 1 FROM connections WHERE source_id = ${ALERTS_SOURCE_ID} AND deleted_at IS NULL`,
  );
  const readers = isRouted ? (await append(env, webhooks)).readers : [];
  await run(
    env.DB,
    sql`UPDATE alerts SET announced = 1 FROM ${each(rows.map((row) => [row.id, row.resolved_at]))}
      WHERE alerts.id = value ->> 0 AND resolved_at IS value ->> 1`,
  );
  return readers;
}

export const expireAlerts = (before: number): Sql =>
  sql`DELETE FROM alerts WHERE opened_at < ${before} AND resolved_at < ${before} AND announced`;
