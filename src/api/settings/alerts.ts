import type { z } from "zod";
import {
  type AlertSettings,
  alertSettingsInput,
  alertSettingsSchema,
} from "../../model/schemas/alerts";
import { invalidInput } from "../../model/schemas/issues";
import { readAlertSettings, writeAlertSettings } from "../../store/settings/alert-settings";
import { SOURCES } from "../../store/settings/kinds";
import { resolveIds } from "../../store/settings/read";
import { untilWritten } from "../../store/settings/write";
import { describeChange } from "../audit/changes";
import { actorOf } from "../auth/identify";
import { type Context, type Route, route } from "../route";
import { requireReachable } from "./reachable";
import { requireVersion } from "./versions";

type Silences = AlertSettings["silent_sources"];

/**
 * By id. A deleted source is dropped, since settings that were read before its deletion name it.
 */
async function resolveSilences(db: D1Database, given: Silences): Promise<Silences> {
  const found = await resolveIds(db, SOURCES, Object.keys(given));
  const entries = Object.entries(given).flatMap(([reference, ms]) => {
    const source = found.get(reference);
    if (!source) throw invalidInput(["silent_sources", reference], "there is no such source");
    return source.deleted ? [] : [[source.id, ms]];
  });
  return Object.fromEntries(entries);
}

async function changeAlertSettings(
  { env, request, caller }: Context,
  patch: z.output<typeof alertSettingsInput>,
): Promise<AlertSettings> {
  requireReachable(env, "heartbeat_url", patch.heartbeat_url);
  const silences = patch.silent_sources && (await resolveSilences(env.DB, patch.silent_sources));
  return untilWritten(async () => {
    const before = await readAlertSettings(env.DB);
    requireVersion(request, before.version);
    const merged = {
      ...before,
      ...patch,
      silent_sources: silences ?? before.silent_sources,
      version: before.version,
    };
    if (JSON.stringify(merged) === JSON.stringify(before)) return before;
    const after = { ...merged, version: before.version + 1 };
    const entry = {
      ...describeChange({ shown: before }, { shown: after }),
      actor: actorOf(caller),
      action: "alert_settings.updated",
      resource_id: null,
    } as const;
    return (await writeAlertSettings(env.DB, after, entry)) ? after : null;
  });
}

export const alertSettingsRoutes: Route[] = [
  route({
    method: "GET",
    path: "/alerts/settings",
    summary: "Get the alerts' thresholds",
    scope: "control:observe",
    response: alertSettingsSchema,
    handler: ({ env }) => readAlertSettings(env.DB),
  }),
  route({
    method: ["PATCH", "PUT"],
    path: "/alerts/settings",
    summary: "Change the alerts' thresholds or the heartbeat URL",
    scope: "control:write",
    audited: true,
    body: alertSettingsInput,
    response: alertSettingsSchema,
    handler: (call) => changeAlertSettings(call, call.body),
  }),
];
