// Turns a list's filter into a selection of History, and into what a search must find in payloads.
import type { Env } from "../env";
import type { Message } from "../model/message";
import type { AttemptFilter, EventFilter, RequestFilter } from "../model/schemas/history";
import { parseRecordId } from "../model/syntax/ids";
import { parseJson } from "../model/syntax/json";
import { IGNORED_REASONS, RETRY_KINDS } from "../model/vocabulary";
import { envelopeOf } from "../rules/envelope";
import { compileFilter } from "../rules/filter";
import { isIndexed, requiredTermsOf, valuesOf } from "../rules/values";
import { connectionsWith, deliveryKeyOf, deliveryKeysOf, eventsAt } from "../store/records/find";
import { requestsWithIds } from "../store/records/look-up";
import { during, type Selection } from "../store/records/selection";
import type { Subject } from "../store/records/subjects";
import type { Key } from "../store/records/types";
import { rangesHolding } from "../store/search/query";

/** A selection, and the tests that need a payload. */
export interface Search<S extends Subject> extends Selection<S> {
  search?: {
    /** In lower case. It is looked for in ids, and in what an event sends. */
    text?: string;
    /** Of the request as it arrived. */
    matches?(message: Message): boolean;
    /** Whether it may look into redacted fields. */
    unredacted?: boolean;
  };
}

type Route = Pick<EventFilter, "source_id" | "connection_id" | "webhook_id" | "destination_id">;
type SearchFilter = Pick<
  RequestFilter,
  "q" | "search_term" | "value" | "body" | "headers" | "query" | "path"
> & { unredacted?: boolean };

const PATTERN_PARTS = ["body", "headers", "query", "path"] as const;

/** The tests, and values that every match holds. */
function searchOf(filter: SearchFilter): { search: Search<Subject>["search"]; values: string[] } {
  const text = (filter.q ?? filter.search_term)?.toLowerCase();
  const value = filter.value?.toLowerCase();
  const given = PATTERN_PARTS.flatMap((part) =>
    filter[part] === undefined ? [] : [[part, parseJson(filter[part])]],
  );
  const patterns = Object.fromEntries(given);
  const fits = given.length > 0 ? compileFilter(patterns) : undefined;
  const matches = (message: Message): boolean =>
    (value === undefined || valuesOf(message).has(value)) && (fits?.(envelopeOf(message)) ?? true);
  const readsRequest = value !== undefined || fits !== undefined;
  return {
    search:
      text !== undefined || readsRequest
        ? { text, matches: readsRequest ? matches : undefined, unredacted: filter.unredacted }
        : undefined,
    values: [
      ...(value !== undefined && isIndexed(value) ? [value] : []),
      ...requiredTermsOf(patterns),
    ],
  };
}

const given = <Value>(value: Value | undefined): Value[] | undefined =>
  value === undefined ? undefined : [value];

/** Any of the words if `wanted`, or none of them. */
const anyOrNone = <Word>(
  words: readonly Word[],
  wanted: boolean | undefined,
): readonly (Word | undefined)[] | undefined =>
  wanted === undefined ? undefined : wanted ? words : [undefined];

/** Nobody can resolve a deleted connection's failures, so they do not count as unresolved. */
async function connectionsOf(
  env: Env,
  filter: Route & { unresolved?: boolean },
): Promise<string[] | undefined> {
  const { source_id, destination_id, connection_id, webhook_id } = filter;
  const id = connection_id?.filter((one) => webhook_id?.includes(one) ?? true) ?? webhook_id;
  if (!source_id && !destination_id && !filter.unresolved) return id;
  const connections = await connectionsWith(env.DB, { id, source_id, destination_id });
  return connections
    .filter((row) => !filter.unresolved || row.deleted_at === null)
    .map((row) => row.id);
}

const eventKeysOf = (ids: string[]): Key[] =>
  ids
    .flatMap((id) => parseRecordId("evt", id) ?? [])
    .map(({ connectionId, seq }) => ({ owner: connectionId, seq }));

export async function selectRequests(env: Env, filter: RequestFilter): Promise<Search<"requests">> {
  const { search, values } = searchOf(filter);
  // A search for a whole id needs no scan.
  const sought = search?.text?.startsWith("req_") ? await requestsWithIds(env, [search.text]) : [];
  return {
    subject: "requests",
    ...during(filter.from, filter.to),
    owners: filter.source_id,
    facets: [
      { status: filter.status, verified: given(filter.verified), retry_kind: filter.retry_kind },
      {
        retry_kind: anyOrNone(RETRY_KINDS, filter.is_retry),
        operation_id: filter.batch_operation_id,
      },
    ],
    only: sought.length > 0 ? { keys: sought } : undefined,
    ranges: await rangesHolding(env, values, search?.unredacted),
    search,
  };
}

/** Where the events that a filter names by id are; undefined if it names none. */
async function deliveriesNamed(
  env: Env,
  filter: EventFilter,
  text = "",
): Promise<Selection<"events">["only"]> {
  const ids = filter.request_id;
  const requests = await requestsWithIds(env, ids ?? (text.startsWith("req_") ? [text] : []));
  if (ids || requests.length > 0) {
    const keys = await deliveryKeysOf(env.DB, requests);
    return { keys, passes: ({ request_id }) => requests.some(({ id }) => id === request_id) };
  }
  const events = await eventsAt(env, eventKeysOf([text]));
  return events.length > 0 ? { keys: events.map(deliveryKeyOf) } : undefined;
}

/**
 * Ignored events are left out unless `status` names CANCELLED, or the filter or caller asks for
 * them.
 */
export async function selectEvents(
  env: Env,
  filter: EventFilter,
  withIgnored?: "too",
): Promise<Search<"events">> {
  const { search, values } = searchOf(filter);
  const [owners, only, ranges] = await Promise.all([
    connectionsOf(env, filter),
    deliveriesNamed(env, filter, search?.text),
    rangesHolding(env, values, search?.unredacted),
  ]);
  // A delivery has its original request's key.
  const bySource = Map.groupBy(ranges ?? [], ({ owner }) => owner);
  const connections =
    ranges && (await connectionsWith(env.DB, { id: owners, source_id: [...bySource.keys()] }));
  const ignored =
    filter.ignored ?? (withIgnored || filter.status?.includes("CANCELLED") ? undefined : false);
  const { status, response_status, error_code, retry_kind } = filter;
  return {
    subject: "events",
    ...during(filter.from, filter.to),
    owners,
    facets: [
      { status, response_status, error_code, retry_kind, unresolved: given(filter.unresolved) },
      {
        retry_kind: anyOrNone(RETRY_KINDS, filter.is_retry),
        ignored_reason: anyOrNone(IGNORED_REASONS, ignored),
        operation_id: filter.batch_operation_id,
      },
    ],
    only,
    ranges: connections?.flatMap(
      ({ id, source_id }) =>
        bySource.get(source_id)?.map((range) => ({ ...range, owner: id })) ?? [],
    ),
    search,
  };
}

export async function selectAttempts(env: Env, filter: AttemptFilter): Promise<Search<"attempts">> {
  const events = filter.event_id && (await eventsAt(env, eventKeysOf(filter.event_id)));
  const requests = filter.request_id && (await requestsWithIds(env, filter.request_id));
  const keys = events?.map(deliveryKeyOf) ?? (requests && (await deliveryKeysOf(env.DB, requests)));
  return {
    subject: "attempts",
    ...during(filter.from, filter.to),
    owners: await connectionsOf(env, filter),
    facets: [{ status: filter.status, trigger: filter.trigger }],
    only: keys && {
      keys,
      passes: (attempt) =>
        (events?.some(({ owner, seq }) => owner === attempt.owner && seq === attempt.event_seq) ??
          true) &&
        (requests?.some(({ id }) => id === attempt.request_id) ?? true),
    },
  };
}
