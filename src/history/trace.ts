import type { Env } from "../env";
import type { EventRecord, Trace } from "../model/history";
import { raw, sql } from "../store/sql";
import { executionRecords, loadExecutions } from "./executions";
import { findRequest } from "./find";
import { parcelKeyOf } from "./lists";
import { inOrder } from "./pages";
import {
  attemptRecord,
  eventRecord,
  ignoredEventRecord,
  loadAttempts,
  loadEvents,
  requestRecord,
} from "./records";
import { eventsOfRequests } from "./selection";
import { dataOf } from "./viewer";

/** A reply is up to 16 KiB, and an answer has to fit an isolate. */
const MAX_ATTEMPTS = 1000;

type Moment = Trace["timeline"][number];

const moment = (
  type: Moment["type"],
  { id, created_at }: { id: string; created_at: string },
  summary: string,
): Moment => ({
  at: created_at,
  type,
  id,
  summary,
});

/** A request and all that came of it. */
export async function traceRequest(env: Env, id: string): Promise<Trace> {
  const events = sql`(${eventsOfRequests([id])})`;
  const [requestRow, eventRows, attemptRows, executionRows] = await Promise.all([
    findRequest(env, id),
    loadEvents(env.DB, sql`SELECT connection_id AS owner, seq FROM ${events}`),
    loadAttempts(
      env.DB,
      sql`SELECT e.connection_id AS owner, a.value AS seq FROM ${events} e, json_each(e.attempts) a
        ORDER BY 2 DESC LIMIT ${MAX_ATTEMPTS}`,
    ),
    loadExecutions(
      env.DB,
      sql`${events} e CROSS JOIN executions t ON t.connection_id = e.connection_id AND t.seq = e.seq`,
      raw("ORDER BY t.seq, t.connection_id, t.step"),
    ),
  ]);
  inOrder(eventRows, "asc");
  const [data, ...eventData] = await dataOf(
    env,
    [["", requestRow.seq, null], ...eventRows.map(parcelKeyOf)],
    "listed",
  );
  const request = { ...requestRecord(requestRow), data };
  const records = eventRows.map(
    (row, position): EventRecord => ({ ...eventRecord(row), data: eventData[position] }),
  );
  const trace = {
    request,
    events: records.filter((event) => !event.ignored_reason),
    ignored_events: records.filter((event) => event.ignored_reason).map(ignoredEventRecord),
    attempts: inOrder(attemptRows, "asc").map(attemptRecord),
    transformations: await executionRecords(env, executionRows, "listed"),
  };
  const timeline = [
    moment(
      "request",
      request,
      request.rejection_cause ? `rejected: ${request.rejection_cause}` : "accepted",
    ),
    ...trace.transformations.map((run) =>
      moment("transformation", run, `${run.transformation_id}: ${run.status}`),
    ),
    ...trace.ignored_events.map((event) =>
      moment("ignored_event", event, `${event.connection_id}: ${event.cause}`),
    ),
    ...trace.events.map((event) =>
      moment("event", event, `${event.connection_id}: ${event.status}`),
    ),
    ...trace.attempts.map((attempt) =>
      moment(
        "attempt",
        attempt,
        `attempt ${attempt.attempt_number}: ${attempt.response_status ?? attempt.error_code}`,
      ),
    ),
  ];
  return { ...trace, timeline: timeline.sort((a, b) => a.at.localeCompare(b.at)) };
}
