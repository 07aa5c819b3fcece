import { giveWay } from "../runtime/waiting";
import { addToCounts, countColumns, watermark } from "../store/counts";
import {
  ATTEMPTS,
  EVENTS,
  type Ledger,
  laneRows,
  perLane,
  REQUESTS,
  withLanes,
} from "../store/lanes";
import { batch, CLOCK, first, sql } from "../store/sql";
import { setState } from "../store/state";

/** Most events have finished by this age, so their counts are written once. */
const LAG_MS = 3000;
const SLICE_ROWS = 8000;
const SLICES = 40;

/** Where the next slice ends, or null if there is nothing to count. */
async function nextStop(
  db: D1Database,
  ledger: Ledger,
): Promise<{ stop: number; isLast: boolean } | null> {
  const filter = { ledger };
  const uncounted = sql`t.seq >= ${watermark(ledger)}`;
  const row = await first<{ start: number | null; horizon: number }>(
    db,
    sql`${withLanes(filter)} SELECT min(${perLane(filter, "min(t.seq)", uncounted)}) AS start, ${CLOCK} - ${LAG_MS * 1000} AS horizon FROM lanes`,
  );
  if (!row?.start || row.start >= row.horizon) return null;
  for (let stop = row.horizon; ; stop = row.start + Math.ceil((stop - row.start) / 4)) {
    const isCrowded = await first(
      db,
      sql`${withLanes(filter)} SELECT 1 FROM ${laneRows(filter)} WHERE ${uncounted} AND t.seq < ${stop} LIMIT 1 OFFSET ${SLICE_ROWS}`,
    );
    if (!isCrowded || stop === row.start + 1) return { stop, isLast: stop === row.horizon };
  }
}

/** Moves the watermarks of `counts` on, in bounded slices. An idle instance writes nothing. */
export async function rollUp(db: D1Database): Promise<void> {
  for (const ledger of [REQUESTS, EVENTS, ATTEMPTS]) {
    for (let slices = 0; slices < SLICES; slices++) {
      const next = await nextStop(db, ledger);
      if (!next) break;
      const rows = sql`${withLanes({ ledger })} SELECT ${countColumns(ledger, 1)} FROM ${laneRows({ ledger })}
        WHERE t.seq >= ${watermark(ledger)} AND t.seq < ${next.stop}`;
      await batch(db, [
        addToCounts(ledger, rows),
        setState(
          `counted_${ledger.name}`,
          sql`max(${watermark(ledger)}, CAST(${next.stop} AS INTEGER))`,
        ),
      ]);
      if (next.isLast) break;
      await giveWay();
    }
  }
}
