// The audit log. An entry goes into the transaction of its change, so that a fault leaves both or
// neither. An action that no single transaction covers is logged ahead: see single-actions.ts.
import type { Env } from "../../env";
import type { Actor, AuditEntry, AuditQuery, NewAuditEntry } from "../../model/schemas/audit";
import { isoTime } from "../../model/schemas/common";
import { DAY_MS } from "../../model/settings";
import { randomText } from "../../model/syntax/ids";
import { parseJson, stringifyJson } from "../../model/syntax/json";
import { numericVariable } from "../../model/variables";
import { type Rows, readPage } from "../keyset";
import type { audit } from "../schema";
import { all, allOf, among, first, run, type Sql, sql } from "../sql";
import { insertInto } from "./statements";

type AuditRow = typeof audit.$inferSelect;

/** For `before` and `after` each, so that a row stays below D1's 2 MB. */
const MAX_FIELDS_BYTES = 950_000;
const TOO_LARGE = "[too large to keep]";
const EXPIRED_PER_CALL = 1000;

const bytesOf = (value: unknown): number => Buffer.byteLength(stringifyJson(value ?? null));

function shortened(fields: object | null | undefined): object | null {
  if (!fields || bytesOf(fields) <= MAX_FIELDS_BYTES) return fields ?? null;
  return Object.fromEntries(
    Object.entries(fields).map(([key, value]) => [
      key,
      bytesOf(value) > MAX_FIELDS_BYTES / 2 ? TOO_LARGE : value,
    ]),
  );
}

function rowOf(entry: NewAuditEntry, confirmed: boolean): { id: string } {
  const { actor, action, resource_id, secrets_changed = [] } = entry;
  const before = shortened(entry.before);
  const after = shortened(entry.after);
  const revertible = entry.revertible && before === entry.before && after === entry.after;
  const row = {
    id: `aud_${randomText(16)}`,
    created_at: Date.now(),
    actor_type: actor.type,
    actor_id: actor.id,
    actor_name: actor.name,
    action,
    resource_id,
    before,
    after: after && { fields: after, secrets_changed, revertible },
    confirmed: Number(confirmed),
  };
  return row;
}

/** Logs a change if the statement just before it, in the same batch, changed a row. */
export const logIfChanged = (entry: NewAuditEntry): Sql =>
  sql`${insertInto("audit", rowOf(entry, true))} WHERE changes() > 0`;

/** Logs a change. An entry without a resource takes the id of what the change made. */
export function logMade(entry: NewAuditEntry, made: { id?: string } = {}): Sql {
  const resource_id = entry.resource_id ?? made.id ?? null;
  return insertInto("audit", rowOf({ ...entry, resource_id }, true));
}

/** For an action that changes nothing in the database. */
export async function logAlone(db: D1Database, entry: NewAuditEntry): Promise<void> {
  await run(db, logMade(entry));
}

/** Gives the id of an unconfirmed entry. */
export async function logAhead(db: D1Database, entry: NewAuditEntry): Promise<string> {
  const row = rowOf(entry, false);
  await run(db, insertInto("audit", row));
  return row.id;
}

export async function settleEntry(db: D1Database, id: string, tookEffect: boolean): Promise<void> {
  await run(
    db,
    tookEffect
      ? sql`UPDATE audit SET confirmed = 1 WHERE id = ${id}`
      : sql`DELETE FROM audit WHERE id = ${id} AND NOT confirmed`,
  );
}

/** A few at random, so that one whose action keeps failing does not hold up the others. */
export const unconfirmedEntries = (
  db: D1Database,
  before: number,
): Promise<{ id: string; action: string; resource_id: string }[]> =>
  all(
    db,
    sql`SELECT id, action, resource_id FROM audit INDEXED BY audit_unconfirmed
      WHERE NOT confirmed AND created_at < ${before} ORDER BY random() LIMIT 5`,
  );

function entryOf(row: AuditRow): AuditEntry {
  const after = parseJson(row.after ?? "{}") as Partial<AuditEntry> & {
    fields?: AuditEntry["after"];
  };
  return {
    id: row.id,
    at: isoTime(row.created_at),
    actor: { type: row.actor_type as Actor["type"], id: row.actor_id, name: row.actor_name },
    action: row.action,
    resource_id: row.resource_id,
    before: parseJson(row.before ?? "null") as AuditEntry["before"],
    after: after.fields ?? null,
    secrets_changed: after.secrets_changed ?? [],
    confirmed: Boolean(row.confirmed),
    revertible: after.revertible ?? false,
  };
}

export async function findEntry(db: D1Database, id: string): Promise<AuditEntry | null> {
  const row = await first<AuditRow>(db, sql`SELECT * FROM audit WHERE id = ${id}`);
  return row && entryOf(row);
}

export async function listEntries(db: D1Database, query: AuditQuery): Promise<Rows<AuditEntry>> {
  const { actor, action, resource_id, from, to } = query;
  const where = allOf(
    actor && sql`(actor_id IN ${among(actor)} OR actor_name IN ${among(actor)})`,
    action && sql`action IN ${among(action)}`,
    resource_id && sql`resource_id IN ${among(resource_id)}`,
    from !== undefined && sql`created_at >= ${from}`,
    to !== undefined && sql`created_at < ${to}`,
  );
  const listing = { table: "audit", where, long: ["before", "after"] };
  const { rows, next } = await readPage<AuditRow>(db, listing, query);
  return { rows: rows.map(entryOf), next };
}

export async function expireAuditLog(env: Env): Promise<void> {
  const before = Date.now() - numericVariable(env, "AUDIT_RETENTION_DAYS") * DAY_MS;
  await run(
    env.DB,
    sql`DELETE FROM audit WHERE rowid IN (
      SELECT rowid FROM audit WHERE created_at < ${before} LIMIT ${EXPIRED_PER_CALL})`,
  );
}
