import { destinationObject, type Env } from "../env";
import { logError } from "../log";
import { parseRecordId } from "../model/ids";
import { notFound } from "../model/refusal";
import { within } from "../runtime/waiting";
import { first, sql } from "../store/sql";
import { givenKeys } from "./pages";
import {
  type AttemptView,
  type EventView,
  loadAttempts,
  loadEvents,
  loadRequests,
  type RequestView,
} from "./records";

const FLUSH_TIMEOUT_MS = 2000;

export async function findRequest(env: Env, id: string): Promise<RequestView> {
  const [row] = await loadRequests(env.DB, sql`SELECT seq FROM requests WHERE id = ${id}`);
  if (!row) throw notFound("request", id);
  return row;
}

/** A receiver can know an event's id a moment before D1 does, so a miss asks its destination to write first. */
export async function findEvent(env: Env, id: string): Promise<EventView> {
  const key = parseRecordId("evt", id);
  if (!key) throw notFound("event", id);
  const load = async (): Promise<EventView | undefined> =>
    (await loadEvents(env.DB, givenKeys([{ owner: key.connectionId, seq: key.seq }])))[0];
  let row = await load();
  if (row) return row;
  const trailing = await first<{ destination_id: string }>(
    env.DB,
    sql`SELECT destination_id FROM connections WHERE id = ${key.connectionId} AND routed_seq < ${key.seq}`,
  );
  if (trailing) {
    await within(FLUSH_TIMEOUT_MS, destinationObject(env, trailing.destination_id).flush()).catch(
      (error) => logError("destination.flush_failed", error, trailing),
    );
  }
  row = await load();
  if (!row) throw notFound("event", id);
  return row;
}

export async function findAttempt(env: Env, id: string): Promise<AttemptView> {
  const key = parseRecordId("att", id);
  const [row] = key
    ? await loadAttempts(env.DB, givenKeys([{ owner: key.connectionId, seq: key.seq }]))
    : [];
  if (!row) throw notFound("attempt", id);
  return row;
}
