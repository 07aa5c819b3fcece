// D1 has no interactive transactions. So a change is worked out from what was read, and its
// transaction first checks that this still holds. If not, nothing is written and it starts over.
import { batch, type Sql, sql } from "../sql";

/** Something changed between a read and what followed from it. */
export class Conflict extends Error {}

/** These requests of format 1 have to be converted first. */
export class Unconverted extends Error {
  constructor(readonly origins: number[]) {
    super("The records are still being converted from the previous release's format");
  }
}

/** Fails its transaction unless `condition` holds. It writes no row. */
export const check = (condition: Sql): Sql =>
  sql`INSERT INTO state (key, value) SELECT 'check', NULL WHERE NOT (${condition})`;

/** One transaction, which throws Conflict if a `check` fails. */
export async function transact(db: D1Database, statements: Sql[]): Promise<D1Result[]> {
  try {
    return await batch(db, statements);
  } catch (error) {
    if (!`${error}`.includes("NOT NULL constraint failed: state.value")) throw error;
    throw new Conflict("The records changed meanwhile");
  }
}

/** Selects those of the format 1 requests `r` that a read depends on. Usually there are none. */
export const unconverted = (condition: Sql): Sql =>
  sql`SELECT coalesce(r.origin_seq, r.seq) AS origin FROM format1_requests r
    WHERE EXISTS (SELECT 1 FROM format1_requests) AND ${condition} LIMIT 500`;

/** Takes the result of an `unconverted` that was read in the same batch as the chunks. */
export function requireConverted(result: D1Result | undefined): void {
  const rows = (result?.results ?? []) as { origin: number }[];
  if (rows.length > 0) throw new Unconverted(rows.map(({ origin }) => origin));
}
