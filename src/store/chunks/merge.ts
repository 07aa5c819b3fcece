// Moves runs of small chunks from D1 to R2. R2 bills per write, so a run waits until it is large.
import type { Env } from "../../env";
import { all, among, batch, CLOCK, rowsOf, sql } from "../sql";
import { archive } from "./archive";
import { ARCHIVE_BYTES, ARCHIVE_RECORDS, type ChunkRow, joined } from "./chunk";
import { Conflict } from "./conflict";
import { chunkColumns } from "./locate";
import { commit, isCrowded } from "./replace";

/** A chunk that changed this lately is likely to change again. */
const BUSY_MS = 2000;
/** The same for one with waiting events. */
const WAITING_BUSY_MS = 10 * 60_000;
/** A run this old is archived at a smaller size, since searches read all that is in D1. */
const OLD = { ms: 15 * 60_000, records: 250 };
const OWNERS_PER_LOOK = 50;
const CHUNKS_PER_OWNER = 2000;

export interface Small extends Pick<ChunkRow, "id" | "count" | "bytes" | "waiting_since"> {
  idle_ms: number;
  /** Whether an archived chunk comes next, so that a run can grow no further. */
  is_closed: number;
}

/** The runs among an owner's small chunks, which are in order, that are worth archiving now. */
export function runsToArchive(chunks: Small[], crowded: boolean): Small[][] {
  const runs: Small[][] = [];
  let [run, count, bytes]: [Small[], number, number] = [[], 0, 0];
  const end = (isWorthIt: boolean): void => {
    if (isWorthIt && run.length > 0) runs.push(run);
    [run, count, bytes] = [[], 0, 0];
  };
  const isOld = (): boolean => (run[0]?.idle_ms ?? 0) >= OLD.ms;
  const endEarly = (): void => end(crowded || (isOld() && count >= OLD.records));
  for (const [position, chunk] of chunks.entries()) {
    const waits = chunk.waiting_since !== null && !crowded;
    // Appends go to the last, and the others before it need not wait for that to end.
    const mayGrow = position === chunks.length - 1 || !crowded;
    if (chunk.idle_ms < (waits ? WAITING_BUSY_MS : mayGrow ? BUSY_MS : 0)) {
      endEarly();
      continue;
    }
    run.push(chunk);
    count += chunk.count;
    bytes += chunk.bytes;
    if (count >= ARCHIVE_RECORDS || bytes >= ARCHIVE_BYTES) end(true);
    else if (chunk.is_closed) end(crowded || isOld());
  }
  endEarly();
  return runs;
}

/** The chunks of each run that is due, those of the owners with the most bytes in D1 first. */
export async function findRuns(env: Env): Promise<number[][]> {
  const [found] = await batch(env.DB, [
    sql`WITH owners AS MATERIALIZED (
        SELECT collection, owner, sum(bytes) AS total FROM chunks INDEXED BY chunks_recent
        WHERE object_key IS NULL GROUP BY 1, 2 ORDER BY 3 DESC LIMIT ${OWNERS_PER_LOOK}
      )
      SELECT (SELECT json_group_array(json_object('id', id, 'count', count, 'bytes', bytes,
          'waiting_since', waiting_since, 'idle_ms', ${CLOCK} / 1000 - updated_at,
          'is_closed', (SELECT n.object_key IS NOT NULL FROM chunks n INDEXED BY chunks_key
            WHERE n.collection = o.collection AND n.owner = o.owner AND n.first_key > c.first_key
            ORDER BY n.first_key LIMIT 1)))
        FROM (SELECT id, count, bytes, waiting_since, updated_at, first_key
          FROM chunks INDEXED BY chunks_recent
          WHERE object_key IS NULL AND collection = o.collection AND owner = o.owner
          ORDER BY first_key LIMIT ${CHUNKS_PER_OWNER}) c) AS chunks
      FROM owners o ORDER BY total DESC`,
  ]);
  const crowded = isCrowded(env, found?.meta.size_after ?? 0);
  return rowsOf<{ chunks: string }>(found)
    .flatMap(({ chunks }) => runsToArchive(JSON.parse(chunks), crowded))
    .map((run) => run.map(({ id }) => id));
}

/** Returns false if the run changed meanwhile. */
export async function archiveRun(env: Env, ids: number[]): Promise<boolean> {
  const rows = await all<ChunkRow>(
    env.DB,
    sql`SELECT ${chunkColumns(true)} FROM chunks c WHERE id IN ${among(ids)}
      AND object_key IS NULL`,
  );
  const old = rows.sort((a, b) => a.first_key - b.first_key);
  const [first] = old;
  // SQLite may have given a deleted chunk's id to another.
  const isOne = old.every(
    (row) => row.owner === first?.owner && row.collection === first.collection,
  );
  if (!first || !isOne) return false;
  const draft = await archive(env, joined(old));
  const { collection, owner, first_key: from, last_key: to } = draft;
  try {
    await commit(env, [{ collection, owner, from, to, old, drafts: [draft] }]);
    return true;
  } catch (error) {
    if (error instanceof Conflict) return false;
    throw error;
  }
}
