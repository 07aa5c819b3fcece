// Brings changes of settings to the objects and to the copy of the sources in R2.
import { connectionObject, destinationObject, type Env } from "../env";
import { forgetSources } from "../ingress/source-cache";
import { logError } from "../log";
import { Refusal } from "../model/refusal";
import { mapInParallel, within } from "../runtime/waiting";
import { writeSourceCopy } from "../store/settings/sources";
import { markPublished, unpublishedSettings } from "../store/settings/versions";

const CALL_TIMEOUT_MS = 20_000;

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

/** After a change in this isolate. */
export async function publishSettings(env: Env): Promise<void> {
  forgetSources();
  await pushSettings(env);
}

/** Has all that hold a copy of changed settings read them again. Throws unless all confirm. */
export async function pushSettings(env: Env): Promise<void> {
  const { sources, destinations, connections } = await unpublishedSettings(env.DB);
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
  await markPublished(env.DB, {
    sources: copied,
    destinations: destinations.filter(({ id }) => isRefreshed(id)),
    connections: confirmed.filter((row) => isRefreshed(row.destination_id)),
  });
  if (refreshed.length < destinationIds.size || confirmed.length < connections.length) {
    throw new Refusal(
      503,
      "not_confirmed",
      "The change is saved, but is not yet in force everywhere. It will be within a minute.",
    );
  }
}
