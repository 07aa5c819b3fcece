// An event replay is a new event in its delivery, which its connection picks up as it does a
// request in the log.
import type { Env } from "../env";
import { findEvent } from "../history/find";
import { Refusal } from "../model/refusal";
import { isoTime } from "../model/schemas/common";
import type { EventRetry, EventRetryInput } from "../model/schemas/recovery";
import { recordId, seqToMs } from "../model/syntax/ids";
import { Conflict } from "../store/chunks/conflict";
import type { Alongside } from "../store/idempotency";
import { checkNoneErased, erasedAmong } from "../store/records/erasures";
import { addEventReplays } from "../store/records/replays";
import type { EventView } from "../store/records/subjects";
import { type Key, originOf } from "../store/records/types";
import { type RouteState, routeStates } from "../store/settings/routes";
import { catchUp } from "./catch-up";
import { beingErased } from "./erase";

const conflict = (code: string, message: string): Refusal => new Refusal(409, code, message);

/** Why nothing can be sent over a route. */
export function closureOf({ closed }: RouteState): Refusal | null {
  if (!closed) return null;
  const [what, state] = closed.split(" ");
  const advice = state === "disabled" ? " Enable it first." : "";
  return conflict(`${what}_${state}`, `The route's ${what} is ${state}.${advice}`);
}

/** Why an event cannot be replayed. */
export function obstacleTo(event: EventView, route: RouteState): Refusal | null {
  if (event.ignored_reason) {
    const message = `The ${event.ignored_reason} rule ignored it. Retry its request instead.`;
    return conflict("event_ignored", message);
  }
  if (route.closed) return closureOf(route);
  if (route.paused)
    return conflict("connection_paused", "The event's connection is paused. Unpause it first.");
  if (event.error_code !== "PAYLOAD_UNAVAILABLE") return null;
  return conflict("payload_unavailable", "The event's payload is no longer stored.");
}

/** The original request of an event or its replay. */
export const originalRequest = (event: Key & { origin_seq?: number }, route: RouteState): Key => ({
  owner: route.source_id,
  seq: originOf(event),
});

export async function retryEvent(
  env: Env,
  id: string,
  { new_delivery_id }: EventRetryInput,
  alongside: Alongside,
): Promise<EventRetry> {
  const event = await findEvent(env, id);
  const route = (await routeStates(env.DB, [event.owner]))(event.owner);
  const obstacle = obstacleTo(event, route);
  if (obstacle) throw obstacle;
  const origin = originalRequest(event, route);
  const isErased = async (): Promise<boolean> => (await erasedAmong(env.DB, [origin]))(origin);
  const answerOf = ({ seq }: Key): EventRetry => ({
    ok: true,
    queued: true,
    event_id: id,
    replay_event_id: recordId("evt", event.owner, seq),
    retried_at: isoTime(seqToMs(seq)),
  });
  const [replay] = await addEventReplays(env, [event], {
    kind: "single",
    newDeliveryId: new_delivery_id,
    statements: (added) => [checkNoneErased([origin]), ...added.map(answerOf).flatMap(alongside)],
  }).catch(async (error) => {
    if (error instanceof Conflict && (await isErased())) return [];
    throw error;
  });
  if (!replay) throw beingErased();
  await catchUp(env, route);
  return answerOf(replay);
}
