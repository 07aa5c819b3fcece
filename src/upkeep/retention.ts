import type { Env } from "../env";
import { holdsOnEverything, retentionMs } from "../history/retention-holds";
import { logEvent } from "../log";
import { giveWay } from "../runtime/waiting";
import { EVERY_OWNER, GRAINS } from "../store/counts";
import { IS_WAITING } from "../store/facets";
import { eventsOf, type Family, removeFamilies, requestKeysOf } from "../store/families";
import { all, among, batch, first, type Sql, sql } from "../store/sql";
import { setState, stateValue } from "../store/state";
import { FIRST_UNROUTED } from "../store/unrouted";

const SLICES = 120;
const EVENTS_PER_SLICE = 500;
/** What had to stay is looked at again after this long, at most. */
const REVISIT_MS = 3_600_000;

interface Sweep {
  after: number;
  startedAt: number;
}

export interface Survey {
  /** A restore or a bulk operation needs the records as they are. */
  busy: boolean;
  /** No connection has yet to route anything before this. */
  unrouted: number | null;
  fanOut: number;
  sweep: string | null;
}

export async function survey(db: D1Database): Promise<Survey> {
  const query = sql`SELECT (SELECT min(${FIRST_UNROUTED}) FROM connections c) AS unrouted, ${stateValue("retention")} AS sweep,
    coalesce((SELECT count(*) FROM connections WHERE deleted_at IS NULL GROUP BY source_id ORDER BY 1 DESC LIMIT 1), 1) AS fanOut`;
  const busy = (await holdsOnEverything(db)).length > 0;
  return { ...((await first<Survey>(db, query)) as Survey), busy };
}

/**
 * Of the next requests between `after` and `before`, the families that have no request from `before` on and no event
 * for which `keeps` holds. `last` is null when there are no more.
 */
export async function nextRemovable(
  db: D1Database,
  { after, before, limit }: { after: number; before: number; limit: number },
  keeps: Sql,
): Promise<{ families: Family[]; last: number | null }> {
  const rows = await all<{ seq: number; origin: number; source_id: string }>(
    db,
    sql`SELECT seq, coalesce(origin_seq, seq) AS origin, source_id FROM requests WHERE seq > ${after} AND seq < ${before} ORDER BY seq LIMIT ${limit}`,
  );
  if (rows.length === 0) return { families: [], last: null };
  const families = [...new Map(rows.map(({ origin, source_id }) => [origin, source_id]))];
  const needed = await all<{ origin: number }>(db, stillNeeded(families, before, keeps));
  const kept = new Set(needed.map(({ origin }) => origin));
  return {
    families: families.filter(([origin]) => !kept.has(origin)),
    last: rows.at(-1)?.seq ?? null,
  };
}

const stillNeeded = (families: Family[], before: number, keeps: Sql): Sql =>
  sql`SELECT origin FROM (${requestKeysOf(families)}) WHERE seq >= ${before}
    UNION SELECT origin FROM (${eventsOf(families)}) WHERE ${keeps}`;

/** Makes its batch fail, and so changes nothing, if a replay has come up since the families were chosen. */
export const unlessNeeded = (families: Family[], before: number, keeps: Sql): Sql =>
  sql`INSERT INTO litter (place) SELECT NULL FROM (${stillNeeded(families, before, keeps)})`;

/** Deletes families whose every record finished longer ago than the retention period. */
export async function applyRetention(env: Env): Promise<void> {
  const now = Date.now();
  const cutoff = Math.floor(now - retentionMs(env));
  const { busy, unrouted, fanOut, sweep: saved } = await survey(env.DB);
  if (busy) return;
  const sweep: Sweep = JSON.parse(saved ?? "null") ?? { after: 0, startedAt: now };
  const before = Math.min(cutoff * 1000, unrouted ?? Number.POSITIVE_INFINITY);
  const keeps = sql`${IS_WAITING} OR max(seq, stamp) >= ${cutoff * 1000}`;
  const limit = Math.ceil(EVENTS_PER_SLICE / fanOut);
  let removed = 0;
  for (let slices = 0; slices < SLICES; slices++) {
    const { families, last } = await nextRemovable(
      env.DB,
      { after: sweep.after, before, limit },
      keeps,
    );
    if (last === null) {
      if (sweep.after === 0 || now - sweep.startedAt < Math.min(REVISIT_MS, retentionMs(env)))
        break;
      Object.assign(sweep, { after: 0, startedAt: now });
    } else sweep.after = last;
    const removal =
      families.length > 0
        ? [unlessNeeded(families, before, keeps), ...removeFamilies(families, false)]
        : [];
    await batch(env.DB, [...removal, setState("retention", sql`${JSON.stringify(sweep)}`)]);
    removed += families.length;
    await giveWay();
  }
  await tidy(env, cutoff, removed > 0);
  if (removed > 0) logEvent("retention.applied", { requests: removed });
}

/** Removes the small things that outlive their use. */
async function tidy(env: Env, cutoff: number, countsChanged: boolean): Promise<void> {
  const emptyCounts = sql`DELETE FROM counts WHERE (ledger, grain, owner, bucket, facet, slot) IN (
    SELECT ledger, grain, owner, bucket, facet, slot FROM counts
    WHERE ledger IN ('requests', 'events', 'attempts') AND grain IN ${among(GRAINS)}
      AND owner IN (SELECT id FROM sources UNION ALL SELECT id FROM connections UNION ALL SELECT ${EVERY_OWNER})
      AND bucket < ${cutoff / 1000} AND n = 0 LIMIT 20000)`;
  const emptyPacks = sql`SELECT first_seq FROM (SELECT * FROM packs WHERE first_seq < ${cutoff * 1000} LIMIT 5000) p
    WHERE NOT EXISTS (SELECT 1 FROM requests WHERE seq BETWEEN p.first_seq AND p.last_seq)`;
  await batch(env.DB, [
    sql`INSERT OR IGNORE INTO litter (place) SELECT key FROM packs WHERE first_seq IN (${emptyPacks})`,
    sql`DELETE FROM packs WHERE first_seq IN (${emptyPacks})`,
    ...(countsChanged ? [emptyCounts] : []),
  ]);
}
