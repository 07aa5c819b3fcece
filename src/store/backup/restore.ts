import type { Env } from "../../env";
import { Refusal } from "../../model/refusal";
import {
  type BackupTable,
  type Cell,
  FORMAT1_TABLES,
  isRecordTable,
  RECORD_TABLES,
  type RecordTable,
  type RestoreInput,
  type Row,
  recordRowsSchema,
} from "../../model/schemas/backup";
import { parseInput } from "../../model/schemas/issues";
import { ALERTS_SOURCE_ID } from "../../model/syntax/ids";
import { cancelAllOperations } from "../bulk-operations";
import { importRecords } from "../records/transfer";
import { currentSealPrefix } from "../sealing";
import { reindex } from "../search/indexing";
import { batch, first, raw, rowsOf, run, type Sql, sql } from "../sql";
import { readState, setState } from "../state";
import {
  appliedMigrations,
  isPortable,
  list,
  nameList,
  shapeOf,
  tuple,
  withoutErasedText,
} from "./read";
import { upgradeRow } from "./upgrades";

const MAX_PARAMETERS = 100;

const HAS_REQUEST = "EXISTS (SELECT 1 FROM format1_requests WHERE seq = incoming.request_seq)";

/** Leaves out what retention or a delivery overtook while a live instance was being read. */
const KEEP_IF: Partial<Record<BackupTable, string>> = {
  events: HAS_REQUEST,
  executions: HAS_REQUEST,
  attempts: `EXISTS (SELECT 1 FROM format1_events e, json_each(e.attempts) AS listed
    WHERE e.connection_id = incoming.connection_id AND e.seq = incoming.event_seq
      AND listed.value = incoming.seq)`,
};

async function checkEmpty(db: D1Database): Promise<void> {
  const used = await first<{ used: number }>(
    db,
    sql`SELECT EXISTS (SELECT 1 FROM sources WHERE id != ${ALERTS_SOURCE_ID})
      OR EXISTS (SELECT 1 FROM destinations) OR EXISTS (SELECT 1 FROM transformations) AS used`,
  );
  if (!used?.used) return;
  const message =
    "This instance has, or has had, sources, destinations or transformations, " +
    "and a restore needs an empty one. Deploy a new tenant, or name a new data folder.";
  throw new Refusal(409, "not_empty", message);
}

/** The instance's migrations that the backup lacks. Refuses a backup that has others. */
async function migrationsSince(
  db: D1Database,
  { migrations, version }: RestoreInput,
): Promise<string[]> {
  const applied = await appliedMigrations(db);
  if (migrations.length > 0 && migrations.every((name, n) => name === applied[n])) {
    return applied.slice(migrations.length);
  }
  const message =
    `The backup's tables are those of version ${version}, which this instance does not know. ` +
    `Restore into an instance of fasthook-edge@${version} or later.`;
  throw new Refusal(409, "schema_mismatch", message);
}

function checkKeys(env: Env, { key_ids }: RestoreInput): void {
  const keys = (env.FASTHOOK_ENCRYPTION_KEY ?? "").split(",");
  const prefixes = keys.map((key) => currentSealPrefix({ FASTHOOK_ENCRYPTION_KEY: key }));
  const lacking = key_ids.filter((id) => !prefixes.includes(`${id}.`));
  if (lacking.length === 0) return;
  const ids = lacking.join(" and ");
  const message = `The backup's secrets are sealed with key ${ids}, which this instance lacks.`;
  throw new Refusal(409, "encryption_key_missing", message);
}

async function unfinishedRestore(db: D1Database, unless?: string): Promise<string | null> {
  const id = await readState<string>(db, "restoring");
  if (id === null || id === unless) return id;
  throw new Refusal(
    409,
    "restore_unfinished",
    `The restore of backup ${id} is unfinished here. Run it again first.`,
  );
}

const restoreAdvanced = (now: number): Sql => setState("restoring_at", sql`${`${now}`}`);

/** Begins a restore, or takes up an unfinished one of the same backup. */
export async function beginRestore(
  env: Env,
  id: string,
  backup: RestoreInput,
  alongside: Sql,
): Promise<{ resumed: boolean }> {
  const resumed = (await unfinishedRestore(env.DB, id)) !== null;
  if (!resumed) await checkEmpty(env.DB);
  const missing = await migrationsSince(env.DB, backup);
  checkKeys(env, backup);
  await batch(env.DB, [
    setState("restoring", sql`${JSON.stringify(id)}`),
    alongside,
    restoreAdvanced(Date.now()),
    setState("restoring_without", sql`${JSON.stringify(missing)}`),
  ]);
  return { resumed };
}

export async function checkRestoring(db: D1Database, id: string): Promise<void> {
  if (await unfinishedRestore(db, id)) return;
  throw new Refusal(409, "not_restoring", `No restore of backup ${id} is under way.`);
}

/** Upkeep runs during a restore, so nothing may arrive in a state in which it would send. */
function halted(table: BackupTable, row: Row, now: number): Row {
  if (table === "connections") return { ...row, paused_at: row.paused_at ?? now };
  if (table === "bulk_operations" && row.finished_at === null)
    return { ...row, status: "CANCELLED", finished_at: now };
  return row;
}

function cellsOf(
  table: BackupTable,
  columns: string[],
  row: Row,
  defaults?: Map<string, Sql>,
): (Cell | Sql)[] {
  const invalid = (problem: string): Refusal =>
    new Refusal(400, "invalid_request", `A row of ${table} ${problem}.`);
  const unknown = Object.keys(row).find((name) => !columns.includes(name));
  if (unknown) throw invalid(`has the unknown column ${unknown}`);
  return columns.map((name) => {
    const cell = name in row ? row[name] : defaults?.get(name);
    if (cell === undefined) throw invalid(`has no ${name}`);
    return cell;
  });
}

function onConflict(table: BackupTable, key: string[]): Sql {
  // A new instance may have a signing secret and an alert of its own.
  if (table === "state") return raw("DO UPDATE SET value = excluded.value");
  if (table === "alerts") return raw("DO NOTHING");
  return sql`(${nameList(key)}) DO NOTHING`;
}

async function loadRecords(env: Env, table: RecordTable, given: Row[]): Promise<void> {
  const rows = parseInput(recordRowsSchema, given, ["rows"]);
  const sources = new Map(rows.map(({ owner, source_id }) => [owner, source_id]));
  await importRecords(env, RECORD_TABLES[table], rows, (owner) => sources.get(owner) as string);
  await run(env.DB, restoreAdvanced(Date.now()));
}

/** Safe to repeat. */
export const loadSlice = (env: Env, table: BackupTable, rows: Row[]): Promise<void> =>
  isRecordTable(table) ? loadRecords(env, table, rows) : loadRows(env.DB, table, rows);

/** Values are bound one by one: as JSON, escaping could take a body past D1's longest string. */
async function loadRows(db: D1Database, table: BackupTable, rows: Row[]): Promise<void> {
  const now = Date.now();
  const target = FORMAT1_TABLES.some((name) => name === table) ? `format1_${table}` : table;
  const { columns, key, defaults } = await shapeOf(db, target);
  const missing = (await readState<string[]>(db, "restoring_without")) ?? [];
  const names = nameList(columns);
  const tuples = rows
    .filter((row) => isPortable(table, row))
    .map((row) => halted(table, withoutErasedText(table, upgradeRow(table, row, missing)), now))
    .map((row) => tuple(cellsOf(table, columns, row, missing.length > 0 ? defaults : undefined)));
  const rowsPerStatement = Math.floor(MAX_PARAMETERS / columns.length);
  const statements: Sql[] = [];
  while (tuples.length > 0) {
    const values = list(tuples.splice(0, rowsPerStatement));
    statements.push(sql`WITH incoming (${names}) AS (VALUES ${values})
      INSERT INTO ${raw(target)} (${names}) SELECT * FROM incoming
      WHERE ${raw(KEEP_IF[table] ?? "1")} ON CONFLICT ${onConflict(table, key)}`);
  }
  await batch(db, [...statements, restoreAdvanced(now)]);
}

/**
 * In one transaction: stops all sending and has every object rebuild from D1. Returns how many
 * connections wait.
 */
async function startOver(db: D1Database, now: number, ...also: Sql[]): Promise<number> {
  const results = await batch(db, [
    ...also,
    sql`UPDATE connections SET paused_at = ${now} WHERE paused_at IS NULL`,
    ...cancelAllOperations(now),
    setState("generation", sql`${JSON.stringify(crypto.randomUUID())}`),
    ...["sources", "destinations", "connections"].map((table) =>
      raw(`UPDATE ${table} SET version = version + 1, synced_version = 0`),
    ),
    sql`SELECT count(*) AS n FROM connections WHERE deleted_at IS NULL`,
  ]);
  return rowsOf<{ n: number }>(results.at(-1))[0]?.n ?? 0;
}

/** A backup of format 1 may have brought packs and exports, which upkeep then takes in. */
export async function activateRestore(
  db: D1Database,
  now: number,
  alongside: Sql,
): Promise<number> {
  const missing = (await readState<string[]>(db, "restoring_without")) ?? [];
  const isFormat1 = missing.some((name) => name.endsWith("_chunks.sql"));
  return startOver(
    db,
    now,
    alongside,
    ...(isFormat1 ? [setState("packed_through", raw("0"))] : []),
  );
}

export async function endRestore(db: D1Database): Promise<void> {
  await run(db, sql`DELETE FROM state WHERE key GLOB 'restoring*'`);
}

/** For after D1 alone was wound back. */
export async function rebuild(db: D1Database, now: number, alongside: Sql): Promise<number> {
  await unfinishedRestore(db);
  return startOver(db, now, alongside, ...reindex());
}
