import { and, asc, type Column, desc, eq, getTableColumns, or, type SQL, sql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import type { PageInput } from "../../model/common";
import { looksLikeId } from "../../model/ids";
import { invalidInput } from "../../model/issues";
import { notFound, Refusal } from "../../model/refusal";
import type { Kind, NamedRow } from "./kinds";

/** Takes one parameter, however long the list. */
export const isAmong = (column: Column, values: readonly string[]): SQL =>
  sql`${column} IN (SELECT value FROM json_each(${JSON.stringify(values)}))`;

/** Whether `column` holds the id of one of these records, each given by id or name. */
export const refersTo = (
  column: Column,
  { table }: Kind<NamedRow>,
  references: readonly string[],
): SQL =>
  sql`${column} IN (SELECT ${table.id} FROM ${table} WHERE ${isAmong(table.id, references)} OR ${isAmong(table.name, references)})`;

/** Deleted rows are included only if `where` leaves out `kind.live`. */
export async function selectRows<Row extends NamedRow>(
  db: D1Database,
  kind: Kind<Row>,
  where: SQL | undefined,
): Promise<Row[]> {
  return (await drizzle(db).select().from(kind.table).where(where)) as NamedRow[] as Row[];
}

/** `reference` is an id or a name. */
export async function findRow<Row extends NamedRow>(
  db: D1Database,
  kind: Kind<Row>,
  reference: string,
): Promise<Row | null> {
  const column = looksLikeId(reference) ? kind.table.id : kind.table.name;
  const rows = await selectRows(db, kind, and(kind.live, eq(column, reference)));
  if (rows.length > 1) {
    const ids = rows.slice(0, 10).map((row) => row.id);
    throw new Refusal(
      409,
      "ambiguous_name",
      `${rows.length} ${kind.noun}s are named "${reference}". Use an id: ${ids.join(", ")}.`,
    );
  }
  return rows[0] ?? null;
}

/** For the record that a path names: a 404 if there is none. */
export async function requireRow<Row extends NamedRow>(
  db: D1Database,
  kind: Kind<Row>,
  reference: string,
): Promise<Row> {
  const row = await findRow(db, kind, reference);
  if (!row) throw notFound(kind.noun, reference);
  return row;
}

/** What is unique among the live rows of a kind. A connection's name is unique within its source. */
export interface UniqueName {
  name: string;
  source_id?: string;
}

export async function findNamed<Row extends NamedRow>(
  db: D1Database,
  kind: Kind<Row>,
  { name, source_id }: UniqueName,
): Promise<Row | null> {
  const within = source_id === undefined ? undefined : sql`source_id = ${source_id}`;
  return (await selectRows(db, kind, and(kind.live, eq(kind.table.name, name), within)))[0] ?? null;
}

function beyond(cursor: string | undefined, ascending: boolean): SQL | undefined {
  if (cursor === undefined) return undefined;
  const [, time, position] = /^(\d{1,15})_(\d{1,15})$/.exec(cursor) ?? [];
  if (!time)
    throw invalidInput("cursor", "must be the next_cursor of an earlier page of this list");
  return sql`(created_at, rowid) ${sql.raw(ascending ? ">" : "<")} (${Number(time)}, ${Number(position)})`;
}

export async function listRows<Row extends NamedRow>(
  db: D1Database,
  kind: Kind<Row>,
  where: SQL | undefined,
  page: PageInput,
): Promise<{ rows: Row[]; next: string | null }> {
  const order = page.dir === "asc" ? asc : desc;
  const found = await drizzle(db)
    .select({ ...getTableColumns(kind.table), cursor: sql<string>`created_at || '_' || rowid` })
    .from(kind.table)
    .where(and(kind.live, where, beyond(page.cursor ?? page.next, page.dir === "asc")))
    .orderBy(order(kind.table.created_at), order(sql`rowid`))
    .limit(page.limit + 1);
  const rows = found.slice(0, page.limit);
  return {
    rows: rows as NamedRow[] as Row[],
    next: (found.length > page.limit && rows.at(-1)?.cursor) || null,
  };
}

/** Each reference's record. An id also finds a deleted one; a name finds only one that is not. */
export async function resolveIds(
  db: D1Database,
  kind: Kind<NamedRow>,
  references: string[],
): Promise<Map<string, { id: string; deleted: boolean }>> {
  const { id, name } = kind.table;
  const rows = await drizzle(db)
    .select({ id, name, live: sql<number>`${kind.live ?? sql`1`}` })
    .from(kind.table)
    .where(or(isAmong(id, references), and(kind.live, isAmong(name, references))));
  return new Map(
    rows.flatMap((row) =>
      (row.live ? [row.id, row.name] : [row.id]).map(
        (reference) => [reference, { id: row.id, deleted: !row.live }] as const,
      ),
    ),
  );
}
