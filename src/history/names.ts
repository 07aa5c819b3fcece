// A filter may give sources, connections and destinations by name. One that names nothing is
// refused: it would match nothing, and an empty answer would look like a true one.
import { invalidInput } from "../model/schemas/issues";
import { type Named, type NamedTable, recordsCalled } from "../store/settings/names";

/** Sources come first, since they tell apart connections of one name. */
const TABLES = {
  source_id: "sources",
  destination_id: "destinations",
  connection_id: "connections",
  webhook_id: "connections",
} as const;

type Field = keyof typeof TABLES;
type Filter = Partial<Record<Field, string[]>> & { q?: string; search_term?: string };

async function resolve(
  db: D1Database,
  table: NamedTable,
  field: string,
  references: string[],
  sourceIds?: string[],
): Promise<Named[]> {
  const records = await recordsCalled(db, table, references);
  const narrowed = (some: Named[], keeps: (record: Named) => boolean | undefined): Named[] =>
    some.some(keeps) ? some.filter(keeps) : some;
  return references.map((reference) => {
    let meant = records.filter(({ id, name }) => id === reference || name === reference);
    meant = narrowed(meant, ({ id }) => id === reference);
    meant = narrowed(meant, ({ source_id }) => sourceIds?.includes(source_id ?? ""));
    meant = narrowed(meant, ({ deleted_at }) => deleted_at === null);
    if (!meant[0]) throw invalidInput(field, `there is no ${table.slice(0, -1)} "${reference}"`);
    if (meant.length === 1) return meant[0];
    const ids = meant.slice(0, 10).map(({ id }) => id);
    throw invalidInput(field, `several are named "${reference}"; use an id: ${ids.join(", ")}`);
  });
}

/** The filter of a list, count, metric or bulk operation, checked and with ids for its names. */
export async function withIds<Given extends Filter>(db: D1Database, given: Given): Promise<Given> {
  if (given.q && given.search_term && given.q !== given.search_term)
    throw invalidInput("search_term", "is another name for q; give one of them");
  const ids: Filter = {};
  for (const field of Object.keys(TABLES) as Field[]) {
    const references = given[field];
    if (!references) continue;
    const records = await resolve(db, TABLES[field], field, references, ids.source_id);
    ids[field] = records.map(({ id }) => id);
  }
  return { ...given, ...ids };
}

/**
 * The connections of `connection_ids`. A replay to one that makes no event would seem to succeed.
 */
export async function replayTargets(
  db: D1Database,
  references: string[],
  sourceIds?: string[],
): Promise<Named[]> {
  const targets = await resolve(db, "connections", "connection_ids", references, sourceIds);
  for (const { name, source_id, disabled_at, deleted_at } of targets) {
    const refused = (why: string): Error => invalidInput("connection_ids", `"${name}" ${why}`);
    if (deleted_at !== null) throw refused("is deleted");
    if (disabled_at !== null) throw refused("is disabled; enable it first");
    if (sourceIds && !sourceIds.includes(source_id ?? ""))
      throw refused("is a connection of another source");
  }
  return targets;
}
