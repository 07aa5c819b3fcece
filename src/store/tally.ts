// Counts over a span of time: whole days, hours, minutes and seconds from `counts`, and the rest from the index.
import { EVERY_OWNER, GRAINS, watermark } from "./counts";
import { type LaneFilter, laneRows, perLane, withLanes } from "./lanes";
import { all, each, first, raw, type Sql, sql } from "./sql";

/** Milliseconds; `from` is inclusive and `to` exclusive. */
export interface Span {
  from?: number;
  to?: number;
}

export interface Tally {
  /** The start of the step, in seconds; or the owner. */
  bucket: number | string;
  facet: string;
  slot: number;
  n: number;
}

/** Far enough, and still exact in microseconds. */
const END_OF_TIME = 9e12;

export const seqBounds = ({ from = 0, to = END_OF_TIME }: Span): [from: number, to: number] => [
  Math.max(0, Math.min(from, END_OF_TIME)) * 1000,
  Math.max(0, Math.min(to, END_OF_TIME)) * 1000,
];

/** Covers the seconds from `from` to `to` with as few buckets as the grains allow. */
export function cover(
  from: number,
  to: number,
  grains: readonly number[],
): [grain: number, from: number, to: number][] {
  const [grain, ...finer] = grains;
  if (grain === undefined || from >= to) return [];
  const [start, end] = [Math.ceil(from / grain) * grain, Math.floor(to / grain) * grain];
  if (start >= end) return cover(from, to, finer);
  return [...cover(from, start, finer), [grain, start, end], ...cover(end, to, finer)];
}

interface Parts {
  /** A FROM and WHERE clause over `counts`. */
  rolledUp: Sql;
  /** For FROM: ranges of `seq` that `counts` does not cover, as `gap.start` and `gap.stop`. */
  gaps: Sql;
}

function partsOf(
  filter: LaneFilter,
  span: Span,
  grains: readonly number[],
  perOwner: boolean,
): Parts {
  const { ledger, owners } = filter;
  const [from, to] = seqBounds(span);
  const [start, end] = [Math.ceil(from / 1e6), Math.floor(to / 1e6)];
  const usesCounts = start < end && !filter.operations;
  const ownerIds =
    owners || perOwner
      ? sql`SELECT id FROM ${ledger.ownerTable} WHERE ${owners ?? raw("1")}`
      : sql`SELECT ${EVERY_OWNER} AS id`;
  return {
    rolledUp: sql`${each(usesCounts ? cover(start, end, grains) : [])} piece CROSS JOIN (${ownerIds}) o CROSS JOIN counts c
      WHERE c.ledger = ${ledger.name} AND c.grain = piece.value ->> 0 AND c.owner = o.id
        AND c.bucket >= piece.value ->> 1 AND c.bucket < piece.value ->> 2`,
    gaps: usesCounts
      ? sql`(SELECT ${from} AS start, ${start * 1e6} AS stop
          UNION ALL SELECT max(${start * 1e6}, min(${watermark(ledger)}, ${end * 1e6})), ${to}) gap`
      : sql`(SELECT ${from} AS start, ${to} AS stop) gap`,
  };
}

const IN_GAP = raw("t.seq >= gap.start AND t.seq < gap.stop");

export async function countRecords(
  db: D1Database,
  filter: LaneFilter,
  span: Span,
): Promise<number> {
  const { rolledUp, gaps } = partsOf(filter, span, GRAINS, false);
  const row = await first<{ n: number }>(
    db,
    sql`${withLanes(filter)}
      SELECT (SELECT total(n) FROM ${rolledUp} AND c.facet IN (SELECT lane FROM lanes))
        + (SELECT total(${perLane(filter, "count(*)", IN_GAP)}) FROM ${gaps} CROSS JOIN lanes) AS n`,
  );
  return row?.n ?? 0;
}

/** Counts by facet and slot, for each step of so many seconds or for each owner. */
export function tally(
  db: D1Database,
  filter: LaneFilter,
  span: Span,
  by: number | "owner",
): Promise<Tally[]> {
  const grains = GRAINS.filter((grain) => by === "owner" || by % grain === 0);
  const { rolledUp, gaps } = partsOf(filter, span, grains, by === "owner");
  const [ofCount, ofRecord] =
    by === "owner"
      ? ["c.owner", "lanes.owner"]
      : [`c.bucket / ${by} * ${by}`, `t.seq / ${by * 1e6} * ${by}`];
  return all<Tally>(
    db,
    sql`${withLanes(filter)}
      SELECT bucket, facet, slot, sum(n) AS n FROM (
        SELECT ${raw(ofCount)} AS bucket, c.facet, c.slot, c.n FROM ${rolledUp} AND +c.facet IN (SELECT lane FROM lanes)
        UNION ALL
        SELECT ${raw(ofRecord)}, t.facet, ${filter.ledger.slot}, 1 FROM ${gaps} CROSS JOIN ${laneRows(filter)} WHERE ${IN_GAP}
      ) GROUP BY 1, 2, 3 HAVING sum(n) != 0`,
  );
}

export const sumOf = (tallies: { n: number }[]): number =>
  tallies.reduce((sum, { n }) => sum + n, 0);
