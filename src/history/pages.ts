import { invalidInput } from "../model/issues";
import { laneRows, withLanes } from "../store/lanes";
import { allOf, among, each, first, raw, type Sql, sql } from "../store/sql";
import { countRecords, seqBounds } from "../store/tally";
import type { Selection } from "./selection";

/** A record's place in a list. The owner orders the events of one request. */
export interface Key {
  owner: string;
  seq: number;
}

export interface Walk {
  dir: "asc" | "desc";
  after: Key | null;
}

export const formatCursor = ({ owner, seq }: Key): string => `${seq.toString(36)}.${owner}`;

export function parseCursor(cursor: string | null | undefined): Key | null {
  if (!cursor) return null;
  const [, seq, owner] = /^([0-9a-z]{1,11})\.(\w+)$/.exec(cursor) ?? [];
  if (!seq || !owner)
    throw invalidInput("cursor", "must be the next_cursor of an earlier page of this list");
  return { owner, seq: Number.parseInt(seq, 36) };
}

function matching(selection: Selection, { dir, after }: Walk): Sql {
  const { ledger, span, seqs, condition } = selection;
  let [from, to] = seqBounds(span);
  if (after && dir === "asc") from = Math.max(from, after.seq);
  if (after && dir === "desc") to = Math.min(to, after.seq + 1);
  return sql`${laneRows(selection)} WHERE ${allOf(
    seqs
      ? sql`t.seq IN ${among(seqs.filter((seq) => seq >= from && seq < to))}`
      : sql`t.seq >= ${from} AND t.seq < ${to}`,
    after !== null &&
      sql`(t.seq != ${after.seq} OR t.${ledger.owner} ${raw(dir === "asc" ? ">" : "<")} ${after.owner})`,
    condition,
  )}`;
}

/** A SELECT of the `owner` and `seq` of the next records. It leaves a search to the caller. */
export function nextKeys(selection: Selection, walk: Walk, limit: number): Sql {
  const [owner, dir] = [selection.ledger.owner, raw(walk.dir)];
  return sql`${withLanes(selection)} SELECT t.${owner} AS owner, t.seq FROM ${matching(selection, walk)}
    ORDER BY t.seq ${dir}, t.${owner} ${dir} LIMIT ${limit}`;
}

/** A SELECT like `nextKeys`, of keys that are known. */
export const givenKeys = (keys: Key[]): Sql =>
  sql`SELECT value ->> 0 AS owner, value ->> 1 AS seq FROM ${each(keys.map(({ owner, seq }) => [owner, seq]))}`;

/** SQL keeps no order across a join. */
export function inOrder<Row extends Key>(rows: Row[], dir: Walk["dir"]): Row[] {
  rows.sort((a, b) => a.seq - b.seq || (a.owner < b.owner ? -1 : 1));
  return dir === "asc" ? rows : rows.reverse();
}

/** It leaves a search to the caller. */
export async function countSelected(db: D1Database, selection: Selection): Promise<number> {
  if (!selection.seqs && !selection.condition) return countRecords(db, selection, selection.span);
  const query = sql`${withLanes(selection)} SELECT count(*) AS n FROM ${matching(selection, { dir: "asc", after: null })}`;
  return (await first<{ n: number }>(db, query))?.n ?? 0;
}
