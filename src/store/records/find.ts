// Finds records by their ids and keys, and what belongs to them.
import type { Env } from "../../env";
import { splitByWeight } from "../../runtime/split";
import { check, requireConverted, unconverted } from "../chunks/conflict";
import { readRecords } from "../chunks/locate";
import { mayHold, searchIndex } from "../search/query";
import { all, among, batch, each, rowsOf, type Sql, sql } from "../sql";
import { CANDIDATE, type Candidate, openCandidates } from "./candidates";
import { allViews, listViews, NEWEST_FIRST, OLDEST_FIRST } from "./list";
import { retrying } from "./retrying";
import type { Selection } from "./selection";
import type { AttemptView, EventView, RequestView } from "./subjects";
import { type Key, originOf } from "./types";

/** With more archived chunks than this that could hold an id, the search index is quicker. */
const FEW_CHUNKS = 3;

const selectCandidates = (id: string, archived: Sql): Sql =>
  sql`SELECT ${CANDIDATE} FROM chunks c INDEXED BY chunks_ids WHERE c.document IS NOT NULL
    AND c.max_id >= ${id} AND c.min_id <= ${id} AND ${archived}`;

async function findOne(env: Env, id: string): Promise<RequestView | undefined> {
  const text = `"id":${JSON.stringify(id)}`;
  const [small, archived, format1] = await batch(env.DB, [
    sql`SELECT ${CANDIDATE}, c.records AS lines FROM chunks c INDEXED BY chunks_recent
      WHERE c.collection = 'requests' AND c.object_key IS NULL AND c.max_id >= ${id}
        AND c.min_id <= ${id}
        AND instr(c.records, ${text})`,
    sql`${selectCandidates(id, sql`true`)} LIMIT ${FEW_CHUNKS + 1}`,
    unconverted(sql`r.id = ${id}`),
  ]);
  requireConverted(format1);
  let candidates = rowsOf<Candidate>(small);
  if (candidates.length === 0) candidates = rowsOf<Candidate>(archived);
  if (candidates.length > FEW_CHUNKS) {
    candidates = await all(env.DB, selectCandidates(id, mayHold(await searchIndex(env, [id]))));
  }
  let found: RequestView | undefined;
  for (const part of splitByWeight(candidates, FEW_CHUNKS)) {
    await openCandidates(env, { subject: "requests", text }, part, (views) => {
      found ??= views.find((view) => view.id === id);
    });
    if (found) break;
  }
  return found;
}

export const requestWithId = (env: Env, id: string): Promise<RequestView | undefined> =>
  retrying(env, () => findOne(env, id));

export async function latestRequest(env: Env, sourceId: string): Promise<RequestView | undefined> {
  const selection: Selection<"requests"> = {
    subject: "requests",
    owners: [sourceId],
    facets: [{ status: ["accepted"] }],
  };
  return (await listViews(env, selection, NEWEST_FIRST, 1))[0];
}

/** Those of the requests that exist, oldest first. */
export const requestsAt = (env: Env, keys: Key[]): Promise<RequestView[]> =>
  allViews(env, { subject: "requests", only: { keys } });

/** A replay or an attempt is stored with its delivery, and is found by its time. */
async function viewAt<S extends "events" | "attempts">(env: Env, subject: S, { owner, seq }: Key) {
  const selection: Selection<S> = { subject, owners: [owner], from: seq, to: seq + 1 };
  const ofFormat1 =
    subject === "events"
      ? sql`${seq}`
      : sql`(SELECT event_seq FROM format1_attempts WHERE connection_id = ${owner}
        AND seq = ${seq})`;
  const request = sql`(SELECT request_seq FROM format1_events WHERE connection_id = ${owner}
    AND seq = ${ofFormat1})`;
  const [view] = await listViews(env, selection, OLDEST_FIRST, 1);
  if (view) return view;
  await retrying(env, async () =>
    requireConverted((await batch(env.DB, [unconverted(sql`r.seq = ${request}`)]))[0]),
  );
  return (await listViews(env, selection, OLDEST_FIRST, 1))[0];
}

export const attemptAt = (env: Env, key: Key): Promise<AttemptView | undefined> =>
  viewAt(env, "attempts", key);

/**
 * An event's key, and if it is known, its delivery's `seq`, which makes finding it much quicker.
 */
export interface EventKey extends Key {
  origin_seq?: number;
}

/** Those of the events that exist, oldest first. */
export async function eventsAt(env: Env, keys: EventKey[]): Promise<EventView[]> {
  const nameOf = ({ owner, seq }: Key): string => owner + seq;
  const wanted = new Set(keys.map(nameOf));
  const views = await allViews(env, {
    subject: "events",
    only: { keys: keys.map(deliveryKeyOf), passes: (view) => wanted.has(nameOf(view)) },
  });
  const found = new Set(views.map(nameOf));
  for (const key of keys) {
    if (key.origin_seq !== undefined || found.has(nameOf(key))) continue;
    const replay = await viewAt(env, "events", key);
    if (replay) views.push(replay);
  }
  return views.sort((a, b) => a.seq - b.seq);
}

export const deliveryKeyOf = (event: EventKey): Key => ({
  owner: event.owner,
  seq: originOf(event),
});

export interface ConnectionEnds {
  id: string;
  source_id: string;
  destination_id: string;
  deleted_at: number | null;
}

/** Deleted ones too, since records outlive them. Each list that is given narrows the choice. */
export const connectionsWith = (
  db: D1Database,
  ends: { [Field in "id" | "source_id" | "destination_id"]?: string[] },
): Promise<ConnectionEnds[]> => {
  const oneOf = (column: Sql, ids?: string[]): Sql =>
    ids ? sql`${column} IN ${among(ids)}` : sql`true`;
  return all(
    db,
    sql`SELECT id, source_id, destination_id, deleted_at FROM connections
      WHERE ${oneOf(sql`id`, ends.id)}
      AND ${oneOf(sql`source_id`, ends.source_id)}
        AND ${oneOf(sql`destination_id`, ends.destination_id)}`,
  );
};

/** Where the events of some requests would be: a delivery on each connection of their source. */
export async function deliveryKeysOf(db: D1Database, requests: RequestView[]): Promise<Key[]> {
  if (requests.length === 0) return [];
  const bySource = Map.groupBy(requests, ({ owner }) => owner);
  const connections = await connectionsWith(db, { source_id: [...bySource.keys()] });
  return connections.flatMap(({ id, source_id }) =>
    [...new Set(bySource.get(source_id)?.map(originOf))].map((seq) => ({ owner: id, seq })),
  );
}

export interface RequestReplay {
  source_id: string;
  origin_seq: number;
  id: string;
  seq: number;
  parent_id: string;
}

/** For FROM: the rows `l` of the replays of some original requests. */
export const replayLinks = (origins: Key[]): Sql =>
  sql`${each(origins.map(({ owner, seq }) => [owner, seq]))} o CROSS JOIN request_replays l
    ON l.source_id = o.value ->> 0 AND l.origin_seq = o.value ->> 1`;

/** The replays of some original requests. One whose original is given twice comes twice. */
export const replaysOf = (db: D1Database, origins: Key[]): Promise<RequestReplay[]> =>
  all(db, sql`SELECT l.* FROM ${replayLinks(origins)}`);

/** For a transaction that depends on what `replaysOf` gave. */
export const checkReplayCount = (origins: Key[], count: number): Sql =>
  check(sql`(SELECT count(*) FROM ${replayLinks(origins)}) = ${count}`);

export const originKeyOf = (request: RequestView): Key => ({
  owner: request.owner,
  seq: originOf(request),
});

/** What came of a request. */
export interface RequestResults {
  events: number;
  ignored: number;
  /** The `seq` of its latest replay. */
  retried_seq?: number;
}

export async function resultsOf(env: Env, requests: RequestView[]): Promise<RequestResults[]> {
  if (requests.length === 0) return [];
  const results = new Map(
    requests.map(({ id }): [string, RequestResults] => [id, { events: 0, ignored: 0 }]),
  );
  const [keys, replays] = await Promise.all([
    deliveryKeysOf(env.DB, requests),
    replaysOf(env.DB, requests.map(originKeyOf)),
  ]);
  const outcomes = await retrying(env, () =>
    readRecords(env, "deliveries", keys, ({ events }) =>
      events
        .filter((event) => event.parent_seq === undefined)
        .map((e) => [e.request_id, e.ignored_reason]),
    ),
  );
  for (const [id = "", ignored] of outcomes.flatMap((own) => own ?? [])) {
    const result = results.get(id);
    if (result) result[ignored ? "ignored" : "events"]++;
  }
  for (const { parent_id, seq } of replays) {
    const result = results.get(parent_id);
    if (result) result.retried_seq = Math.max(result.retried_seq ?? 0, seq);
  }
  return requests.map(({ id }) => results.get(id) as RequestResults);
}
