// `totals` sums the summaries of all archived chunks, so that a count over a year reads a few
// hundred rows. It changes in the transaction that archives a chunk or replaces an archived one.
import { splitByWeight } from "../../runtime/split";
import { eachTuple, type Sql, sql, tupleColumns } from "../sql";
import { type Draft, entriesOf } from "./chunk";

export const EVERY_OWNER = "";

/** In seconds. Minutes per owner would outgrow D1; the chunks' own summaries have those. */
export const OWNER_GRAINS = [86_400, 3600];
export const OVERALL_GRAINS = [...OWNER_GRAINS, 60];

const ROWS_PER_STATEMENT = 5000;

type Summarised = Pick<Draft, "owner" | "summary">;

export function changeTotals(removed: Summarised[], added: Summarised[]): Sql[] {
  const changes = new Map<string, { key: (string | number)[]; n: number }>();
  const add = ({ owner, summary }: Summarised, sign: number): void => {
    for (const [subject, minute, facet, n] of entriesOf(summary)) {
      for (const whose of [owner, EVERY_OWNER]) {
        for (const grain of whose === EVERY_OWNER ? OVERALL_GRAINS : OWNER_GRAINS) {
          const key = [subject, grain, whose, Math.floor((minute * 60) / grain) * grain, facet];
          const change = changes.get(`${key}`) ?? { key, n: 0 };
          changes.set(`${key}`, change);
          change.n += sign * n;
        }
      }
    }
  };
  for (const chunk of removed) add(chunk, -1);
  for (const chunk of added) add(chunk, 1);
  const rows = [...changes.values()].filter(({ n }) => n !== 0).map(({ key, n }) => [...key, n]);
  return splitByWeight(rows, ROWS_PER_STATEMENT).flatMap((part) => [
    sql`INSERT INTO totals (subject, grain, owner, bucket, facet, n)
      SELECT ${tupleColumns(6)} FROM ${eachTuple(part)} WHERE true
      ON CONFLICT DO UPDATE SET n = n + excluded.n`,
    sql`DELETE FROM totals WHERE n = 0 AND (subject, grain, owner, bucket, facet) IN
      (SELECT ${tupleColumns(5)} FROM ${eachTuple(part)} WHERE value ->> 5 < 0)`,
  ]);
}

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
