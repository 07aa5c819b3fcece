import type { Env } from "../env";
import { openAlerts, saveAlerts } from "../store/alerts";
import { readAlertSettings } from "../store/settings/alert-settings";
import { announce } from "./announce";
import { currentConditions } from "./conditions";

const keyOf = ({ type, subject }: { type: string; subject: string }): string =>
  `${type} ${subject}`;

/** Opens an alert for each new incident, keeps open ones up to date, and resolves the rest. */
export async function reviewAlerts(env: Env): Promise<void> {
  const open = await openAlerts(env.DB);
  const breakers = open.flatMap(({ type, subject }) => (type === "breaker_open" ? subject : []));
  const conditions = await currentConditions(env, await readAlertSettings(env.DB), breakers);
  const openByKey = new Map(open.map((alert) => [keyOf(alert), alert]));
  const changed = conditions.filter((condition) => {
    const alert = openByKey.get(keyOf(condition));
    if (!alert) return condition.opens;
    return condition.count !== alert.count || condition.message !== alert.message;
  });
  const current = new Set(conditions.map(keyOf));
  const over = open.filter((alert) => alert.announced && !current.has(keyOf(alert)));
  await announce(
    env,
    await saveAlerts(
      env.DB,
      changed,
      over.map(({ id }) => id),
    ),
  );
}
