// Statements from a row's columns. An object or a list is stored as JSON. The keys are column
// names, never a caller's text.
import { stringifyJson } from "../../model/syntax/json";
import { joinSql, raw, Sql, sql } from "../sql";

function cell(value: unknown): Sql {
  if (value instanceof Sql) return value;
  const plain = value === null || typeof value === "string" || typeof value === "number";
  return sql`${plain ? value : stringifyJson(value)}`;
}

/** A FROM or a WHERE may follow it. */
export function insertInto(table: string, row: object): Sql {
  const names = raw(`"${Object.keys(row).join('", "')}"`);
  const cells = joinSql(Object.values(row).map(cell), ", ");
  return sql`INSERT INTO ${raw(table)} (${names}) SELECT ${cells}`;
}

export function update(table: string, columns: object, where: Sql): Sql {
  const sets = Object.entries(columns).map(([name, value]) => sql`"${raw(name)}" = ${cell(value)}`);
  return sql`UPDATE ${raw(table)} SET ${joinSql(sets, ", ")} WHERE ${where}`;
}
