import { connectionObject, destinationObject, type Env } from "../env";
import { isWaiting } from "../model/vocabulary";
import { mapInParallel } from "../runtime/waiting";
import { type EventKey, eventsAt } from "../store/records/find";
import type { EventView } from "../store/records/subjects";
import { originOf } from "../store/records/types";
import { routeStates } from "../store/settings/routes";

const PATIENCE_MS = 3000;

/** With its delivery's `seq`, by which it is found quickly. */
export const keyOf = (event: EventView): EventKey => ({ ...event, origin_seq: originOf(event) });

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
