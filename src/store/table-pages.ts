import type { PageInput } from "../model/common";
import { invalidInput } from "../model/issues";
import { all, allOf, raw, type Sql, sql } from "./sql";

function placeOf(cursor: string): Sql {
  const [, time, id] = /^([0-9a-z]{1,11})\.(\w+)$/.exec(cursor) ?? [];
  if (!time || !id)
    throw invalidInput("cursor", "must be the next_cursor of an earlier page of this list");
  return sql`(${Number.parseInt(time, 36)}, ${id})`;
}

/** A page of a small table that has an `id` and an index on a time, and the next page's cursor. */
export async function pageOfTable<Row extends { id: string }>(
  db: D1Database,
  table: string,
  time: keyof Row & string,
  page: PageInput,
  conditions: (Sql | false | undefined)[],
): Promise<{ rows: Row[]; next: string | null }> {
  const cursor = page.cursor ?? page.next;
  const beyond = cursor
    ? sql`(${raw(time)}, id) ${raw(page.dir === "asc" ? ">" : "<")} ${placeOf(cursor)}`
    : undefined;
  const rows = await all<Row>(
    db,
    sql`SELECT * FROM ${raw(table)} WHERE ${allOf(...conditions, beyond)}
      ORDER BY ${raw(`${time} ${page.dir}, id ${page.dir}`)} LIMIT ${page.limit + 1}`,
  );
  const last = rows.length > page.limit ? rows[page.limit - 1] : undefined;
  return {
    rows: rows.slice(0, page.limit),
    next: last ? `${Number(last[time]).toString(36)}.${last.id}` : null,
  };
}
