// Appends to the log, which is the chunks of requests. An append is one transaction with no read
// before it: SQL numbers the entries, and adds them to their source's last chunk while that is
// small, so a batch writes about one row per source.
//
// Invariant: a source's `seq`s rise in order of commit, are never reused, and are never below the
// time of receipt. An id is stored once, however an entry is repeated or regrouped.
import type { Env } from "../../env";
import type { Entry, LoggedEntry, Offer } from "../../model/rpc/log-entry";
import { transact } from "../chunks/conflict";
import { retrying } from "../records/retrying";
import { among, raw, rowsOf, type Sql, sql } from "../sql";
import { checkAllNew, withoutCopies } from "./copies";
import { latestSeq } from "./head";
import { insertRuns, layersOf, linkReplays } from "./insert";

/** What callers gather for one append. */
export const APPEND_BYTES = 640 * 1024;

export interface Appended {
  readers: { connectionId: string; offer?: Offer }[];
  databaseBytes: number;
}

async function appendNew(
  env: Env,
  entries: Entry[],
  sourceIds: string[],
  before: Sql[],
): Promise<Appended> {
  const layers = layersOf(entries);
  const now = Date.now();
  const inserts = layers.map((runs) => [insertRuns(runs, now), ...linkReplays(runs)]);
  const results = await transact(env.DB, [
    ...before,
    sql`SELECT id, source_id, ${latestSeq(raw("n.source_id"))} AS previous
      FROM connections n INDEXED BY connections_source
      WHERE source_id IN ${among(sourceIds)} AND deleted_at IS NULL AND disabled_at IS NULL`,
    ...inserts.flat(),
  ]);
  const logged = new Map<string, LoggedEntry[]>(sourceIds.map((id) => [id, []]));
  let position = before.length + 1;
  for (const [depth, runs] of layers.entries()) {
    const rows = rowsOf<{ owner: string; last_key: number }>(results[position]);
    const lastKeys = new Map(rows.map(({ owner, last_key }) => [owner, last_key]));
    position += inserts[depth]?.length ?? 0;
    for (const { entries: own, draft } of runs) {
      const first = (lastKeys.get(draft.owner) as number) - 2 * (own.length - 1);
      for (const [at, entry] of own.entries())
        logged.get(draft.owner)?.push({ ...entry, seq: first + 2 * at });
    }
  }
  const connections = rowsOf<{ id: string; source_id: string; previous: number }>(
    results[before.length],
  );
  return {
    readers: connections.map(({ id, source_id, previous }) => {
      const own = logged.get(source_id) ?? [];
      return { connectionId: id, offer: own.length > 0 ? { previous, entries: own } : undefined };
    }),
    databaseBytes: results.at(-1)?.meta.size_after ?? 0,
  };
}

/**
 * Appends entries in one transaction, in their order. Safe to repeat. `also` gives more statements
 * for that transaction, and is asked again whenever a `check` in it, or the append's own, has
 * failed.
 */
export function append(
  env: Env,
  given: Entry[],
  also?: (entries: Entry[]) => Promise<{ entries: Entry[]; statements: Sql[] }>,
): Promise<Appended> {
  const sourceIds = [...new Set(given.map(({ source_id }) => source_id))];
  let state = {
    entries: [...new Map(given.map((entry) => [entry.id, entry])).values()],
    checked: [] as number[],
  };
  let isFirstTry = true;
  return retrying(env, async () => {
    if (!isFirstTry) state = await withoutCopies(env, state.entries);
    isFirstTry = false;
    const { entries, statements } = (await also?.(state.entries)) ?? { ...state, statements: [] };
    const appended = await appendNew(env, entries, sourceIds, [
      checkAllNew(entries, state.checked),
      ...statements,
    ]);
    // The copies may not have reached their readers, who then have to read the log.
    if (state.entries.length < given.length)
      for (const reader of appended.readers) reader.offer = undefined;
    return appended;
  });
}
