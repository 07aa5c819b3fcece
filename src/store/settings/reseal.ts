import type { Env } from "../../env";
import { logError } from "../../log";
import { currentSealPrefix, seal, unseal } from "../sealing";
import { all, batch, joinSql, raw, type Sql, sql } from "../sql";
import {
  bumpConnectionsOfSource,
  bumpConnectionsOfTransformation,
  bumpSigningDestinations,
} from "./dependents";

const MAX_PER_CALL = 200;

/** Replaces one sealed value, in its first statement, unless the value has changed meanwhile. */
type Swap = (from: string, to: string, id: string) => Sql[];

export const swapSigningSecrets = (from: string, to: string): Sql[] => [
  sql`UPDATE state SET value = json_quote(${to})
    WHERE key = 'signing_secrets' AND value ->> '$' = ${from}`,
  bumpSigningDestinations(),
];

function column(
  table: string,
  name: string,
  dependents?: (id: string) => Sql,
): { values: Sql; swap: Swap } {
  return {
    values: raw(`SELECT id, ${name} AS sealed FROM ${table}`),
    swap: (from, to, id) => [
      sql`UPDATE ${raw(table)} SET ${raw(name)} = ${to}, version = version + 1
        WHERE id = ${id} AND ${raw(name)} = ${from}`,
      ...(dependents ? [dependents(id)] : []),
    ],
  };
}

const PLACES = [
  column("sources", "auth", bumpConnectionsOfSource),
  column("destinations", "auth"),
  column("transformations", "env", bumpConnectionsOfTransformation),
  {
    values: raw(
      "SELECT key AS id, value ->> '$' AS sealed FROM state WHERE key = 'signing_secrets'",
    ),
    swap: swapSigningSecrets,
  },
];

/**
 * Moves settings from an older key to the current one, and says how many. Upkeep publishes them.
 */
export async function resealSettings(env: Env): Promise<number> {
  const prefix = currentSealPrefix(env);
  if (prefix === null) return 0;
  const selects = PLACES.map(
    ({ values }, place) =>
      sql`SELECT ${place} AS place, id, sealed FROM (${values})
        WHERE instr(sealed, ${prefix}) != 1`,
  );
  const stale = await all<{ place: number; id: string; sealed: string }>(
    env.DB,
    joinSql(selects, " UNION ALL "),
  );
  const swaps: Sql[][] = [];
  let unreadable: unknown;
  for (const { place, id, sealed } of stale) {
    if (swaps.length === MAX_PER_CALL) break;
    try {
      swaps.push(
        (PLACES[place] as { swap: Swap }).swap(sealed, seal(env, unseal(env, sealed)), id),
      );
    } catch (error) {
      // A value whose key is gone must not hold up the others.
      unreadable = error;
    }
  }
  if (unreadable) logError("reseal", unreadable);
  if (swaps.length > 0) await batch(env.DB, swaps.flat());
  return swaps.length;
}
