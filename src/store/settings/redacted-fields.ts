import { all, sql } from "../sql";

/**
 * For each source that redacts: its field paths, and its id with those of its connections. Deleted
 * ones count, since their history stays.
 */
export async function redactedFields(
  db: D1Database,
): Promise<{ ids: string[]; fields: string[] }[]> {
  const rows = await all<{ id: string; connections: string; fields: string }>(
    db,
    sql`SELECT id, config -> 'redact' AS fields,
        (SELECT json_group_array(c.id) FROM connections c WHERE source_id = s.id) AS connections
      FROM sources s WHERE json_array_length(config, '$.redact') > 0`,
  );
  return rows.map(({ id, connections, fields }) => ({
    ids: [id, ...JSON.parse(connections)],
    fields: JSON.parse(fields),
  }));
}
