// Each of these gives false if the record, or what uses it, has changed since it was read.

import type { NewAuditEntry } from "../../model/schemas/audit";
import { among, raw, sql } from "../sql";
import { usesTransformation } from "./dependents";
import { CONNECTIONS, type NamedRow } from "./kinds";
import type { End } from "./read";
import { update } from "./statements";
import { commit, isUnchanged } from "./write";

/** The row stays, because history refers to it. */
function deleted(): object {
  const now = Date.now();
  return { deleted_at: now, updated_at: now, version: sql`version + 1` };
}

const deletedConnection = (): object => ({ ...deleted(), ...CONNECTIONS.computed?.(deleted()) });

export const removeConnection = (
  db: D1Database,
  row: NamedRow,
  entry: NewAuditEntry,
): Promise<boolean> =>
  commit(db, [update("connections", deletedConnection(), isUnchanged(row))], [entry]);

/** Deletes a source or a destination, and `connections`, which must be all that use it. */
export function removeEnd(
  db: D1Database,
  end: End,
  row: NamedRow,
  connections: NamedRow[],
  entries: NewAuditEntry[],
): Promise<boolean> {
  const atEnd = sql`${raw(end)}_id = ${row.id} AND connections.deleted_at IS NULL`;
  const known = among(connections.map(({ id }) => id));
  const noOthers = sql`NOT EXISTS (
    SELECT 1 FROM connections WHERE ${atEnd} AND id NOT IN ${known})`;
  return commit(
    db,
    [
      update(`${end}s`, { ...deleted(), auth: null }, sql`${isUnchanged(row)} AND ${noOthers}`),
      update("connections", deletedConnection(), sql`${atEnd} AND changes() > 0`),
    ],
    entries,
  );
}

export const removeTransformation = (
  db: D1Database,
  row: NamedRow,
  entry: NewAuditEntry,
): Promise<boolean> =>
  commit(
    db,
    [
      sql`DELETE FROM transformations WHERE ${isUnchanged(row)}
      AND NOT EXISTS (SELECT 1 FROM connections WHERE ${usesTransformation(row.id)})`,
    ],
    [entry],
  );
