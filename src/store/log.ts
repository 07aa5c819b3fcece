// `requests` is a log: ingress and request replays append to it, and each connection reads on from its own cursor.
import type { Env } from "../env";
import type { RejectionCause } from "../model/vocabulary";
import { ACCEPTED_FACETS } from "./facets";
import { type PackablePayload, unpack } from "./packs";
import { INLINE_BYTES, type Payload } from "./payloads";
import {
  all,
  among,
  batch,
  CLOCK,
  each,
  eachTuple,
  raw,
  rowsOf,
  type Sql,
  sql,
  TextColumn,
  tupleColumns,
} from "./sql";

export interface RequestDetail {
  cause?: RejectionCause;
  message?: string;
  /** At which a rejected request arrived; some providers sign it. */
  url?: string;
  /** The request that this one replays. */
  parent_id?: string;
  /** A replay is for these connections only. */
  connection_ids?: string[];
}

export interface Entry extends Payload {
  id: string;
  source_id: string;
  /** A RequestFacet. */
  facet: string;
  ingested_at: number;
  origin_seq?: number | null;
  operation_id?: string | null;
  /** A RequestDetail. */
  detail?: string | null;
}

export interface LoggedEntry extends Entry {
  seq: number;
}

export type RequestRow = Omit<Required<LoggedEntry>, "head"> & PackablePayload;

/** New entries of a source, and the accepted request before them. A connection that has passed it need not read D1. */
export interface Offer {
  previous: number;
  entries: LoggedEntry[];
}

export interface Appended {
  readers: { connectionId: string; offer?: Offer }[];
  databaseBytes: number;
}

/** A D1 parameter may be 2 MB, and a character that is weighed as one byte can take three. */
export const APPEND_BYTES = 640 * 1024;

export const detailOf = ({ detail }: Pick<Entry, "detail">): RequestDetail =>
  JSON.parse(detail ?? "{}");

/** Never below the clock, so that neither retention nor a restore reuses a number that a cursor has passed. */
function insertEntries(entries: Entry[], condition: Sql): Sql {
  const [heads, bodies] = [new TextColumn(), new TextColumn()];
  const tuples = entries.map((entry) => [
    entry.id,
    entry.source_id,
    entry.facet,
    entry.ingested_at,
    entry.origin_seq,
    entry.operation_id,
    entry.detail,
    entry.size,
    entry.object_key,
    ...heads.add(entry.head),
    ...bodies.add(entry.body),
  ]);
  return sql`INSERT INTO requests
      (seq, id, source_id, facet, ingested_at, origin_seq, operation_id, detail, size, object_key, head, body)
    SELECT (SELECT max(coalesce(max(seq), 0) + 2, ${CLOCK}) FROM requests) + 2 * key, ${tupleColumns(9)},
      ${heads.at(9)}, ${bodies.at(11)}
    FROM ${eachTuple(tuples)} WHERE ${condition} ON CONFLICT (id) DO NOTHING RETURNING seq`;
}

/**
 * Appends runs of at most APPEND_BYTES in one transaction, if `condition` holds. Safe to repeat: an id is stored once.
 */
export async function append(
  db: D1Database,
  runs: Entry[][],
  condition: Sql = raw("true"),
  /** Committed with the entries. */
  alongside: Sql[] = [],
): Promise<Appended> {
  const entries = runs.flat();
  const [connections, ...inserts] = await batch(db, [
    sql`SELECT id, source_id,
        (SELECT coalesce(max(seq), 0) FROM requests WHERE source_id = c.source_id AND facet IN ${ACCEPTED_FACETS}) AS previous
      FROM connections c INDEXED BY connections_source
      WHERE source_id IN ${among([...new Set(entries.map((entry) => entry.source_id))])}
        AND deleted_at IS NULL AND disabled_at IS NULL`,
    ...runs.map((run) => insertEntries(run, condition)),
    ...alongside,
  ]);
  const seqs = inserts
    .slice(0, runs.length)
    .flatMap((insert) => rowsOf<{ seq: number }>(insert).map(({ seq }) => seq))
    .sort((a, b) => a - b);
  const logged = entries.map((entry, position) => ({ ...entry, seq: seqs[position] as number }));
  const bySource = Map.groupBy(
    seqs.length === entries.length ? logged : [],
    (entry) => entry.source_id,
  );
  const readers = rowsOf<{ id: string; source_id: string; previous: number }>(connections).map(
    (connection) => {
      const own = bySource.get(connection.source_id);
      return {
        connectionId: connection.id,
        offer: own && { previous: connection.previous, entries: own },
      };
    },
  );
  return { readers, databaseBytes: inserts.at(-1)?.meta.size_after ?? 0 };
}

export const READ_ROWS = 500;
export const READ_BYTES = 2 ** 21;

/** What a row with payload columns takes once it is loaded. */
export const ROW_WEIGHT = raw(
  `(coalesce(octet_length(t.head), 1000) + iif(t.size > ${INLINE_BYTES}, 0, t.size))`,
);

/** The first of the requests that `seqs` selects, as many as make READ_BYTES (at least one), and how many it selects. */
export async function firstRequests(
  db: D1Database,
  seqs: Sql,
): Promise<(RequestRow & { selected: number })[]> {
  const rows = await all<RequestRow & { selected: number }>(
    db,
    sql`SELECT r.*, w.selected FROM (
        SELECT t.seq, count(*) OVER () AS selected, sum(${ROW_WEIGHT}) OVER (ORDER BY t.seq) - ${ROW_WEIGHT} AS before
        FROM requests t WHERE t.seq IN (${seqs})
      ) w CROSS JOIN requests r ON r.seq = w.seq WHERE w.before < ${READ_BYTES}`,
  );
  return rows.sort((a, b) => a.seq - b.seq);
}

/** A source's next accepted requests after `after`, up to `through`. `last` is null when there are none. */
export async function readLog(
  env: Env,
  sourceId: string,
  after: number,
  through: number,
): Promise<{ entries: LoggedEntry[]; last: number | null; isAll: boolean }> {
  const rows = await firstRequests(
    env.DB,
    sql`SELECT seq FROM requests INDEXED BY requests_lane
      WHERE source_id = ${sourceId} AND facet IN ${ACCEPTED_FACETS} AND seq > ${after} AND seq <= ${through}
      ORDER BY seq LIMIT ${READ_ROWS}`,
  );
  const isAll = rows.length < READ_ROWS && rows.length === (rows[0]?.selected ?? 0);
  return { entries: await unpack(env, rows), last: rows.at(-1)?.seq ?? null, isAll };
}

/** Requests by `seq`, in order, a bounded run at a time. Those that no longer exist are left out. */
export async function* readRequests(
  env: Env,
  seqs: number[],
): AsyncGenerator<(RequestRow & Payload)[]> {
  for (let left = seqs; left.length > 0; ) {
    const rows = await firstRequests(env.DB, sql`SELECT value FROM ${each(left)}`);
    const last = rows.at(-1)?.seq ?? Number.POSITIVE_INFINITY;
    left = left.filter((seq) => seq > last);
    yield await unpack(env, rows);
  }
}
