// Each opening and resolving of an alert is a webhook on the built-in source.
import type { Env } from "../env";
import { wakeReaders } from "../ingress/wake";
import { logEvent } from "../log";
import type { Entry } from "../model/rpc/log-entry";
import type { Alert } from "../model/schemas/alerts";
import { ALERTS_SOURCE_ID } from "../model/syntax/ids";
import { type AlertRow, announceAlerts } from "../store/alerts";
import { formatFacet } from "../store/log/entries";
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
    facet: formatFacet({ status: "accepted", verified: false }),
    // Fixed, since the log looks for an earlier copy by its time of receipt.
    ingested_at: Date.parse(alert.resolved_at ?? alert.opened_at),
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
  const readers = await announceAlerts(env, rows, alerts.map(entryOf));
  for (const { id, type, status } of alerts) logEvent("alert", { alert_id: id, type, status });
  await wakeReaders(env, readers);
}
