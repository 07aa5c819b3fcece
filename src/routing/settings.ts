import type { Env } from "../env";
import { parseJson } from "../model/json";
import type { Rule } from "../model/rules";
import { batch, rowsOf, sql } from "../store/sql";
import { stateValue } from "../store/state";

export interface ConnectionRow {
  source_id: string;
  destination_id: string;
  rules: string;
  paused_at: number | null;
  disabled_at: number | null;
  deleted_at: number | null;
  changed_seq: number;
  routed_seq: number;
  generation: string;
}

export interface ScriptRow {
  id: string;
  code: string;
  /** Sealed. */
  env: string | null;
}

export interface ConnectionSettings extends ConnectionRow {
  scripts: Map<string, ScriptRow>;
}

export const parseRules = (text: string): Rule[] => parseJson(text) as unknown as Rule[];

/** Also loads the transformations of `earlierRules`, under which requests may still have to be routed. */
export async function loadSettings(
  env: Env,
  id: string,
  earlierRules: string[],
): Promise<ConnectionSettings | null> {
  const [connection, scripts] = await batch(env.DB, [
    sql`SELECT source_id, destination_id, rules, paused_at, disabled_at, deleted_at, changed_seq, routed_seq,
        coalesce(${stateValue("generation")}, '') AS generation
      FROM connections WHERE id = ${id}`,
    sql`SELECT id, code, env FROM transformations WHERE id IN (
        SELECT rule.value ->> 'transformation_id' FROM connections c, json_each(c.rules) rule WHERE c.id = ${id}
        UNION SELECT rule.value ->> 'transformation_id'
        FROM json_each(${`[${earlierRules.join()}]`}) list, json_each(list.value) rule)`,
  ]);
  const [row] = rowsOf<ConnectionRow>(connection);
  return row
    ? { ...row, scripts: new Map(rowsOf<ScriptRow>(scripts).map((script) => [script.id, script])) }
    : null;
}
