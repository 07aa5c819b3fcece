// A reference is an id or a name. No name looks like an id.

import { notFound, Refusal } from "../../model/refusal";
import type { PageInput } from "../../model/schemas/common";
import { ALERTS_SOURCE_ID, looksLikeId } from "../../model/syntax/ids";
import { type Rows, readPage } from "../keyset";
import { all, allOf, among, raw, type Sql, sql } from "../sql";
import { usesTransformation } from "./dependents";
import { CONNECTIONS, type ConnectionRow, type Kind, type NamedRow, SOURCES } from "./kinds";

/** `config` is the one column that is stored as JSON and used as an object. */
const decoded = <Row extends NamedRow>(row: Row): Row =>
  "config" in row ? { ...row, config: JSON.parse(row.config as string) } : row;

async function select<Row extends NamedRow>(
  db: D1Database,
  kind: Kind<Row>,
  where: Sql,
): Promise<Row[]> {
  return (await all<Row>(db, sql`SELECT * FROM ${raw(kind.table)} WHERE ${where}`)).map(decoded);
}

/** Deleted ones too. */
export const rowsWithIds = <Row extends NamedRow>(
  db: D1Database,
  kind: Kind<Row>,
  ids: string[],
): Promise<Row[]> => select(db, kind, sql`id IN ${among(ids)}`);

export async function findRow<Row extends NamedRow>(
  db: D1Database,
  kind: Kind<Row>,
  reference: string,
): Promise<Row | null> {
  const column = raw(looksLikeId(reference) ? "id" : "name");
  const rows = await select(db, kind, sql`${kind.live} AND ${column} = ${reference}`);
  if (rows.length <= 1) return rows[0] ?? null;
  const ids = rows.slice(0, 10).map((row) => row.id);
  const message = `${rows.length} ${kind.noun}s are named "${reference}".`;
  throw new Refusal(409, "ambiguous_name", `${message} Use an id: ${ids.join(", ")}.`);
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

/** What is unique among the live rows of a kind. A connection's name is unique in its source. */
export interface UniqueName {
  name: string;
  source_id?: string;
}

export async function findNamed<Row extends NamedRow>(
  db: D1Database,
  kind: Kind<Row>,
  { name, source_id }: UniqueName,
): Promise<Row | null> {
  const within = source_id !== undefined && sql`source_id = ${source_id}`;
  return (await select(db, kind, allOf(kind.live, sql`name = ${name}`, within)))[0] ?? null;
}

/** Each reference's record. An id also finds a deleted one; a name finds only one that is not. */
export async function resolveIds(
  db: D1Database,
  { table, live }: Kind<NamedRow>,
  references: string[],
): Promise<Map<string, { id: string; deleted: boolean }>> {
  if (references.length === 0) return new Map();
  const rows = await all<{ id: string; name: string; live: number }>(
    db,
    sql`SELECT id, name, ${live} AS live FROM ${raw(table)}
      WHERE id IN ${among(references)} OR (${live} AND name IN ${among(references)})`,
  );
  return new Map(
    rows.flatMap(({ id, name, live }) =>
      (live ? [id, name] : [id]).map((reference) => [reference, { id, deleted: !live }] as const),
    ),
  );
}

export type End = "source" | "destination";

export const connectionsAt = (db: D1Database, end: End, id: string): Promise<ConnectionRow[]> =>
  select(db, CONNECTIONS, sql`deleted_at IS NULL AND ${raw(end)}_id = ${id}`);

export const connectionsRunning = (db: D1Database, id: string): Promise<ConnectionRow[]> =>
  select(db, CONNECTIONS, usesTransformation(id));

export interface ListFilter {
  name?: string;
  /** Ids, for connections. */
  source_id?: string[];
  destination_id?: string[];
}

const NOT_IDLE_ALERTS_SOURCE = sql`(id != ${ALERTS_SOURCE_ID} OR EXISTS (
  SELECT 1 FROM connections
  WHERE source_id = ${ALERTS_SOURCE_ID} AND connections.deleted_at IS NULL))`;

/** The built-in source of alerts is listed only once it is used, or when it is named. */
export async function listRows<Row extends NamedRow>(
  db: D1Database,
  kind: Kind<Row>,
  { name, source_id, destination_id }: ListFilter,
  page: PageInput,
): Promise<Rows<Row>> {
  const where = allOf(
    kind.live,
    name !== undefined
      ? sql`name = ${name}`
      : kind.table === SOURCES.table && NOT_IDLE_ALERTS_SOURCE,
    source_id && sql`source_id IN ${among(source_id)}`,
    destination_id && sql`destination_id IN ${among(destination_id)}`,
  );
  const { table, long } = kind;
  const { rows, next } = await readPage<Row>(db, { table, where, long: [long] }, page);
  return { rows: rows.map(decoded), next };
}
