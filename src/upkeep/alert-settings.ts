import type { AlertSettings } from "../model/alerts";
import { readState, writeState } from "../store/state";

const DEFAULTS: AlertSettings = {
  window: 300_000,
  failed_events: 1,
  failed_transformations: 1,
  rejected_requests: 1,
  backlog_events: 10_000,
  backlog_age: 3_600_000,
  silent_sources: {},
  heartbeat_url: null,
};

export const readAlertSettings = async (db: D1Database): Promise<AlertSettings> => ({
  ...DEFAULTS,
  ...(await readState<Partial<AlertSettings>>(db, "alert_settings")),
});

export async function changeAlertSettings(
  db: D1Database,
  changes: Partial<AlertSettings>,
): Promise<AlertSettings> {
  const settings = { ...(await readAlertSettings(db)), ...changes };
  await writeState(db, "alert_settings", settings);
  return settings;
}
