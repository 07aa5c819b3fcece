// The settings that delivery reads. Free of drizzle, which would slow a destination's start.
import { all, sql } from "../sql";

export async function tunnelDestinationIds(db: D1Database): Promise<string[]> {
  const query = sql`SELECT id FROM destinations WHERE type = 'CLI' AND deleted_at IS NULL`;
  return (await all<{ id: string }>(db, query)).map(({ id }) => id);
}
