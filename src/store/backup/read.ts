import type { Env } from "../../env";
import { Refusal } from "../../model/refusal";
import {
  type BackupTable,
  type Cell,
  isRecordTable,
  RECORD_TABLES,
  type RecordTable,
  type Row,
  type Slice,
} from "../../model/schemas/backup";
import { shownFilter } from "../../model/schemas/recovery";
import { END_OF_TIME } from "../records/selection";
import { exportRecords } from "../records/transfer";
import { all, allOf, batch, joinSql, raw, rowsOf, type Sql, sql } from "../sql";

/** Microseconds by which the database's clock may be ahead. */
const CLOCK_SKEW = 2e6;
const SLICE_ROWS = 500;
/** A slice passes this only when its one row does. */
const SLICE_BYTES = 2 ** 20;

/** Keys that start like this are about an instance's storage, and not about its data. */
const LOCAL_STATE = [
  "generation",
  "restoring",
  "search_key",
  "next_document",
  "erasures",
  "log_floor",
  "checked_body",
  "queue_probe",
  "counted_",
  "retention",
  "stash",
  "settings_mark",
];

export const isPortable = (table: BackupTable, row: Row): boolean =>
  table !== "state" || !LOCAL_STATE.some((start) => `${row.key}`.startsWith(start));

/** An erasure that is still being planned holds its search text, which no backup may. */
export const withoutErasedText = (table: BackupTable, row: Row): Row =>
  table === "bulk_operations" && typeof row.filter === "string"
    ? { ...row, filter: JSON.stringify(shownFilter(`${row.type}`, row.filter)) }
    : row;

export const list = (parts: Sql[]): Sql => joinSql(parts, ", ");
export const nameList = (names: string[]): Sql => raw(names.map((name) => `"${name}"`).join(", "));
export const tuple = (cells: (Cell | Sql)[]): Sql =>
  sql`(${list(cells.map((cell) => sql`${cell}`))})`;

interface Shape {
  columns: string[];
  key: string[];
  /** What a column takes when a row leaves it out, for those that may be left out. */
  defaults: Map<string, Sql>;
}

export async function shapeOf(db: D1Database, table: string): Promise<Shape> {
  const info = await all<{ name: string; pk: number; notnull: number; dflt_value: string | null }>(
    db,
    raw(`PRAGMA table_info(${table})`),
  );
  const key = info.filter(({ pk }) => pk > 0).sort((a, b) => a.pk - b.pk);
  const optional = info.filter((column) => !column.notnull || column.dflt_value !== null);
  return {
    columns: info.map(({ name }) => name),
    key: key.map(({ name }) => name),
    defaults: new Map(optional.map(({ name, dflt_value }) => [name, raw(dflt_value ?? "NULL")])),
  };
}

export async function appliedMigrations(db: D1Database): Promise<string[]> {
  const rows = await all<{ name: string }>(db, sql`SELECT name FROM d1_migrations ORDER BY name`);
  return rows.map(({ name }) => name);
}

const encodeCursor = (key: string[], row: Row): string =>
  Buffer.from(JSON.stringify(key.map((name) => row[name]))).toString("base64url");

function decodeCursor(key: string[], cursor: string): Cell[] {
  try {
    const cells: unknown[] = JSON.parse(Buffer.from(cursor, "base64url").toString());
    if (
      cells.length === key.length &&
      cells.every((cell) => ["string", "number"].includes(typeof cell))
    ) {
      return cells as Cell[];
    }
  } catch {}
  throw new Refusal(
    400,
    "invalid_cursor",
    "after must be the `next` of this table's previous slice.",
  );
}

function sealedIn(table: BackupTable, row: Row): Cell | undefined {
  if (table === "sources" || table === "destinations") return row.auth;
  if (table === "transformations") return row.env;
  if (table === "state" && row.key === "signing_secrets") return JSON.parse(`${row.value}`);
}

function keyIdsIn(table: BackupTable, rows: Row[]): string[] {
  const sealed = rows
    .map((row) => sealedIn(table, row))
    .filter((value) => typeof value === "string");
  return [...new Set(sealed.map((value) => value.slice(0, value.indexOf("."))))];
}

/** What is added to an owner's records after their first slice was read need not be waited for. */
async function readRecordSlice(
  env: Env,
  table: RecordTable,
  after: string | undefined,
): Promise<Slice> {
  const fields = ["owner", "seq", "through"];
  const [owner, seq, through] =
    after === undefined ? ["", 0, Date.now() * 1000] : decodeCursor(fields, after);
  const rows = await exportRecords(env, RECORD_TABLES[table], {
    owner: `${owner}`,
    seq: Number(seq),
  });
  const last = rows.at(-1);
  if (!last) return { rows, key_ids: [], next: null };
  const isPastEnd = last.seq > Number(through) + CLOCK_SKEW;
  const place = {
    owner: last.owner,
    seq: isPastEnd ? END_OF_TIME : last.seq,
    through: Number(through),
  };
  return { rows, key_ids: [], next: encodeCursor(fields, place) };
}

export const readSlice = (
  env: Env,
  table: BackupTable,
  after: string | undefined,
): Promise<Slice> =>
  isRecordTable(table) ? readRecordSlice(env, table, after) : readTableSlice(env.DB, table, after);

/** The next rows by primary key, so few in number and bytes that D1's one thread is soon free. */
async function readTableSlice(
  db: D1Database,
  table: BackupTable,
  after: string | undefined,
): Promise<Slice> {
  const { columns, key } = await shapeOf(db, table);
  const order = nameList(key);
  const beyond = after !== undefined && sql`(${order}) > ${tuple(decodeCursor(key, after))}`;
  const rest = sql`FROM ${raw(table)} WHERE ${allOf(beyond)} ORDER BY ${order}`;
  // octet_length reads a value's size without reading the value.
  const size = raw(columns.map((name) => `ifnull(octet_length("${name}"), 0)`).join(" + "));
  const candidates = sql`(SELECT ${order}, ${size} AS row_bytes ${rest} LIMIT ${SLICE_ROWS})`;
  const fitting = sql`(SELECT max(1, count(*))
    FROM (SELECT sum(row_bytes) OVER (ORDER BY ${order}) AS total FROM ${candidates})
    WHERE total <= ${SLICE_BYTES})`;
  const [slice, ahead] = await batch(db, [
    sql`SELECT * ${rest} LIMIT ${fitting}`,
    sql`SELECT count(*) AS n FROM (SELECT 1 ${rest} LIMIT ${SLICE_ROWS + 1})`,
  ]);
  const read = rowsOf<Row>(slice);
  const last = read.at(-1);
  // Waiting for an empty slice would never end on a table that keeps growing.
  const isLast = read.length === rowsOf<{ n: number }>(ahead)[0]?.n;
  const rows = read.filter((row) => isPortable(table, row));
  return {
    rows: rows.map((row) => withoutErasedText(table, row)),
    key_ids: keyIdsIn(table, rows),
    next: last && !isLast ? encodeCursor(key, last) : null,
  };
}
