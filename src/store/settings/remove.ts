import { and, eq, notExists, type SQL, sql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import { connections, destinations, sources } from "../schema";
import { all, sql as plainSql } from "../sql";
import { usesTransformation } from "./dependents";
import { CONNECTIONS, LOG_HEAD } from "./kinds";
import { commit, statementOf } from "./write";

const ENDS = {
  source: { table: sources, column: connections.source_id },
  destination: { table: destinations, column: connections.destination_id },
};
export type End = keyof typeof ENDS;

export const connectionsAt = (end: End, id: string): SQL | undefined =>
  and(CONNECTIONS.live, eq(ENDS[end].column, id));

/** The row stays, because history refers to it. False if a connection uses it and `force` is not set. */
export function removeEnd(db: D1Database, end: End, id: string, force: boolean): Promise<boolean> {
  const { table } = ENDS[end];
  const orm = drizzle(db);
  const deleted = { deleted_at: Date.now(), updated_at: Date.now(), version: sql`version + 1` };
  const unused = notExists(
    orm.select({ id: connections.id }).from(connections).where(connectionsAt(end, id)),
  );
  const removal = orm
    .update(table)
    .set({ ...deleted, auth: null })
    .where(and(eq(table.id, id), force ? undefined : unused));
  const cascade = orm
    .update(connections)
    .set({ ...deleted, changed_seq: LOG_HEAD })
    .where(connectionsAt(end, id));
  return commit(db, (force ? [removal, cascade] : [removal]).map(statementOf));
}

export const connectionsRunning = (
  db: D1Database,
  transformationId: string,
): Promise<{ name: string }[]> =>
  all(db, plainSql`SELECT name FROM connections WHERE ${usesTransformation(transformationId)}`);

/** False if a connection uses it. */
export const removeTransformation = (db: D1Database, id: string): Promise<boolean> =>
  commit(db, [
    plainSql`DELETE FROM transformations WHERE id = ${id} AND NOT EXISTS (SELECT 1 FROM connections WHERE ${usesTransformation(id)})`,
  ]);
