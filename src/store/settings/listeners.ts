// A listener's row is written in the transaction that makes its route, and deleted only after the
// route. So whatever fails, no such route is left without a row that expires.
import type { NewAuditEntry } from "../../model/schemas/audit";
import type { listeners } from "../schema";
import { all, first, run, type Sql, sql } from "../sql";
import {
  CONNECTIONS,
  type ConnectionRow,
  DESTINATIONS,
  type DestinationRow,
  type Kind,
  type NamedRow,
  SOURCES,
  type SourceRow,
} from "./kinds";
import { connectionsAt, type End, findRow } from "./read";
import { removeEnd } from "./remove";
import { insertInto } from "./statements";
import { commit, planEdit, untilWritten } from "./write";

export type ListenerRow = typeof listeners.$inferSelect;

export interface NewListener extends Pick<ListenerRow, "owner" | "expires_at"> {
  /** The id of one that exists, or the columns of one to make. */
  source: string | Partial<SourceRow>;
  destination: Partial<DestinationRow>;
  connection: Partial<ConnectionRow>;
}

/** Null if the source has just been deleted. */
export async function createListener(
  db: D1Database,
  { source, destination, connection, ...lease }: NewListener,
  entry: NewAuditEntry,
): Promise<ListenerRow | null> {
  const statements: Sql[] = [];
  function insert<Row extends NamedRow>(kind: Kind<Row>, columns: Partial<Row>): string {
    const changes = planEdit(kind, null, columns)?.changes as Row;
    statements.push(insertInto(kind.table, { ...changes, ...kind.computed?.(changes) }));
    return changes.id;
  }
  const owns_source = typeof source !== "string";
  const ends = {
    source_id: typeof source === "string" ? source : insert(SOURCES, source),
    destination_id: insert(DESTINATIONS, destination),
  };
  const connection_id = insert(CONNECTIONS, { ...connection, ...ends });
  const row = { ...ends, ...lease, connection_id, owns_source };
  statements.push(insertInto("listeners", { ...row, owns_source: Number(owns_source) }));
  return (await commit(db, statements, [
    { ...entry, resource_id: ends.destination_id, after: { ...ends, connection_id } },
  ]))
    ? row
    : null;
}

export const allListeners = (db: D1Database): Promise<ListenerRow[]> =>
  all(db, sql`SELECT * FROM listeners ORDER BY expires_at`);

export const findListener = (db: D1Database, id: string): Promise<ListenerRow | null> =>
  first(db, sql`SELECT * FROM listeners WHERE destination_id = ${id}`);

/** False if it is gone, or someone has deleted its connection. */
export async function renewListener(db: D1Database, id: string, until: number): Promise<boolean> {
  const { meta } = await run(
    db,
    sql`UPDATE listeners SET expires_at = ${until} WHERE destination_id = ${id} AND EXISTS (
      SELECT 1 FROM connections WHERE id = connection_id AND deleted_at IS NULL)`,
  );
  return meta.changes > 0;
}

/** Safe to repeat. The objects cancel its waiting events once the settings are published. */
export async function removeListener(
  db: D1Database,
  listener: ListenerRow,
  entries: NewAuditEntry[] = [],
): Promise<void> {
  const remove = (end: End, kind: Kind<NamedRow>, logged: NewAuditEntry[]): Promise<boolean> =>
    untilWritten(async () => {
      const row = await findRow(db, kind, listener[`${end}_id`]);
      if (!row) return true;
      return (await removeEnd(db, end, row, await connectionsAt(db, end, row.id), logged)) || null;
    });
  await remove("destination", DESTINATIONS, entries);
  if (listener.owns_source) await remove("source", SOURCES, []);
  await run(db, sql`DELETE FROM listeners WHERE destination_id = ${listener.destination_id}`);
}
