import type { ScriptConnection } from "../../rules/sandbox";
import { first, sql } from "../sql";

/** A connection and its ends, as scripts see them. */
export async function readConnectionNames(db: D1Database, id: string): Promise<ScriptConnection> {
  const row = await first<{ names: string }>(
    db,
    sql`SELECT json_object('id', c.id, 'name', c.name,
        'source', json_object('id', s.id, 'name', s.name),
        'destination', json_object('id', d.id, 'name', d.name)) AS names
      FROM connections c JOIN sources s ON s.id = c.source_id
        JOIN destinations d ON d.id = c.destination_id
      WHERE c.id = ${id}`,
  );
  return JSON.parse(row?.names ?? "null");
}
