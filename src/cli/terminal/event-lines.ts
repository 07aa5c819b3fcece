import type { EventRecord } from "../../model/schemas/history";
import { type Client, withPayloads } from "../client";
import { Labels } from "./labels";
import { safeLine } from "./output";
import { paint, shortTime, statusStyle } from "./style";

/** In a busier second than this, the earlier lines go without their event type. */
const MAX_TYPES_PER_CALL = 50;

export const resultOf = (event: EventRecord): string | number | null =>
  event.response_status ?? event.error_code ?? event.ignored_reason;

/** How `events tail` looks on a terminal. Payloads are fetched only for the events that changed. */
export function eventLines(client: Client): (events: EventRecord[]) => Promise<string[]> {
  const labels = new Labels(client);
  return async (events) => {
    if (events.length === 0) return [];
    const request_id = events.slice(-MAX_TYPES_PER_CALL).map((event) => event.request_id);
    const [{ models }] = await Promise.all([
      withPayloads((more) => client.GET("/events", { query: { request_id, ...more } })),
      labels.learn(events),
    ]);
    const types = new Map(models.map((event) => [event.id, labels.type(event)]));
    return events.map((event) => {
      const status = paint(statusStyle(event.status), safeLine(event.status).padEnd(10));
      const route = labels.name(event.connection_id);
      const rest = [
        event.id,
        route,
        types.get(event.id),
        `tries ${event.attempts}`,
        resultOf(event),
      ];
      const text = safeLine(rest.filter(Boolean).join("  "));
      return `${shortTime(event.created_at)}  ${status}  ${text}`;
    });
  };
}
