import { connectionObject, destinationObject, type Env } from "../env";
import { findEvent } from "../history/find";
import { givenKeys, type Key } from "../history/pages";
import { type EventView, eventRecord, loadEvents } from "../history/records";
import type { EventRecord } from "../model/history";
import { Refusal } from "../model/refusal";
import { isWaiting } from "../model/vocabulary";
import { mapInParallel } from "../runtime/waiting";

const PATIENCE_MS = 3000;

const waits = (row: EventView): boolean => isWaiting(eventRecord(row).status);

/** Cancels those that are waiting, and returns all that exist as they now are. One in flight is left to finish. */
export async function cancelEvents(env: Env, keys: Key[]): Promise<EventRecord[]> {
  const waiting = (await loadEvents(env.DB, givenKeys(keys))).filter(waits);
  await mapInParallel(
    [...Map.groupBy(waiting, ({ owner }) => owner)],
    async ([connectionId, rows]) => {
      // A replay is in D1 before its destination has it.
      if (rows.some((row) => row.parent_seq !== null))
        await connectionObject(env, connectionId).catchUp(PATIENCE_MS);
      const seqs = rows.map(({ seq }) => seq);
      await destinationObject(env, rows[0]?.destination_id as string).cancel(connectionId, seqs);
    },
  );
  return (await loadEvents(env.DB, givenKeys(keys))).map(eventRecord);
}

export async function cancelEvent(env: Env, id: string): Promise<EventRecord> {
  const row = await findEvent(env, id);
  const [event = eventRecord(row)] = waits(row) ? await cancelEvents(env, [row]) : [];
  if (waits(row) && event.status === "CANCELLED") return event;
  if (isWaiting(event.status))
    throw new Refusal(
      409,
      "event_in_flight",
      "The event is being sent. Try again once the attempt has ended.",
    );
  throw new Refusal(409, "event_finished", `The event has finished: it is ${event.status}.`);
}
