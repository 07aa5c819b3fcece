import { all, among, batch, raw, rowsOf, sql } from "../sql";

export type NamedTable = "sources" | "destinations" | "connections";

export interface Named {
  id: string;
  name: string;
  /** Of a connection. */
  source_id: string | null;
  disabled_at: number | null;
  deleted_at: number | null;
}

/** The records that have one of these ids or names, deleted ones too: history outlives them. */
export const recordsCalled = (
  db: D1Database,
  table: NamedTable,
  references: string[],
): Promise<Named[]> =>
  all(
    db,
    sql`SELECT id, name, ${raw(table === "connections" ? "source_id" : "NULL")} AS source_id,
        disabled_at, deleted_at
      FROM ${raw(table)} WHERE id IN ${among(references)} OR name IN ${among(references)}`,
  );

/** The name of every source, destination and connection, by id. */
export async function namesById(db: D1Database): Promise<Map<string, string>> {
  const rows = await all<{ id: string; name: string }>(
    db,
    sql`SELECT id, name FROM sources UNION ALL SELECT id, name FROM destinations
      UNION ALL SELECT id, name FROM connections`,
  );
  return new Map(rows.map(({ id, name }) => [id, name]));
}

export interface LiveRecord extends Pick<Named, "id" | "name" | "disabled_at"> {
  type?: string;
  paused_at?: number | null;
}

export interface LiveConnection extends LiveRecord {
  source_id: string;
  destination_id: string;
}

/** The sources, destinations and connections that are not deleted. */
export async function liveRecords(
  db: D1Database,
): Promise<{ sources: LiveRecord[]; destinations: LiveRecord[]; connections: LiveConnection[] }> {
  const live = raw("WHERE deleted_at IS NULL ORDER BY created_at");
  const [sources, destinations, connections] = await batch(db, [
    sql`SELECT id, name, disabled_at FROM sources ${live}`,
    sql`SELECT * FROM destinations ${live}`,
    sql`SELECT id, name, disabled_at, paused_at, source_id, destination_id
      FROM connections ${live}`,
  ]);
  return {
    sources: rowsOf(sources),
    destinations: rowsOf<LiveRecord & { paused_until: number | null }>(destinations).map((row) =>
      (row.paused_until ?? Infinity) <= Date.now() ? { ...row, paused_at: null } : row,
    ),
    connections: rowsOf(connections),
  };
}
