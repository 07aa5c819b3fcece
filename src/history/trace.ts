import type { Env } from "../env";
import type { EventRecord, RequestRecord, Trace } from "../model/history";
import { deliveryKeysOf, originKeyOf, replaysOf } from "../store/records/find";
import { allViews, listViews, NEWEST_FIRST } from "../store/records/list";
import type { AttemptView, EventView, RequestView } from "../store/records/subjects";
import { executionRecords } from "./executions";
import { findRequest } from "./find";
import {
  attemptRecords,
  eventRecords,
  ignoredEventRecord,
  payloadKeyOf,
  requestRecords,
} from "./records";
import type { PayloadAccess } from "./redactions";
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

async function outcomesOf(env: Env, request: RequestView): Promise<[EventView[], AttemptView[]]> {
  const keys = await deliveryKeysOf(env.DB, [request]);
  const only = { keys, passes: (view: { request_id: string }) => view.request_id === request.id };
  return Promise.all([
    allViews(env, { subject: "events", only }),
    listViews(env, { subject: "attempts", only }, NEWEST_FIRST, MAX_ATTEMPTS),
  ]);
}

/** A request and all that came of it. */
export async function traceRequest(env: Env, access: PayloadAccess, id: string): Promise<Trace> {
  const view = await findRequest(env, id);
  const [[events, attempts], [record], [data], replays] = await Promise.all([
    outcomesOf(env, view),
    requestRecords(env, [view]),
    dataOf(env, access, [payloadKeyOf(view)], "listed"),
    replaysOf(env.DB, [originKeyOf(view)]),
  ]);
  const transformed = events.filter(({ payload_seq }) => payload_seq !== undefined);
  const [executions, outputs, plainRecords, attemptList] = await Promise.all([
    allViews(env, { subject: "executions", only: { keys: transformed } }),
    dataOf(env, access, transformed.map(payloadKeyOf), "listed"),
    eventRecords(env, events),
    attemptRecords(env, attempts.reverse()),
  ]);
  const outputOf = new Map(transformed.map((event, position) => [event, outputs[position]]));
  const request = { ...(record as RequestRecord), data };
  const records = events.map(
    (event, position): EventRecord => ({
      ...(plainRecords[position] as EventRecord),
      data: outputOf.has(event) ? outputOf.get(event) : data,
    }),
  );
  const trace = {
    request,
    events: records.filter((event) => !event.ignored_reason),
    ignored_events: records.filter((event) => event.ignored_reason).map(ignoredEventRecord),
    attempts: attemptList,
    replay_request_ids: replays
      .filter(({ parent_id }) => parent_id === id)
      .sort((a, b) => a.seq - b.seq)
      .map((replay) => replay.id),
    transformations: await executionRecords(env, access, executions, "listed"),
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
