import type { Alert } from "../model/schemas/alerts";
import { isoTime, isoTimeOrNull, type Page, type PageInput, pageOf } from "../model/schemas/common";
import { type AlertRow, readAlerts } from "../store/alerts";

export const alertRecord = (row: AlertRow): Alert => ({
  id: row.id,
  type: row.type,
  message: row.message,
  source_id: row.source_id,
  connection_id: row.connection_id,
  destination_id: row.destination_id,
  count: row.count,
  status: row.resolved_at === null ? "open" : "resolved",
  opened_at: isoTime(row.opened_at),
  resolved_at: isoTimeOrNull(row.resolved_at),
});

export async function listAlerts(
  db: D1Database,
  query: PageInput & { status?: string; type?: string[] },
): Promise<Page<Alert>> {
  const { rows, next } = await readAlerts(db, query);
  return pageOf(rows.map(alertRecord), next, query);
}
