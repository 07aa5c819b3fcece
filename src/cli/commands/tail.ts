import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import type { EventRecord } from "../../model/schemas/history";
import { stringifyJson } from "../../model/syntax/json";
import { ApiError, type Client, type Query } from "../client";
import { addFlags } from "../filters";
import { FLAGS } from "../flags.static";
import { print, safeLine, wantsTables, warn } from "../terminal/output";
import { runs } from "./define";

const POLL_MS = 1000;
const SHOWN_AT_START = 10;
const MAX_PAGES = 20;

/** Event ids, each with how it stood when last seen. */
type Seen = Map<string, string>;

const progressOf = (event: EventRecord): string => `${event.status} ${event.attempts}`;

/** The newest page, and further ones until they reach events that were seen before. */
async function newest(
  client: Client,
  filter: Query,
  seen: Seen | undefined,
): Promise<EventRecord[]> {
  const events: EventRecord[] = [];
  let cursor: string | undefined;
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const page = await client.GET("/events", { query: { ...filter, limit: 255, cursor } });
    const lastSeen = page.models.findLastIndex((event) => seen?.has(event.id));
    // Past the first page, what lies beyond the last seen event is older than the tail, not new.
    events.push(...(pages > 0 && lastSeen >= 0 ? page.models.slice(0, lastSeen + 1) : page.models));
    if (!seen || lastSeen >= 0 || !page.next_cursor || page.partial) return events;
    cursor = page.next_cursor;
  }
  warn("Events arrive too fast to follow, so some are not shown. Narrow the filter.");
  return events;
}

async function tail(
  client: Client,
  filter: Query,
  linesOf: (events: EventRecord[]) => Promise<string[]>,
): Promise<never> {
  let seen: Seen | undefined;
  let failing = false;
  for (; ; await sleep(POLL_MS)) {
    try {
      const events = await newest(client, filter, seen);
      const before = seen;
      const changed = before
        ? events.filter((event) => before.get(event.id) !== progressOf(event))
        : events.slice(0, SHOWN_AT_START);
      for (const line of await linesOf(changed.reverse())) print(line);
      seen = new Map(events.map((event) => [event.id, progressOf(event)]));
      failing = false;
    } catch (error) {
      if (!seen || (error instanceof ApiError && error.status < 500)) throw error;
      if (!failing) warn(`${(error as Error).message} Still trying.`);
      failing = true;
    }
  }
}

export function addTail(events: Command): void {
  const command = events
    .command("tail")
    .description("Follow new events and changes of status; JSON lines when piped");
  const given = addFlags(command, FLAGS.events.filter);
  runs(command, async (client) => {
    const jsonLines = async (changed: EventRecord[]): Promise<string[]> =>
      changed.map((event) => safeLine(stringifyJson(event)));
    const view = wantsTables(command) ? await import("../terminal/event-lines") : undefined;
    return tail(client, given(), view?.eventLines(client) ?? jsonLines);
  });
}
