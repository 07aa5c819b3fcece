// `counts` holds how many records there are per second, minute, hour and day, by facet, per owner and in all.
// It covers exactly the records below a watermark, which upkeep keeps a few seconds behind the clock; readers count the
// rest from the index. So the hot path writes no counts, and only a write below the watermark has to correct them.
import type { Ledger } from "./lanes";
import { type Sql, sql } from "./sql";
import { stateValue } from "./state";

export const GRAINS = [86_400, 3600, 60, 1] as const;
export const EVERY_OWNER = "";

export const watermark = ({ name }: Ledger): Sql =>
  sql`CAST(coalesce(${stateValue(`counted_${name}`)}, 0) AS INTEGER)`;

/** `rows` selects `owner, seq, facet, slot, n`. */
export function addToCounts(ledger: Ledger, rows: Sql): Sql {
  return sql`INSERT INTO counts (ledger, grain, owner, bucket, facet, slot, n)
    SELECT ${ledger.name}, grain.value, iif(together.value, ${EVERY_OWNER}, owner), second - second % grain.value,
      facet, slot, sum(n)
    FROM (SELECT owner, seq / 1000000 AS second, facet, slot, sum(n) AS n FROM (${rows}) GROUP BY 1, 2, 3, 4)
      CROSS JOIN json_each(${JSON.stringify(GRAINS)}) grain CROSS JOIN json_each('[0,1]') together
    WHERE true GROUP BY 2, 3, 4, 5, 6 HAVING sum(n) != 0
    ON CONFLICT DO UPDATE SET n = n + excluded.n`;
}

/** The columns that `addToCounts` takes, of a record `t`. */
export const countColumns = (ledger: Ledger, n: 1 | -1): Sql =>
  sql`t.${ledger.owner} AS owner, t.seq, t.facet, ${ledger.slot} AS slot, ${n} AS n`;

/**
 * Adds or removes the counted ones among some records. `records` is a FROM clause that gives each once, as `t`.
 * `earliest` is no later than any of them, and lets a write that is all above the watermark skip the look-ups.
 */
export function recount(ledger: Ledger, n: 1 | -1, records: Sql, earliest = 0): Sql {
  const mark = watermark(ledger);
  return addToCounts(
    ledger,
    sql`SELECT ${countColumns(ledger, n)} FROM ${records} WHERE ${earliest} < ${mark} AND +t.seq < ${mark}`,
  );
}

/** Wraps a write of `records`, in the same batch, so that the counts are right however often it is repeated. */
export const counted = (ledger: Ledger, records: Sql, earliest: number, write: Sql): Sql[] => [
  recount(ledger, -1, records, earliest),
  write,
  recount(ledger, 1, records, earliest),
];
