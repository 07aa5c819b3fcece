// What routing reads from D1, besides the log.
import type { Env } from "../../env";
import { waitingByConnection } from "../records/backlog";
import { all, among, first, sql } from "../sql";
import { stateValue } from "../state";

export interface RoutingSettings {
  source_id: string;
  destination_id: string;
  rules: string;
  created_at: number;
  updated_at: number;
  paused_at: number | null;
  disabled_at: number | null;
  deleted_at: number | null;
  changed_seq: number;
  routed_seq: number;
  generation: string;
}

export const readRoutingSettings = (db: D1Database, id: string): Promise<RoutingSettings | null> =>
  first(
    db,
    sql`SELECT source_id, destination_id, rules, created_at, updated_at, paused_at, disabled_at,
        deleted_at, changed_seq, routed_seq, coalesce(${stateValue("generation")}, '') AS generation
      FROM connections WHERE id = ${id}`,
  );

export interface ScriptRow {
  id: string;
  code: string;
  /** Sealed. */
  env: string | null;
}

export const readScripts = (db: D1Database, ids: string[]): Promise<ScriptRow[]> =>
  all(db, sql`SELECT id, code, env FROM transformations WHERE id IN ${among(ids)}`);

/** The connections that have yet to route an accepted request. */
export async function connectionsBehind(env: Env): Promise<{ id: string; name: string }[]> {
  const behind = (await waitingByConnection(env)).filter(({ unrouted }) => unrouted > 0);
  const ids = among(behind.map(({ connection_id }) => connection_id));
  return all(env.DB, sql`SELECT id, name FROM connections WHERE id IN ${ids}`);
}
