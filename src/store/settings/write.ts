// D1 has no interactive transactions. So a change is worked out from a row as read, and written
// only if the row still has that version. A write that lost such a race gives null or false, and
// `untilWritten` starts it over.

import { Refusal } from "../../model/refusal";
import type { NewAuditEntry } from "../../model/schemas/audit";
import { newId } from "../../model/syntax/ids";
import { stringifyJson } from "../../model/syntax/json";
import { batch, type Sql, sql } from "../sql";
import { logIfChanged } from "./audit";
import type { Kind, NamedRow } from "./kinds";
import { insertInto, update } from "./statements";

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

/**
 * One transaction, in which the first statement is the change and `entries` log it. False if that
 * statement matched no row, or a constraint refused it.
 */
export async function commit(
  db: D1Database,
  statements: Sql[],
  entries: NewAuditEntry[],
): Promise<boolean> {
  try {
    const [decisive] = await batch(db, statements.toSpliced(1, 0, ...entries.map(logIfChanged)));
    return (decisive?.meta.changes ?? 0) > 0;
  } catch (error) {
    if (/(UNIQUE|NOT NULL) constraint failed/.test(String(error))) return false;
    throw error;
  }
}

export const isUnchanged = ({ id, version }: NamedRow): Sql =>
  sql`id = ${id} AND version = ${version}`;

/** A row before and after a change. `before` is null for a new one. */
export interface Edit<Row> {
  before: Row | null;
  after: Row;
  changes: Partial<Row>;
}

/** Null if no column differs. */
export function planEdit<Row extends NamedRow>(
  kind: Kind<Row>,
  before: Row | null,
  columns: Partial<Row>,
): Edit<Row> | null {
  const differing = Object.entries(columns).filter(
    ([name, value]) => !before || stringifyJson(value) !== stringifyJson(before[name as keyof Row]),
  );
  if (differing.length === 0) return null;
  const now = Date.now();
  const changes = {
    ...(!before && { id: newId(kind.prefix), created_at: now }),
    ...Object.fromEntries(differing),
    updated_at: now,
    version: (before?.version ?? 0) + 1,
    edit_version: (before?.edit_version ?? 0) + 1,
  } as Partial<Row>;
  return { before, after: { ...before, ...changes } as Row, changes };
}

export function saveEdit<Row extends NamedRow>(
  db: D1Database,
  kind: Kind<Row>,
  { before, changes }: Edit<Row>,
  entry: NewAuditEntry,
): Promise<boolean> {
  const columns = { ...changes, ...kind.computed?.(changes) };
  if (!before) return commit(db, [insertInto(kind.table, columns)], [entry]);
  return commit(
    db,
    [
      update(kind.table, columns, isUnchanged(before)),
      ...(kind.alongside?.(before, changes) ?? []),
    ],
    [entry],
  );
}
