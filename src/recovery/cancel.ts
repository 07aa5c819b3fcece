import { connectionObject, destinationObject, type Env } from "../env";
import { findEvent } from "../history/find";
import { Refusal } from "../model/refusal";
import { isWaiting } from "../model/vocabulary";
import { mapInParallel } from "../runtime/waiting";
import { type EventKey, eventsAt } from "../store/records/find";
import { dismissEvents } from "../store/records/replays";
import type { EventView } from "../store/records/subjects";
import { originOf } from "../store/records/types";
import { routeStates } from "../store/settings/routes";

const PATIENCE_MS = 3000;

/** With its delivery's `seq`, by which it is found quickly. */
const keyOf = (event: EventView): EventKey => ({ ...event, origin_seq: originOf(event) });

/** Cancels those that wait, and returns all as they now are. One in flight is left to finish. */
export async function cancelEvents(env: Env, events: EventView[]): Promise<EventView[]> {
  const waiting = Map.groupBy(
    events.filter(({ status }) => isWaiting(status)),
    ({ owner }) => owner,
  );
  const routeOf = await routeStates(env.DB, [...waiting.keys()]);
  await mapInParallel([...waiting], async ([id, own]) => {
    // A replay is in History before its destination has it.
    if (own.some((event) => event.is_event_replay))
      await connectionObject(env, id).catchUp(PATIENCE_MS);
    await destinationObject(env, routeOf(id).destination_id).cancel(
      id,
      own.map(({ seq }) => seq),
    );
  });
  return eventsAt(env, events.map(keyOf));
}

export async function cancelEvent(env: Env, id: string): Promise<EventView> {
  const before = await findEvent(env, id);
  const [event = before] = isWaiting(before.status) ? await cancelEvents(env, [before]) : [];
  if (isWaiting(before.status) && event.status === "CANCELLED") return event;
  if (isWaiting(event.status)) {
    const message = "The event is being sent. Try again once the attempt has ended.";
    throw new Refusal(409, "event_in_flight", message);
  }
  throw new Refusal(409, "event_finished", `The event has finished: it is ${event.status}.`);
}

/** Leaves a failure as it is, and out of `unresolved`. */
export async function dismissEvent(env: Env, id: string): Promise<EventView> {
  const event = await findEvent(env, id);
  if (event.status !== "FAILED") {
    const message = `Only a failure can be dismissed, and the event is ${event.status}.`;
    throw new Refusal(409, "event_not_failed", message);
  }
  await dismissEvents(env, [event]);
  return (await eventsAt(env, [keyOf(event)]))[0] ?? event;
}
