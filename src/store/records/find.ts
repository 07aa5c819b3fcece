// Finds records by their keys, and what belongs to them.
import type { Env } from "../../env";
import { check } from "../chunks/conflict";
import { readRecords } from "../chunks/locate";
import { all, among, each, type Sql, sql } from "../sql";
import { allViews, listViews, NEWEST_FIRST } from "./list";
import { viewsAt } from "./look-up";
import { retrying } from "./retrying";
import type { Selection } from "./selection";
import type { AttemptView, EventView, RequestView } from "./subjects";
import { type Key, originOf } from "./types";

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

export const attemptAt = async (env: Env, key: Key): Promise<AttemptView | undefined> =>
  (await viewsAt(env, "attempts", [key]))[0];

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
  const others = keys.filter((key) => key.origin_seq === undefined && !found.has(nameOf(key)));
  return [...views, ...(await viewsAt(env, "events", others))].sort((a, b) => a.seq - b.seq);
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
