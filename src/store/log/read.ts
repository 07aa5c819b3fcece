// Each connection reads its source's requests from its own cursor on.
import type { Env } from "../../env";
import type { LoggedEntry } from "../../model/rpc/log-entry";
import { itemsOf } from "../chunks/archive";
import type { ChunkRow } from "../chunks/chunk";
import { requireConverted, unconverted } from "../chunks/conflict";
import { chunkColumns, overlaps, READ_BYTES } from "../chunks/locate";
import { retrying } from "../records/retrying";
import { batch, raw, rowsOf, sql } from "../sql";
import { entryOfItem } from "./entries";

export { READ_BYTES };
export const READ_ROWS = 500;
const READ_CHUNKS = 100;

export interface LogRead {
  entries: LoggedEntry[];
  /** How far the read went, rejected requests included; null if there was nothing. */
  last: number | null;
  isAll: boolean;
}

/** A source's next accepted requests after `after`, up to `through`: a few MiB at most. */
export function readLog(
  env: Env,
  sourceId: string,
  after: number,
  through: number,
): Promise<LogRead> {
  const wanted = overlaps(raw("'requests'"), sql`${sourceId}`, sql`${after + 1}`, sql`${through}`);
  return retrying(env, async () => {
    const [found, format1] = await batch(env.DB, [
      sql`SELECT ${chunkColumns(true)}, w.selected FROM (
          SELECT id, count(*) OVER () AS selected, sum(bytes) OVER (ORDER BY first_key) AS total,
            row_number() OVER (ORDER BY first_key) AS position
          FROM (SELECT c.id, c.bytes, c.first_key FROM chunks c INDEXED BY chunks_key
            WHERE ${wanted} ORDER BY c.first_key LIMIT ${READ_CHUNKS + 1})
        ) w CROSS JOIN chunks c ON c.id = w.id
        WHERE w.position = 1 OR (w.total <= ${READ_BYTES} AND w.position <= ${READ_CHUNKS})`,
      unconverted(sql`r.seq > ${after} AND r.seq <= ${through} AND +r.source_id = ${sourceId}`),
    ]);
    requireConverted(format1);
    const chunks = rowsOf<ChunkRow & { selected: number }>(found).sort(
      (a, b) => a.first_key - b.first_key,
    );
    const entries: LoggedEntry[] = [];
    for (const chunk of chunks) {
      for (const item of await itemsOf<"requests">(env, chunk, { payloads: true })) {
        const { seq, status } = item.record;
        if (seq > after && seq <= through && status === "accepted")
          entries.push(entryOfItem(sourceId, item));
      }
    }
    const end = chunks.at(-1);
    return {
      entries,
      last: end ? Math.min(end.last_key, through) : null,
      isAll: chunks.length === (end?.selected ?? 0),
    };
  });
}
