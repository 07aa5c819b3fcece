// Cancels, dismisses or erases one record, with its audit entry. A cancellation and an erasure
// reach into objects, so no transaction covers them. Their entry is written first, unconfirmed, and
// is then the order to carry them out: if the call is cut short, upkeep finishes them.
import type { Env } from "../env";
import { findEvent, findRequest } from "../history/find";
import { logError } from "../log";
import { Refusal } from "../model/refusal";
import type { NewAuditEntry } from "../model/schemas/audit";
import { isWaiting } from "../model/vocabulary";
import { eventsAt, originKeyOf } from "../store/records/find";
import { requestWithId } from "../store/records/look-up";
import { dismissEvents } from "../store/records/replays";
import type { EventView } from "../store/records/subjects";
import { logAhead, logMade, settleEntry, unconfirmedEntries } from "../store/settings/audit";
import { readState } from "../store/state";
import { cancelEvents, keyOf } from "./cancel";
import { eraseRequests, requireNoOtherCopies } from "./erase";

/** By then the call that wrote an entry has ended. */
const CUT_SHORT_AFTER_MS = 30_000;

const finished = ({ status }: EventView): Refusal =>
  new Refusal(409, "event_finished", `The event has finished: it is ${status}.`);

/** Returns the event as it then is. The entry stays only if that is cancelled. */
async function cancelUnder(env: Env, entryId: string, before: EventView): Promise<EventView> {
  const [event = before] = await cancelEvents(env, [before]);
  await settleEntry(env.DB, entryId, event.status === "CANCELLED");
  return event;
}

export async function cancelEvent(env: Env, id: string, entry: NewAuditEntry): Promise<EventView> {
  const before = await findEvent(env, id);
  if (!isWaiting(before.status)) throw finished(before);
  const event = await cancelUnder(env, await logAhead(env.DB, entry), before);
  if (event.status === "CANCELLED") return event;
  if (!isWaiting(event.status)) throw finished(event);
  const message = "The event is being sent. Try again once the attempt has ended.";
  throw new Refusal(409, "event_in_flight", message);
}

/** Leaves a failure as it is, and out of `unresolved`. */
export async function dismissEvent(env: Env, id: string, entry: NewAuditEntry): Promise<EventView> {
  const event = await findEvent(env, id);
  if (event.status !== "FAILED") {
    const message = `Only a failure can be dismissed, and the event is ${event.status}.`;
    throw new Refusal(409, "event_not_failed", message);
  }
  if (event.dismissed) return event;
  await dismissEvents(env, [event], [logMade(entry)]);
  return (await eventsAt(env, [keyOf(event)]))[0] ?? event;
}

export async function eraseRequest(env: Env, id: string, entry: NewAuditEntry): Promise<void> {
  const origin = originKeyOf(await findRequest(env, id));
  await requireNoOtherCopies(env);
  const entryId = await logAhead(env.DB, entry);
  await eraseRequests(env, [origin]);
  await settleEntry(env.DB, entryId, true);
}

async function finishErasure(env: Env, entryId: string, requestId: string): Promise<void> {
  const request = await requestWithId(env, requestId);
  if (request) await eraseRequests(env, [originKeyOf(request)]);
  await settleEntry(env.DB, entryId, true);
}

async function finishCancellation(env: Env, entryId: string, eventId: string): Promise<void> {
  try {
    await cancelUnder(env, entryId, await findEvent(env, eventId));
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 404)) throw error;
    await settleEntry(env.DB, entryId, false);
  }
}

export async function finishActions(env: Env): Promise<void> {
  const entries = await unconfirmedEntries(env.DB, Date.now() - CUT_SHORT_AFTER_MS);
  // A restore may have loaded an entry and not yet its record.
  if (entries.length === 0 || (await readState(env.DB, "restoring")) !== null) return;
  for (const { id, action, resource_id } of entries) {
    const finish = action === "request.erased" ? finishErasure : finishCancellation;
    await finish(env, id, resource_id).catch((error) =>
      logError("audit.unfinished", error, { id }),
    );
  }
}
