// Pages of the small tables, in order of time. Rows of one millisecond keep the order in which they
// were inserted, so a cursor is a time and a rowid.
import type { PageInput } from "../model/schemas/common";
import { invalidInput } from "../model/schemas/issues";
import { all, allOf, raw, type Sql, sql } from "./sql";

/** A page ends early once its rows have this much. */
const PAGE_BYTES = 4 * 2 ** 20;

export interface Rows<Row> {
  rows: Row[];
  /** The next page's cursor. */
  next: string | null;
}

interface Listing {
  table: string;
  /** The column to order by; `created_at` by default. */
  time?: string;
  where: Sql;
  /** The columns that can be long. */
  long?: string[];
}

function parseCursor(cursor: string): Sql {
  const [, time, rowid] = /^(\d{1,15})_(\d{1,15})$/.exec(cursor) ?? [];
  if (time) return sql`(${Number(time)}, ${Number(rowid)})`;
  throw invalidInput("cursor", "must be the next_cursor of an earlier page of this list");
}

export async function readPage<Row>(
  db: D1Database,
  { table, time = "created_at", where, long = [] }: Listing,
  { cursor, next, dir, limit }: PageInput,
): Promise<Rows<Row>> {
  const after = cursor ?? next;
  const beyond =
    after !== undefined &&
    sql`(${raw(time)}, rowid) ${raw(dir === "asc" ? ">" : "<")} ${parseCursor(after)}`;
  const bytes = raw(["0", ...long.map((name) => `ifnull(octet_length("${name}"), 0)`)].join(" + "));
  const order = raw(`ORDER BY page_time ${dir}, page_row ${dir}`);
  const found = await all<Row & { cursor: string; more: number }>(
    db,
    sql`WITH candidates AS (
        SELECT ${raw(time)} AS page_time, rowid AS page_row, ${bytes} AS bytes FROM ${raw(table)}
        WHERE ${allOf(where, beyond)} ${order} LIMIT ${limit + 1}
      ), measured AS (
        SELECT *, sum(bytes) OVER page - bytes AS bytes_before,
          lead(1, 1, 0) OVER page AS more
        FROM candidates WINDOW page AS (${order})
      )
      SELECT listed.*, page_time || '_' || page_row AS cursor, more
      FROM measured CROSS JOIN ${raw(table)} AS listed ON listed.rowid = page_row
      WHERE bytes_before < ${PAGE_BYTES} ${order} LIMIT ${limit}`,
  );
  const last = found.at(-1);
  return { rows: found, next: last?.more ? last.cursor : null };
}
