// The `alerts` key of a routes file. Its silent sources go by name, and the API's by id.
import type { JsonObject } from "../../model/syntax/json";
import type { Client } from "../client";
import { compare, type Difference } from "./diff";
import type { RouteDocument } from "./document";
import type { Item, StoredItem } from "./items";
import type { RouteFile } from "./schema";

export async function readStoredAlerts(client: Client, stored: StoredItem[]): Promise<JsonObject> {
  const { version: _, silent_sources, ...settings } = await client.GET("/alerts/settings");
  const names = new Map(stored.map(({ id, name }) => [id, name]));
  const silences = Object.entries(silent_sources).map(([id, ms]) => [names.get(id) ?? id, ms]);
  return { ...settings, silent_sources: Object.fromEntries(silences) };
}

/** Only the settings that the file gives are compared. `remaining` will exist afterwards. */
export async function planAlerts(
  client: Client,
  document: RouteDocument,
  wanted: NonNullable<RouteFile["alerts"]>,
  stored: StoredItem[],
  remaining: Item[],
): Promise<Difference[]> {
  for (const name of Object.keys(wanted.silent_sources ?? {})) {
    if (remaining.some((item) => item.kind === "sources" && item.name === name)) continue;
    document.report(["alerts", "silent_sources", name], "there is no such source in this file");
  }
  document.throwProblems();
  const before = await readStoredAlerts(client, stored);
  return compare([], before, { ...before, ...(wanted as JsonObject) });
}
