// Objects and R2 hold copies of settings. A row is unpublished until its `synced_version` has
// caught up with its `version`.

import { randomText } from "../../model/syntax/ids";
import { batch, each, raw, rowsOf, sql } from "../sql";
import { setState } from "../state";
import { SOURCE_COLUMNS, type SourceRow } from "./sources";

interface Versioned {
  id: string;
  version: number;
}

export interface SettingsRows {
  sources: SourceRow[];
  destinations: Versioned[];
  connections: (Versioned & { destination_id: string })[];
}

export async function unpublishedSettings(db: D1Database): Promise<SettingsRows> {
  const unpublished = raw("synced_version < version LIMIT 1000");
  const [sources, destinations, connections] = await batch(db, [
    sql`SELECT ${SOURCE_COLUMNS} FROM sources WHERE ${unpublished}`,
    sql`SELECT id, version FROM destinations WHERE ${unpublished}`,
    sql`SELECT id, version, destination_id FROM connections WHERE ${unpublished}`,
  ]);
  return {
    sources: rowsOf(sources),
    destinations: rowsOf(destinations),
    connections: rowsOf(connections),
  };
}

export async function markPublished(db: D1Database, published: SettingsRows): Promise<void> {
  const updates = (["sources", "destinations", "connections"] as const).map(
    (table) => sql`UPDATE ${raw(table)} SET synced_version = value ->> 1
      FROM ${each(published[table].map(({ id, version }) => [id, version]))}
      WHERE ${raw(table)}.id = value ->> 0`,
  );
  await batch(db, [...updates, setState("settings_mark", sql`${JSON.stringify(randomText(12))}`)]);
}
