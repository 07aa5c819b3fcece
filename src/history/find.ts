import { destinationObject, type Env } from "../env";
import { logError } from "../log";
import { notFound } from "../model/refusal";
import { parseRecordId } from "../model/syntax/ids";
import { within } from "../runtime/waiting";
import { attemptAt, eventsAt } from "../store/records/find";
import { requestWithId } from "../store/records/look-up";
import type { AttemptView, EventView, RequestView } from "../store/records/subjects";
import { readRoutingSettings } from "../store/settings/routing";

const FLUSH_TIMEOUT_MS = 2000;

export async function findRequest(env: Env, id: string): Promise<RequestView> {
  const view = await requestWithId(env, id);
  if (!view) throw notFound("request", id);
  return view;
}

/** A receiver can know an event's id before History does, so a miss has its destination report. */
export async function findEvent(env: Env, id: string): Promise<EventView> {
  const key = parseRecordId("evt", id);
  if (!key) throw notFound("event", id);
  const keys = [{ owner: key.connectionId, seq: key.seq }];
  let [view] = await eventsAt(env, keys);
  if (view) return view;
  const connection = await readRoutingSettings(env.DB, key.connectionId);
  if (connection && connection.routed_seq < key.seq) {
    const { destination_id } = connection;
    await within(FLUSH_TIMEOUT_MS, destinationObject(env, destination_id).flush()).catch((error) =>
      logError("destination.flush_failed", error, { destination_id }),
    );
  }
  [view] = await eventsAt(env, keys);
  if (!view) throw notFound("event", id);
  return view;
}

export async function findAttempt(env: Env, id: string): Promise<AttemptView> {
  const key = parseRecordId("att", id);
  const view = key && (await attemptAt(env, { owner: key.connectionId, seq: key.seq }));
  if (!view) throw notFound("attempt", id);
  return view;
}
