import { type FieldPath, parseFieldPath } from "../../model/syntax/field-path";
import { all, sql } from "../sql";

/**
 * The fields that sources redact, by the id of the source and of each of its connections. Deleted
 * ones count, since their history stays.
 */
export async function redactedFields(db: D1Database): Promise<Map<string, FieldPath[]>> {
  const rows = await all<{ id: string; connections: string; fields: string }>(
    db,
    sql`SELECT id, config -> 'redact' AS fields,
        (SELECT json_group_array(c.id) FROM connections c WHERE source_id = s.id) AS connections
      FROM sources s WHERE json_array_length(config, '$.redact') > 0`,
  );
  const entries = rows.flatMap(({ id, connections, fields }) => {
    const paths = (JSON.parse(fields) as string[]).flatMap((field) => parseFieldPath(field) ?? []);
    return [id, ...JSON.parse(connections)].map((owner) => [owner, paths] as const);
  });
  return new Map(entries);
}
