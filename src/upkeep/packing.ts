// Moves the oldest payloads from D1 to R2, many to an object, because R2 bills per write.
import type { Env } from "../env";
import { randomText } from "../model/ids";
import { firstRequests } from "../store/log";
import { formatPlace, packLine } from "../store/packs";
import { batch, CLOCK, each, raw, sql, tupleColumns } from "../store/sql";
import { setState, stateValue } from "../store/state";

export const PACK_ROWS = 2000;
/** Anything younger is likely still to be sent. */
const MIN_AGE_MS = 5000;
const KEPT = [
  "seq",
  "id",
  "source_id",
  "facet",
  "ingested_at",
  "origin_seq",
  "operation_id",
  "detail",
  "size",
  "object_key",
];

/** Packs the next requests. Returns the database's size afterwards, or null if there were none. */
export async function packNext(env: Env): Promise<number | null> {
  const packedThrough = sql`CAST(coalesce(${stateValue("packed_through")}, 0) AS INTEGER)`;
  const rows = await firstRequests(
    env.DB,
    sql`SELECT seq FROM requests WHERE seq > ${packedThrough} AND seq < ${CLOCK} - ${MIN_AGE_MS * 1000} ORDER BY seq LIMIT ${PACK_ROWS}`,
  );
  const [firstSeq, lastSeq] = [rows[0]?.seq, rows.at(-1)?.seq];
  if (firstSeq === undefined || lastSeq === undefined) return null;
  const key = `packs/${firstSeq}-${randomText(8)}`;
  const unpacked = rows.filter(({ pack }) => pack === null);
  const lines = unpacked.map(packLine);
  let offset = 0;
  const places = unpacked.map(({ seq }, position) => {
    const length = lines[position]?.length ?? 0;
    offset += length;
    return [seq, formatPlace({ key, offset: offset - length, length })];
  });
  await env.BUCKET.put(key, Buffer.concat(lines));

  // SQLite frees no pages when rows shrink, so they are deleted and inserted again, by way of a stash.
  const isNext = sql`${packedThrough} < ${firstSeq}`;
  const stash = sql`json_each(${stateValue("stash")})`;
  const results = await batch(env.DB, [
    setState(
      "stash",
      sql`(SELECT json_group_array(json_array(${raw(KEPT.map((name) => `r.${name}`).join())}, p.value ->> 1))
        FROM ${each(places)} p CROSS JOIN requests r ON r.seq = p.value ->> 0 WHERE ${isNext})`,
    ),
    // What was erased meanwhile must not live on in the pack; nor must a pack that another tick has overtaken.
    sql`INSERT OR IGNORE INTO litter (place)
      SELECT value ->> 1 FROM ${each(places)} WHERE ${isNext} AND NOT EXISTS (SELECT 1 FROM requests WHERE seq = value ->> 0)
      UNION ALL SELECT ${key} WHERE NOT ${isNext}`,
    sql`DELETE FROM requests WHERE seq IN (SELECT value ->> 0 FROM ${stash})`,
    sql`INSERT INTO requests (${raw(KEPT.join())}, pack) SELECT ${tupleColumns(KEPT.length + 1)} FROM ${stash}`,
    sql`INSERT INTO packs (first_seq, last_seq, key) SELECT ${firstSeq}, ${lastSeq}, ${key} WHERE ${isNext}`,
    setState("packed_through", sql`iif(${isNext}, CAST(${lastSeq} AS INTEGER), ${packedThrough})`),
    sql`DELETE FROM state WHERE key = 'stash'`,
  ]);
  return results.at(-1)?.meta.size_after ?? 0;
}
