// The bulk operations on events.
import type { Env } from "../env";
import { slicesOf } from "../history/scan";
import { selectEvents } from "../history/selection";
import type { EventFilter } from "../model/schemas/history";
import type { FailedItem } from "../model/schemas/recovery";
import { recordId } from "../model/syntax/ids";
import { type EventStatus, isWaiting, WAITING_STATUSES } from "../model/vocabulary";
import { checkCurrent } from "../store/bulk-operations";
import { checkNoneErased, erasedAmong } from "../store/records/erasures";
import { eventsAt } from "../store/records/find";
import { addEventReplays, dismissEvents } from "../store/records/replays";
import type { EventView, FacetFilter } from "../store/records/subjects";
import { isCovered, type Key } from "../store/records/types";
import { routeStates } from "../store/settings/routes";
import { isUndelivered, skipsCovered, storedFilter, withdrawnBy } from "./bulk-filter";
import { type BulkKind, firstOfEachFamily, GONE, type Query } from "./bulk-kind";
import { cancelEvents } from "./cancel";
import { obstacleTo, originalRequest } from "./event-replay";

const SLICE_ITEMS = 500;

export const eventId = ({ owner, seq }: Key): string => recordId("evt", owner, seq);

async function* matchingEvents(
  env: Env,
  { filter, after, matchedAt }: Query,
  facet: FacetFilter<"events">,
  keeps: (event: EventView) => boolean = () => true,
): ReturnType<BulkKind["find"]> {
  const { status } = filter as EventFilter;
  // What has finished only since did not match then.
  const finishedBy = status?.every((one: EventStatus) => !isWaiting(one)) ? matchedAt : undefined;
  const matched = ({ stamp }: EventView): boolean => !finishedBy || stamp < (finishedBy + 1) * 1000;
  const selection = await selectEvents(env, filter as EventFilter);
  const narrowed = { ...selection, facets: [...(selection.facets ?? []), facet] };
  for await (const { views, next } of slicesOf(env, narrowed, { dir: "asc", after })) {
    yield { keys: views.filter((event) => matched(event) && keeps(event)), next };
  }
}

/** A failure with this message for each of the keys that is not among the events. */
function missingFrom(events: Key[], keys: Key[], message: string): FailedItem[] {
  const present = new Set(events.map(eventId));
  return keys.map(eventId).flatMap((id) => (present.has(id) ? [] : { id, message }));
}

/** It replays a delivery once, however many of its events match. */
export const retryEvents: BulkKind = {
  sliceItems: SLICE_ITEMS,

  find(env, query) {
    const skips = skipsCovered(query.filter as EventFilter);
    const isFirst = firstOfEachFamily();
    return matchingEvents(env, query, {}, (event) => {
      if (skips && event.covered && isUndelivered(event.status)) return false;
      return event.relatives.length === 0 || isFirst(event);
    });
  },

  async step(env, operation, keys) {
    const events = await eventsAt(env, keys);
    const routeOf = await routeStates(
      env.DB,
      events.map(({ owner }) => owner),
    );
    const requestOf = (event: Key) => originalRequest(event, routeOf(event.owner));
    const isErased = await erasedAmong(env.DB, events.map(requestOf));
    const failures = missingFrom(events, keys, GONE);
    const done = new Set<string>();
    const retriable = events.filter((event) => {
      const own = event.relatives.find(({ operation_id }) => operation_id === operation.id);
      if (own?.parent_seq === event.seq) done.add(eventId(event));
      if (own) return false;
      const message = isErased(requestOf(event))
        ? GONE
        : obstacleTo(event, routeOf(event.owner))?.message;
      if (message) failures.push({ id: eventId(event), message });
      return !message;
    });
    const skips = skipsCovered(storedFilter(operation) as EventFilter);
    const added = await addEventReplays(env, retriable, {
      kind: "bulk",
      operationId: operation.id,
      newDeliveryId: Boolean(operation.new_delivery_id),
      wanted(event, delivery, owner) {
        const own = delivery.events.find(({ operation_id }) => operation_id === operation.id);
        // An earlier try of this write took effect, although it seemed to fail.
        if (own?.parent_seq === event.seq) done.add(eventId({ owner, seq: event.seq }));
        return !own && !(skips && isUndelivered(event.status) && isCovered(delivery));
      },
      statements: (replays) => [checkCurrent(operation), checkNoneErased(replays.map(requestOf))],
    });
    for (const { owner, parent_seq } of added) done.add(eventId({ owner, seq: parent_seq }));
    return {
      done: done.size,
      failures,
      connectionIds: [...new Set(events.map(({ owner }) => owner))],
    };
  },
};

export const cancel: BulkKind = {
  sliceItems: SLICE_ITEMS,

  find: (env, query) => matchingEvents(env, query, { status: WAITING_STATUSES }),

  async step(env, operation, keys) {
    const events = await cancelEvents(env, await eventsAt(env, keys));
    const cancelled = events.filter(({ status }) => status === "CANCELLED");
    const tooLate = missingFrom(cancelled, keys, "The event had finished, or was being sent.");
    return { done: cancelled.length, failures: withdrawnBy(operation) ? [] : tooLate };
  },
};

export const dismiss: BulkKind = {
  sliceItems: SLICE_ITEMS,

  find: (env, query) => matchingEvents(env, query, { unresolved: [true] }),

  async step(env, _operation, keys) {
    const events = await eventsAt(env, keys);
    await dismissEvents(env, events);
    return { done: events.length, failures: missingFrom(events, keys, GONE) };
  },
};
