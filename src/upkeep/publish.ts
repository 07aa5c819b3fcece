import { connectionObject, destinationObject, type Env } from "../env";
import { forgetSources } from "../ingress/source-cache";
import { logError } from "../log";
import { Refusal } from "../model/refusal";
import { mapInParallel, within } from "../runtime/waiting";
import { SOURCE_COLUMNS, type SourceRow, writeSourceCopy } from "../store/source-settings";
import { batch, each, raw, rowsOf, type Sql, sql } from "../store/sql";

interface Versioned {
  id: string;
  version: number;
}

const CALL_TIMEOUT_MS = 20_000;
const UNPUBLISHED = raw("synced_version < version LIMIT 1000");

/** Those of `rows` for which `push` succeeded. */
async function pushed<Row extends { id: string }>(
  rows: Row[],
  push: (row: Row) => Promise<unknown>,
): Promise<Row[]> {
  const results = await mapInParallel(rows, async (row) => {
    try {
      await within(CALL_TIMEOUT_MS, push(row));
      return [row];
    } catch (error) {
      logError("settings.not_confirmed", error, { id: row.id });
      return [];
    }
  });
  return results.flat();
}

const markPublished = (table: string, rows: Versioned[]): Sql =>
  sql`UPDATE ${raw(table)} SET synced_version = value ->> 1
    FROM ${each(rows.map(({ id, version }) => [id, version]))} WHERE ${raw(table)}.id = value ->> 0`;

/** After a change in this isolate. */
export async function publishSettings(env: Env): Promise<void> {
  forgetSources();
  await pushSettings(env);
}

/** Has everything that holds a copy of changed settings read them again. Throws if an object has not confirmed. */
export async function pushSettings(env: Env): Promise<void> {
  const results = await batch(env.DB, [
    sql`SELECT ${SOURCE_COLUMNS} FROM sources WHERE ${UNPUBLISHED}`,
    sql`SELECT id, version FROM destinations WHERE ${UNPUBLISHED}`,
    sql`SELECT id, version, destination_id FROM connections WHERE ${UNPUBLISHED}`,
  ]);
  const sources = rowsOf<SourceRow>(results[0]);
  const destinations = rowsOf<Versioned>(results[1]);
  const connections = rowsOf<Versioned & { destination_id: string }>(results[2]);
  if (sources.length + destinations.length + connections.length === 0) return;

  const destinationIds = new Set([
    ...destinations.map(({ id }) => id),
    ...connections.map((row) => row.destination_id),
  ]);
  const refreshed = await pushed(
    [...destinationIds].map((id) => ({ id })),
    ({ id }) => destinationObject(env, id).refresh(),
  );
  const isRefreshed = (id: string): boolean => refreshed.some((row) => row.id === id);
  const confirmed = await pushed(connections, ({ id }) => connectionObject(env, id).refresh());
  // The copy only matters while D1 is down, so a change holds without it.
  const copied = await pushed(sources, (row) => writeSourceCopy(env, row));
  await batch(env.DB, [
    markPublished("sources", copied),
    markPublished(
      "destinations",
      destinations.filter(({ id }) => isRefreshed(id)),
    ),
    markPublished(
      "connections",
      confirmed.filter((row) => isRefreshed(row.destination_id)),
    ),
  ]);
  if (refreshed.length < destinationIds.size || confirmed.length < connections.length) {
    throw new Refusal(
      503,
      "not_confirmed",
      "The change is saved, but is not yet in force everywhere. It will be within a minute.",
    );
  }
}
