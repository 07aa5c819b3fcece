// An event and its replays are one delivery. What can be done with an event depends on them all.
import type { EventRecord, Trace } from "../../model/schemas/history";
import { isWaiting } from "../../model/vocabulary";

/** Oldest first, with ignored events last. */
export const eventsOf = (trace: Trace): EventRecord[] => [
  ...trace.events.toSorted((a, b) => a.created_at.localeCompare(b.created_at)),
  ...trace.ignored_events,
];

/** The replays of an event, and theirs. */
export function replaysOf(event: EventRecord, trace: Trace): EventRecord[] {
  const direct = trace.events.filter((each) => each.retry_parent_event_id === event.id);
  return direct.flatMap((replay) => [replay, ...replaysOf(replay, trace)]);
}

export const NEW_DELIVERY_ID = {
  label: "Use a new delivery id",
  hint: "For a receiver that acknowledged the first by mistake, and would drop a repeat.",
};

export type Sequel = "Recovered" | "Retrying" | "Retried" | "Dismissed";

/** What became of an event that was not delivered; null if nothing has been done about it. */
export function sequelOf(event: EventRecord, replays: EventRecord[] = []): Sequel | null {
  if (event.status !== "FAILED" && event.status !== "CANCELLED") return null;
  if (event.unresolved) return null;
  if (event.recovered) return "Recovered";
  if (replays.some(({ status }) => isWaiting(status))) return "Retrying";
  if (event.dismissed) return "Dismissed";
  return replays.length > 0 || event.retried_at ? "Retried" : null;
}
