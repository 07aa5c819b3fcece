// Release 0.1.0 kept a row per record. Those tables are now named format1_*, and nothing adds to
// them but the restore of an old backup. A family is converted in one transaction, which writes
// its chunks and deletes its rows: by upkeep, newest first, or earlier by whoever needs it.
import type { Env } from "../../env";
import { logError } from "../../log";
import { Conflict, check } from "../chunks/conflict";
import { commit, type Replacement } from "../chunks/replace";
import { linkReplays, planAdditions } from "../records/additions";
import { all, among, batch, first, raw, rowsOf, type Sql, sql } from "../sql";
import { setState, stateNumber } from "../state";
import { type Format1Rows, itemsOfRows, unpack } from "./rows";

const FAMILIES = 500;
/** By the worst case, in which every attempt has a whole reply. */
const SLICE_BYTES = 8 * 2 ** 20;

/** Stores records that are not there yet, in one transaction with `also`. */
export async function storeRows(env: Env, rows: Format1Rows, also: Sql[]): Promise<void> {
  const { requests, deliveries, executions } = itemsOfRows(rows);
  const replacements: Replacement[] = [];
  for (const plans of [
    planAdditions(env, "requests", requests),
    planAdditions(env, "deliveries", deliveries),
    planAdditions(env, "executions", executions),
  ]) {
    for await (const planned of plans) replacements.push(...planned);
  }
  await commit(env, replacements, [linkReplays(requests), ...also]);
}

/** The connections that have rows in a table. A restore may not have loaded `connections` yet. */
const withOwnersIn = (table: string): Sql =>
  raw(`WITH RECURSIVE owners (id) AS (
    SELECT min(connection_id) FROM ${table}
    UNION ALL SELECT (SELECT min(connection_id) FROM ${table} WHERE connection_id > owners.id)
    FROM owners WHERE id IS NOT NULL)`);

function membersOf(origins: number[]): { requests: Sql; events: Sql } {
  const list = among(origins);
  return {
    requests: sql`(SELECT seq FROM format1_requests WHERE seq IN ${list}
      UNION SELECT seq FROM format1_requests INDEXED BY requests_origin
        WHERE origin_seq IN ${list})`,
    events: sql`(${withOwnersIn("format1_events")}
      SELECT e.*, e.seq AS origin FROM owners CROSS JOIN format1_events e
        ON e.connection_id = owners.id AND e.seq IN ${list} AND e.origin_seq IS NULL
      UNION ALL SELECT e.*, e.origin_seq FROM owners
        CROSS JOIN format1_events e INDEXED BY events_origin
        ON e.connection_id = owners.id AND e.origin_seq IN ${list})`,
  };
}

/** As many of the first families as one transaction should take, and at least one. */
async function fitting(db: D1Database, origins: number[]): Promise<number[]> {
  const { requests, events } = membersOf(origins);
  const rows = await all<{ origin: number; bytes: number }>(
    db,
    sql`SELECT origin, sum(bytes) AS bytes FROM (
        SELECT coalesce(origin_seq, seq) AS origin, min(size, 131072) + 2000 AS bytes
        FROM format1_requests WHERE seq IN ${requests}
        UNION ALL SELECT origin, 500 + 16384 * json_array_length(attempts) + (
          SELECT total(min(size, 131072) + length(logs)) FROM format1_executions x
          WHERE x.connection_id = e.connection_id AND x.seq = e.seq) FROM ${events} e
      ) GROUP BY 1`,
  );
  const weights = new Map(rows.map(({ origin, bytes }) => [origin, bytes]));
  let bytes = 0;
  return origins.filter((origin) => {
    const fits = bytes < SLICE_BYTES;
    bytes += weights.get(origin) ?? 0;
    return fits;
  });
}

/**
 * Converts the first of these families. If someone else changes them meanwhile, it does nothing.
 */
export async function convertFamilies(env: Env, given: number[]): Promise<void> {
  const origins = await fitting(env.DB, [...new Set(given)].slice(0, FAMILIES));
  const { requests, events } = membersOf(origins);
  const eventKeys = sql`(SELECT connection_id, seq FROM ${events})`;
  // Executions are stored before their event is.
  const executionKeys = sql`(${withOwnersIn("format1_executions")}
    SELECT owners.id, r.seq FROM owners, ${requests} r UNION SELECT * FROM ${eventKeys})`;
  const attemptKeys = sql`(SELECT e.connection_id, facet.value, a.value
    FROM ${events} e, json_each(e.attempts) a, json_each(${JSON.stringify(ATTEMPT_FACETS)}) facet)`;
  const tables = {
    requests: sql`format1_requests WHERE seq IN ${requests}`,
    attempts: sql`format1_attempts WHERE (connection_id, facet, seq) IN ${attemptKeys}`,
    executions: sql`format1_executions WHERE (connection_id, seq) IN ${executionKeys}`,
    events: sql`format1_events WHERE (connection_id, seq) IN ${eventKeys}`,
  };
  const results = await batch(
    env.DB,
    Object.values(tables).map((rows) => sql`SELECT * FROM ${rows}`),
  );
  const rows = Object.fromEntries(
    Object.keys(tables).map((name, position) => [name, rowsOf(results[position])]),
  ) as unknown as Format1Rows;
  if (rows.requests.length === 0) return;
  const latest = rows.requests.reduce((most, { seq }) => Math.max(most, seq), 0);
  await unpack(env, rows.requests);
  try {
    await storeRows(env, rows, [
      check(sql`(SELECT count(*) FROM ${tables.requests}) = ${rows.requests.length}`),
      ...Object.values(tables).map((own) => sql`DELETE FROM ${own}`),
      setState("log_floor", sql`max(${stateNumber("log_floor")}, CAST(${latest} AS INTEGER))`),
    ]);
  } catch (error) {
    if (!(error instanceof Conflict)) throw error;
  }
}

const ATTEMPT_FACETS = ["SUCCESSFUL", "FAILED"].flatMap((status) =>
  ["INITIAL", "AUTOMATIC", "MANUAL", "BULK_RETRY", "UNPAUSE"].map((why) =>
    JSON.stringify([status, why]),
  ),
);

/** Converts the newest families. Returns false if there are none left. */
export async function convertNext(env: Env): Promise<boolean> {
  const rows = await all<{ origin: number }>(
    env.DB,
    sql`SELECT coalesce(origin_seq, seq) AS origin FROM format1_requests ORDER BY seq DESC
      LIMIT ${FAMILIES}`,
  );
  for (let count = rows.length; count > 0; count = Math.floor(count / 2)) {
    try {
      await convertFamilies(
        env,
        rows.slice(0, count).map(({ origin }) => origin),
      );
      return true;
    } catch (error) {
      if (count === 1) throw error;
      logError("history.conversion_halved", error, { families: count });
    }
  }
  return false;
}

/** Whether records of format 1 remain, so that lists and counts do not show everything yet. */
export async function isConverting(db: D1Database): Promise<boolean> {
  const row = await first<{ remains: number }>(
    db,
    sql`SELECT EXISTS (SELECT 1 FROM format1_requests) OR EXISTS (SELECT 1 FROM format1_litter)
      OR EXISTS (SELECT 1 FROM format1_events) OR EXISTS (SELECT 1 FROM format1_attempts)
      OR EXISTS (SELECT 1 FROM format1_executions)
      OR EXISTS (SELECT 1 FROM state
        WHERE key IN ('exported_through', 'packed_through')) AS remains`,
  );
  return Boolean(row?.remains);
}
