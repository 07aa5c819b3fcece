// How many bytes of rejected requests each source has sent today, and how many were not stored.
import { DAY_MS } from "../../model/settings";
import { batch, rowsOf, run, sql } from "../sql";

/** Adds to each source's total, and returns the totals from before. */
export async function chargeRejections(
  db: D1Database,
  charges: { sourceId: string; bytes: number }[],
): Promise<{ before: number[]; databaseBytes: number }> {
  const day = Math.floor(Date.now() / DAY_MS);
  const results = await batch(
    db,
    charges.map(
      ({ sourceId, bytes }) => sql`INSERT INTO rejection_budgets (source_id, day, bytes, dropped)
        VALUES (${sourceId}, ${day}, ${bytes}, 0)
        ON CONFLICT DO UPDATE SET day = excluded.day,
          bytes = iif(day = excluded.day, bytes, 0) + excluded.bytes,
          dropped = iif(day = excluded.day, dropped, 0)
        RETURNING bytes - ${bytes} AS before`,
    ),
  );
  return {
    before: results.map((result) => rowsOf<{ before: number }>(result)[0]?.before ?? 0),
    databaseBytes: results[0]?.meta.size_after ?? 0,
  };
}

export async function noteDropped(db: D1Database, sourceId: string, count: number): Promise<void> {
  await run(
    db,
    sql`UPDATE rejection_budgets SET dropped = dropped + ${count}, dropped_at = ${Date.now()}
      WHERE source_id = ${sourceId}`,
  );
}
