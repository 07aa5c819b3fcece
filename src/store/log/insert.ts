import type { Entry } from "../../model/rpc/log-entry";
import { splitByWeight } from "../../runtime/split";
import {
  type Draft,
  draftOf,
  entriesOf,
  LATE_MS,
  LINE_START,
  lineOf,
  MINUTE,
  SMALL_BYTES,
  STATEMENT_BYTES,
} from "../chunks/chunk";
import { NEW_VERSION } from "../chunks/replace";
import { CLOCK, each, eachTuple, raw, type Sql, sql, TextColumn } from "../sql";
import { detailOf, itemOfEntry } from "./entries";
import { logHead, ofLastChunk } from "./head";

/** Some entries of one source, which go into one chunk. */
interface Run {
  entries: Entry[];
  draft: Draft;
}

/** Each statement's runs. A statement does not see its own rows, so it has one run per source. */
export function layersOf(entries: Entry[]): Run[][] {
  const layers: Run[][] = [];
  for (const [sourceId, own] of Map.groupBy(entries, ({ source_id }) => source_id)) {
    const lines = own.map((entry) => ({ entry, ...lineOf<"requests">(itemOfEntry(entry, 0)) }));
    for (const [depth, run] of splitByWeight(
      lines,
      STATEMENT_BYTES / 4,
      ({ bytes }) => bytes,
    ).entries()) {
      layers[depth] ??= [];
      layers[depth].push({
        entries: run.map(({ entry }) => entry),
        draft: draftOf("requests", sourceId, run),
      });
    }
  }
  return layers.flatMap((layer) =>
    splitByWeight(layer, STATEMENT_BYTES, ({ draft }) => draft.bytes + 500),
  );
}

const UNNUMBERED = `${LINE_START}0`;
const SEQ_DIGITS = 16;

export function insertRuns(runs: Run[], now: number): Sql {
  const [records, payloads] = [new TextColumn(), new TextColumn()];
  const tuples = runs.map(({ entries, draft }) => {
    const times = entries.map(({ ingested_at }) => ingested_at);
    const late = times.filter((time) => now - time > LATE_MS);
    // A JSON array of each line's text after its number.
    const rests = JSON.stringify(
      draft.records
        ?.split("\n")
        .slice(0, -1)
        .map((line) => line.slice(UNNUMBERED.length)),
    );
    return [
      ...records.add(rests),
      ...payloads.add(draft.payloads),
      draft.owner,
      draft.count,
      draft.bytes + draft.count * (SEQ_DIGITS - 1),
      draft.min_id,
      draft.max_id,
      Math.max(...times) * 1000,
      late.length > 0 ? Math.max(...late) : null,
      [...entriesOf(draft.summary)].map(([, , facet, n]) => [facet, n]),
    ];
  });
  const owner = raw("(value ->> 4)");
  const entriesIn = (summary: string): string =>
    `SELECT value FROM json_each(${summary}, '$.requests')`;
  const greater = (name: string): string => `${name} = max(${name}, excluded.${name})`;
  return sql`WITH given AS MATERIALIZED (
      SELECT value, ${owner} AS owner, value ->> 5 AS n, ${ofLastChunk("id", owner)} AS last,
        max(${logHead(owner)} + 2, ${CLOCK}, value ->> 9) AS earliest
      FROM ${eachTuple(tuples)}
    ), numbered AS MATERIALIZED (
      -- A run stays within one minute, which is all that its summary says of its time.
      SELECT *, max(earliest, (earliest + 2 * n) / ${raw(`${MINUTE} * ${MINUTE}`)}) AS first
        FROM given
    )
    INSERT INTO chunks (id, collection, owner, first_key, last_key, first_seq, last_seq, version,
      count,
      bytes, updated_at, min_id, max_id, late_at, summary, records, payloads)
    SELECT (SELECT id FROM chunks WHERE id = last AND object_key IS NULL
        AND bytes + (value ->> 6) <= ${SMALL_BYTES.requests}),
      'requests', owner, first, first + 2 * (n - 1), first, first + 2 * (n - 1), ${NEW_VERSION}, n,
      value ->> 6, ${CLOCK} / 1000, value ->> 7, value ->> 8, value ->> 10,
      (SELECT json_object('requests', json_group_array(
          json_array(first / ${raw(`${MINUTE}`)}, f.value ->> 0, f.value ->> 1)))
        FROM json_each(numbered.value, '$[11]') f),
      (SELECT group_concat(${LINE_START} || (first + 2 * line.key) || line.value || char(10), '')
        FROM (SELECT ${records.at(0)} AS text) r, json_each(r.text) line),
      ${payloads.at(2)}
    FROM numbered WHERE true
    ON CONFLICT (id) DO UPDATE SET last_key = excluded.last_key, last_seq = excluded.last_seq,
      version = excluded.version, count = count + excluded.count, bytes = bytes + excluded.bytes,
      updated_at = excluded.updated_at, min_id = min(min_id, excluded.min_id),
        ${raw(greater("max_id"))},
      late_at = coalesce(max(late_at, excluded.late_at), late_at, excluded.late_at),
      summary = (SELECT json_object('requests', json_group_array(json_array(minute, facet, n)))
        FROM (
        SELECT value ->> 0 AS minute, value ->> 1 AS facet, sum(value ->> 2) AS n
        FROM (${raw(entriesIn("summary"))} UNION ALL
          ${raw(entriesIn("excluded.summary"))}) GROUP BY 1, 2)),
      records = records || excluded.records, payloads = payloads || excluded.payloads
    RETURNING owner, last_key`;
}

/** Follows the statement that stores the runs. */
export function linkReplays(runs: Run[]): Sql[] {
  const links = runs.flatMap(({ entries }) =>
    entries.flatMap((entry, position) => {
      const { source_id, origin_seq, id } = entry;
      const fromEnd = entries.length - 1 - position;
      return origin_seq ? [[source_id, origin_seq, id, fromEnd, detailOf(entry).parent_id]] : [];
    }),
  );
  if (links.length === 0) return [];
  return [
    sql`INSERT INTO request_replays (source_id, origin_seq, id, seq, parent_id)
      SELECT value ->> 0, value ->> 1, value ->> 2,
        ${ofLastChunk("last_key", raw("(value ->> 0)"))} - 2 * (value ->> 3), value ->> 4
      FROM ${each(links)}`,
  ];
}
