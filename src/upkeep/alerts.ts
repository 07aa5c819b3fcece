import type { Env } from "../env";
import { pageOfTable } from "../history/pages";
import { wakeReaders } from "../ingress/wake";
import { logEvent } from "../log";
import type { Alert, AlertSettings } from "../model/alerts";
import { isoTime, isoTimeOrNull, type Page, type PageInput } from "../model/common";
import { ALERTS_SOURCE_ID, newId } from "../model/ids";
import type { RequestFacet } from "../store/facets";
import { append, type Entry } from "../store/log";
import type { alerts } from "../store/schema";
import { all, among, batch, each, raw, rowsOf, run, sql, tupleColumns } from "../store/sql";
import { currentConditions } from "./alert-conditions";

type AlertRow = typeof alerts.$inferSelect;

const ANNOUNCED_AT_ONCE = 200;

const alertRecord = ({ subject: _subject, announced: _announced, ...row }: AlertRow): Alert => ({
  ...row,
  status: row.resolved_at === null ? "open" : "resolved",
  opened_at: isoTime(row.opened_at),
  resolved_at: isoTimeOrNull(row.resolved_at),
});

export const listAlerts = (
  db: D1Database,
  query: PageInput & { status?: string; type?: string[] },
): Promise<Page<Alert>> =>
  pageOfTable(db, { table: "alerts", time: "opened_at", record: alertRecord }, query, [
    query.status !== undefined &&
      raw(`resolved_at IS ${query.status === "open" ? "" : "NOT"} NULL`),
    query.type && sql`type IN ${among(query.type)}`,
  ]);

/** Opens an alert for each new incident, and resolves those that are over. */
export async function reviewAlerts(env: Env, settings: AlertSettings): Promise<void> {
  const open = await all<AlertRow>(
    env.DB,
    sql`SELECT * FROM alerts INDEXED BY alerts_open WHERE resolved_at IS NULL`,
  );
  const openBreakers = open
    .filter(({ type }) => type === "breaker_open")
    .map(({ subject }) => subject);
  const conditions = await currentConditions(env, settings, openBreakers);
  const keyOf = ({ type, subject }: { type: string; subject: string }): string =>
    `${type} ${subject}`;
  const openByKey = new Map(open.map((alert) => [keyOf(alert), alert]));
  const current = new Set(conditions.map(keyOf));
  const now = Date.now();

  // An open alert shows the worst that it has seen.
  const written = conditions
    .filter((condition) => {
      const alert = openByKey.get(keyOf(condition));
      return alert ? condition.count > alert.count : condition.opens;
    })
    .map((c) => [
      newId("alt"),
      c.type,
      c.subject,
      c.message,
      c.source_id,
      c.connection_id,
      c.destination_id,
      c.count,
      now,
    ]);
  const over = open
    .filter((alert) => alert.announced && !current.has(keyOf(alert)))
    .map(({ id }) => id);
  const results = await batch(env.DB, [
    sql`INSERT INTO alerts (id, type, subject, message, source_id, connection_id, destination_id, count, opened_at)
      SELECT ${tupleColumns(9)} FROM ${each(written)} WHERE true
      ON CONFLICT (type, subject) WHERE resolved_at IS NULL DO UPDATE SET count = excluded.count, message = excluded.message`,
    sql`UPDATE alerts SET resolved_at = ${now}, announced = 0 WHERE id IN ${among(over)} AND resolved_at IS NULL`,
    sql`SELECT * FROM alerts WHERE announced = 0 ORDER BY opened_at LIMIT ${ANNOUNCED_AT_ONCE}`,
  ]);
  await announce(env, rowsOf<AlertRow>(results.at(-1)));
}

function entryOf(alert: Alert): Entry {
  const change = alert.status === "open" ? "opened" : "resolved";
  // `text` is what Slack's incoming webhooks show, and these three characters are its markup.
  const text = `Alert ${change}: ${alert.message}`
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;");
  const body = JSON.stringify({ type: `alert.${change}`, text, alert });
  return {
    id: `req_${alert.id.slice("alt_".length)}${change}`,
    source_id: ALERTS_SOURCE_ID,
    facet: JSON.stringify(["accepted", 0, null] satisfies RequestFacet),
    ingested_at: Date.now(),
    head: JSON.stringify({
      method: "POST",
      path: "/",
      query: "",
      headers: { "content-type": "application/json" },
    }),
    body,
    size: Buffer.byteLength(body),
    object_key: null,
  };
}

/** Each change is a webhook on the built-in source, if anything is connected to it. */
async function announce(env: Env, rows: AlertRow[]): Promise<void> {
  if (rows.length === 0) return;
  const records = rows.map(alertRecord);
  const isRouted = sql`EXISTS (SELECT 1 FROM connections WHERE source_id = ${ALERTS_SOURCE_ID} AND deleted_at IS NULL)`;
  const { readers } = await append(env.DB, [records.map(entryOf)], isRouted);
  await run(
    env.DB,
    sql`UPDATE alerts SET announced = 1 FROM ${each(rows.map(({ id, resolved_at }) => [id, resolved_at]))}
      WHERE alerts.id = value ->> 0 AND resolved_at IS value ->> 1`,
  );
  for (const { id, type, status } of records) logEvent("alert", { alert_id: id, type, status });
  await wakeReaders(env, readers);
}
