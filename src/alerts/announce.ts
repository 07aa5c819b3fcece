// Each opening and resolving of an alert is a webhook on the built-in source.
import type { Env } from "../env";
import { wakeReaders } from "../ingress/wake";
import { logEvent } from "../log";
import type { Alert } from "../model/alerts";
import { ALERTS_SOURCE_ID } from "../model/ids";
import { type AlertRow, announceAlerts } from "../store/alerts";
import type { RequestFacet } from "../store/facets";
import type { Entry } from "../store/log";
import { alertRecord } from "./records";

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

export async function announce(env: Env, rows: AlertRow[]): Promise<void> {
  if (rows.length === 0) return;
  const alerts = rows.map(alertRecord);
  const { readers } = await announceAlerts(env.DB, rows, alerts.map(entryOf));
  for (const { id, type, status } of alerts) logEvent("alert", { alert_id: id, type, status });
  await wakeReaders(env, readers);
}
