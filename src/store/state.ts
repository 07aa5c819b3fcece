import { first, run, type Sql, sql } from "./sql";

export type StateKey =
  /** Sealed SigningSecrets. */
  | "signing_secrets"
  /**
   * A new value makes every object drop what it holds and rebuild it from D1, as a restore needs.
   */
  | "generation"
  /** The id of the backup being restored. */
  | "restoring"
  /** The migrations that the backup being restored lacks. */
  | "restoring_without"
  /** When the restore last loaded anything. */
  | "restoring_at"
  /** Random, and new whenever changes of settings have been published. */
  | "settings_mark"
  | "alert_settings"
  /** While either is there, R2 may hold packs or exports of format 1. */
  | "packed_through"
  | "exported_through"
  /** No request gets a `seq` up to this one any more. */
  | "log_floor"
  /** How many erasures there have been. */
  | "erasures"
  /** The search index's key, and the number of its next document. */
  | "search_key"
  | "next_document"
  /** The last body that was checked for having a request. */
  | "checked_body";

/** The stored JSON text, or NULL. */
export const stateValue = (key: StateKey): Sql => sql`(SELECT value FROM state WHERE key = ${key})`;

/** A stored whole number, or 0. */
export const stateNumber = (key: StateKey): Sql =>
  sql`CAST(coalesce(${stateValue(key)}, 0) AS INTEGER)`;

/** `json` is an SQL expression for the JSON text. */
export const setState = (key: StateKey, json: Sql): Sql =>
  sql`INSERT INTO state (key, value) VALUES (${key}, ${json}) ON CONFLICT DO UPDATE
    SET value = excluded.value`;

export async function readState<Value>(db: D1Database, key: StateKey): Promise<Value | null> {
  const row = await first<{ value: string | null }>(db, sql`SELECT ${stateValue(key)} AS value`);
  return JSON.parse(row?.value ?? "null");
}

export async function writeState(db: D1Database, key: StateKey, value: unknown): Promise<void> {
  await run(db, setState(key, sql`${JSON.stringify(value)}`));
}
