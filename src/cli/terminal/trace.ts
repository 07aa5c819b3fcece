import type { Trace } from "../../model/schemas/history";
import type { Client } from "../client";
import { Labels } from "./labels";
import { safeLine, safeText } from "./output";
import { paint } from "./style";
import { table } from "./table";

const MAX_REPLY_LENGTH = 2000;

const block = (title: string, text: string): string => {
  const start = text.length > MAX_REPLY_LENGTH ? `${text.slice(0, MAX_REPLY_LENGTH)}…` : text;
  const lines = safeText(start.replaceAll("\r\n", "\n").trimEnd()).replace(/^/gm, "  ");
  return `\n${paint("bold", safeLine(title))}\n${lines}`;
};

/** The timeline, and below it each event's last reply. */
export async function trace(found: Trace, client: Client): Promise<string> {
  const { request, events, ignored_events, attempts, transformations, timeline } = found;
  const records = [...events, ...ignored_events, ...attempts, ...transformations];
  const labels = await new Labels(client).learn([request, ...records]);
  const names = new Map(records.map(({ id, connection_id }) => [id, labels.name(connection_id)]));
  const latest = new Map(
    attempts
      .toSorted((a, b) => a.attempt_number - b.attempt_number)
      .map((attempt) => [attempt.event_id, attempt]),
  );
  const replies = [...latest.values()].map((attempt) => {
    const { id, attempt_number, response_status, error_code, body, failure_message } = attempt;
    const title = `${names.get(id)}, attempt ${attempt_number}: ${response_status ?? error_code}`;
    return block(title, body || failure_message || "(no body)");
  });
  return [
    safeLine(`${labels.type(request) ?? "Request"} from ${labels.name(request.source_id)}`),
    table(timeline, {
      AT: (step) => step.at,
      ID: (step) => step.id,
      CONNECTION: (step) => names.get(step.id),
      WHAT: (step) => step.summary,
    }),
    ...replies,
  ].join("\n");
}
