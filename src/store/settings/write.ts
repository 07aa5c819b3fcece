// D1 has no interactive transactions. So a change is worked out from a row as read, and written only if the row still
// has that version. A write that lost such a race gives null, and `untilWritten` starts it over.
import { and, eq, type Query } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import { newId } from "../../model/ids";
import { stringifyJson } from "../../model/json";
import { Refusal } from "../../model/refusal";
import { batch, Sql } from "../sql";
import type { Kind, NamedRow } from "./kinds";

const MAX_ROUNDS = 12;

export async function untilWritten<Result>(round: () => Promise<Result | null>): Promise<Result> {
  for (let lost = 0; lost < MAX_ROUNDS; lost++) {
    const result = await round();
    if (result !== null) return result;
    await scheduler.wait(Math.random() * Math.min(10 * 2 ** lost, 400));
  }
  throw new Refusal(
    409,
    "busy",
    "The record kept being changed by other calls, so this one changed nothing. Try again.",
  );
}

export function statementOf(builder: { toSQL(): Query }): Sql {
  const { sql, params } = builder.toSQL();
  return new Sql(sql, params as Sql["values"]);
}

/** One transaction. False if its first statement matched no row, or a name or a reference was taken from under it. */
export async function commit(db: D1Database, statements: Sql[]): Promise<boolean> {
  try {
    const [decisive] = await batch(db, statements);
    return (decisive?.meta.changes ?? 0) > 0;
  } catch (error) {
    if (/(UNIQUE|NOT NULL) constraint failed/.test(String(error))) return false;
    throw error;
  }
}

export async function insertRow<Row extends NamedRow>(
  db: D1Database,
  kind: Kind<Row>,
  columns: Partial<Row>,
): Promise<Row | null> {
  const now = Date.now();
  const row = {
    ...columns,
    id: newId(kind.prefix),
    created_at: now,
    updated_at: now,
    version: 1,
    edit_version: 1,
  } as Row;
  const insert = drizzle(db)
    .insert(kind.table)
    .values({ ...row, ...kind.computed?.(columns) } as object as typeof kind.table.$inferInsert);
  return (await commit(db, [statementOf(insert)])) ? row : null;
}

/** Writes the columns that differ, and nothing if none does. */
export async function updateRow<Row extends NamedRow>(
  db: D1Database,
  kind: Kind<Row>,
  row: Row,
  columns: Partial<Row>,
): Promise<Row | null> {
  const differing = Object.entries(columns).filter(
    ([column, value]) => stringifyJson(value) !== stringifyJson(row[column as keyof Row]),
  );
  if (differing.length === 0) return row;
  const changes = Object.fromEntries(differing) as Partial<Row>;
  const stamp = {
    updated_at: Date.now(),
    version: row.version + 1,
    edit_version: row.edit_version + 1,
  };
  const update = drizzle(db)
    .update(kind.table)
    .set({ ...changes, ...kind.computed?.(changes), ...stamp })
    .where(and(eq(kind.table.id, row.id), eq(kind.table.version, row.version)));
  const written = await commit(db, [
    statementOf(update),
    ...(kind.alongside?.(row.id, changes) ?? []),
  ]);
  return written ? { ...row, ...changes, ...stamp } : null;
}
