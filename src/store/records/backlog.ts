// What connections have yet to finish: waiting events, and requests that are yet to become events,
// in the log or in the spool.
import type { Env } from "../../env";
import { seqToMs } from "../../model/syntax/ids";
import { WAITING_STATUSES } from "../../model/vocabulary";
import { within } from "../../runtime/waiting";
import { overlaps } from "../chunks/locate";
import { latestSeq } from "../log/head";
import { countSpooled } from "../log/spool";
import { all, allOf, among, batch, raw, rowsOf, type Sql, sql } from "../sql";
import { type Candidate, openCandidates } from "./candidates";
import { retrying } from "./retrying";
import { ENTRY, facetCondition, summaryEntries } from "./selection";
import type { FacetFilter } from "./subjects";

/** Whether a connection `n` has requests left to route, as far as D1 has been told. */
export const IS_BEHIND = sql`n.routed_seq < min(${latestSeq(raw("n.source_id"))},
  iif(coalesce(n.disabled_at, n.deleted_at) IS NULL, 9e15, n.changed_seq))`;

export interface Waiting {
  connection_id: string;
  source_id: string;
  destination_id: string;
  count: number;
  held: number;
  /** The part of `count` that has no event yet. */
  unrouted: number;
  oldestAt: number;
  /** Of its delay rule. */
  delay: number;
}

export interface ConnectionChoice {
  connectionIds?: string[];
  destinationId?: string;
}

const CONNECTION = raw(`n.id AS connection_id, n.source_id, n.destination_id,
  (SELECT total(value ->> 'delay') FROM json_each(n.rules)) AS delay`);
const SPOOL_TIMEOUT_MS = 2000;
const ACCEPTED: FacetFilter<"requests">[] = [{ status: ["accepted"] }];

const eventsWith = (status: FacetFilter<"events">["status"]): Sql =>
  sql`sum((SELECT total(${ENTRY.n}) FROM ${summaryEntries("events")}
    WHERE ${facetCondition({ subject: "events", facets: [{ status }] }, ENTRY.facet)}))`;

type Row = Omit<Waiting, "oldestAt" | "unrouted"> & { oldest: number | null };
type BehindRow = Row & { routed_seq: number; paused: number; partial: string | null };

/** Nothing if R2 cannot say: the rest of a backlog is still worth showing. */
async function spooledParts(env: Env, chosen: Sql): Promise<(Row & { unrouted: number })[]> {
  const spooled = await within(SPOOL_TIMEOUT_MS, countSpooled(env)).catch(() => null);
  if (!spooled?.size) return [];
  const rows = await all<Row & { paused: number }>(
    env.DB,
    sql`SELECT ${CONNECTION}, n.paused_at IS NOT NULL AS paused FROM connections n
      WHERE ${chosen} AND n.source_id IN ${among([...spooled.keys()])}
        AND coalesce(n.disabled_at, n.deleted_at) IS NULL`,
  );
  return rows.map((row) => {
    const { count = 0, oldestAt = 0 } = spooled.get(row.source_id) ?? {};
    return { ...row, count, held: row.paused * count, unrouted: count, oldest: oldestAt * 1000 };
  });
}

async function read(
  env: Env,
  { connectionIds, destinationId }: ConnectionChoice,
): Promise<Waiting[]> {
  const chosen = allOf(
    connectionIds && sql`n.id IN ${among(connectionIds)}`,
    destinationId !== undefined && sql`n.destination_id = ${destinationId}`,
  );
  // In the order in which a webhook moves, so that one that moves meanwhile is not missed.
  const spooled = await spooledParts(env, chosen);
  const isWhole = raw("c.first_key > n.routed_seq");
  const accepted = sql`(SELECT total(${ENTRY.n}) FROM ${summaryEntries("requests")}
    WHERE ${facetCondition({ subject: "requests", facets: ACCEPTED }, ENTRY.facet)})`;
  const [unfinished, behind] = await batch(env.DB, [
    sql`SELECT ${CONNECTION}, min(c.waiting_since) AS oldest,
      ${eventsWith(WAITING_STATUSES)} AS count,
        ${eventsWith(["HOLD"])} AS held
      FROM connections n CROSS JOIN chunks c ON c.id IN (
        SELECT id FROM chunks INDEXED BY chunks_recent WHERE collection = 'deliveries'
          AND owner = n.id
          AND object_key IS NULL AND waiting_since IS NOT NULL
        UNION ALL SELECT id FROM chunks INDEXED BY chunks_waiting WHERE owner = n.id
          AND object_key IS NOT NULL AND waiting_since IS NOT NULL)
      WHERE ${chosen} GROUP BY n.id`,
    // The chunk that the cursor is in has to be opened; the summaries count the others.
    sql`SELECT ${CONNECTION}, n.routed_seq, n.paused_at IS NOT NULL AS paused,
        total(iif(${isWhole}, ${accepted}, 0)) AS count, min(iif(${isWhole}, c.first_key,
          NULL)) AS oldest,
        min(iif(${isWhole}, NULL, c.last_key)) AS partial
      FROM connections n CROSS JOIN chunks c INDEXED BY chunks_key
        ON ${overlaps(raw("'requests'"), raw("n.source_id"), raw("n.routed_seq + 1"), raw("9e15"))}
      WHERE ${chosen} AND coalesce(n.disabled_at, n.deleted_at) IS NULL GROUP BY n.id`,
  ]);

  const lagging = rowsOf<BehindRow>(behind);
  const partial = lagging
    .filter((row) => row.partial !== null)
    .map((row): Candidate & { row: Row } => {
      const range = { owner: row.source_id, from: row.routed_seq + 1, to: Number(row.partial) };
      return { ...range, id: 0, version: 0, object_key: null, row };
    });
  await openCandidates(
    env,
    { subject: "requests", facets: ACCEPTED },
    partial,
    (views, { row }) => {
      row.count += views.length;
      row.oldest = views[0]?.seq ?? row.oldest;
    },
  );
  const parts = [
    ...spooled,
    ...rowsOf<Row>(unfinished).map((row) => ({ ...row, unrouted: 0 })),
    ...lagging.map((row) => ({ ...row, held: row.paused * row.count, unrouted: row.count })),
  ].filter(({ count }) => count > 0);
  return [...Map.groupBy(parts, (part) => part.connection_id).values()].map((own) => {
    const { connection_id, source_id, destination_id, delay } = own[0] as Row;
    const sum = (name: "count" | "held" | "unrouted"): number =>
      own.reduce((n, part) => n + part[name], 0);
    const oldestAt = seqToMs(Math.min(...own.map(({ oldest }) => oldest as number)));
    const counts = { count: sum("count"), held: sum("held"), unrouted: sum("unrouted") };
    return { connection_id, source_id, destination_id, delay, oldestAt, ...counts };
  });
}

/** For each of the connections that has anything waiting. */
export const waitingByConnection = (env: Env, choice: ConnectionChoice = {}): Promise<Waiting[]> =>
  retrying(env, () => read(env, choice));

export async function countWaiting(env: Env, connectionIds: string[]): Promise<number> {
  const waiting = await waitingByConnection(env, { connectionIds });
  return waiting.reduce((sum, { count }) => sum + count, 0);
}
