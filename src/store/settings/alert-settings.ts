import type { AlertSettings } from "../../model/schemas/alerts";
import type { NewAuditEntry } from "../../model/schemas/audit";
import { first, sql } from "../sql";
import { stateValue } from "../state";
import { commit } from "./write";

const DEFAULTS: AlertSettings = {
  version: 1,
  window: 300_000,
  failed_events: 1,
  failed_transformations: 1,
  rejected_requests: 1,
  backlog_events: 10_000,
  backlog_age: 3_600_000,
  silent_sources: {},
  heartbeat_url: null,
};

/** Sources that were deleted are left out of `silent_sources`. */
export async function readAlertSettings(db: D1Database): Promise<AlertSettings> {
  const row = await first<{ stored: string | null; silent: string }>(
    db,
    sql`SELECT stored, (
        SELECT json_group_object(key, value) FROM json_each(stored, '$.silent_sources')
        WHERE EXISTS (SELECT 1 FROM sources WHERE sources.id = key AND deleted_at IS NULL)
      ) AS silent
      FROM (SELECT ${stateValue("alert_settings")} AS stored)`,
  );
  return {
    ...DEFAULTS,
    ...JSON.parse(row?.stored ?? "{}"),
    silent_sources: JSON.parse(row?.silent ?? "{}"),
  };
}

/** False unless `settings` is the version after the stored one. */
export function writeAlertSettings(
  db: D1Database,
  settings: AlertSettings,
  entry: NewAuditEntry,
): Promise<boolean> {
  const upsert = sql`INSERT INTO state (key, value)
    VALUES ('alert_settings', ${JSON.stringify(settings)})
    ON CONFLICT DO UPDATE SET value = excluded.value
    WHERE coalesce(value ->> 'version', 1) = ${settings.version - 1}`;
  return commit(db, [upsert], [entry]);
}
