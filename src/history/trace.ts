import type { Env } from "../env";
import type { EventRecord, Trace } from "../model/schemas/history";
import { readRecords } from "../store/chunks/locate";
import { deliveryKeysOf, originKeyOf, replaysOf } from "../store/records/find";
import { allViews, compareKeys } from "../store/records/list";
import { retrying } from "../store/records/retrying";
import {
  type AttemptView,
  type EventView,
  type RecordOf,
  type RequestView,
  type Views,
  viewsOf,
} from "../store/records/subjects";
import { executionRecords } from "./executions";
import { findRequest } from "./find";
import {
  attemptRecords,
  eventRecords,
  ignoredEventRecord,
  payloadKeyOf,
  requestRecord,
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

/** Leaves connections for the request's body and replays, which are read meanwhile. */
const OPEN_CHUNKS = 4;

/** Oldest first. Events and attempts are in the same records, which are read once. */
async function outcomesOf(env: Env, request: RequestView): Promise<[EventView[], AttemptView[]]> {
  const keys = await deliveryKeysOf(env.DB, [request]);
  const found = await retrying(env, () =>
    readRecords(env, "deliveries", keys, (record, owner) => ({ record, owner }), OPEN_CHUNKS),
  );
  const own = <S extends "events" | "attempts">(subject: S): Views[S][] =>
    found
      .flatMap((one) => (one ? viewsOf(subject, one.owner, one.record as RecordOf<S>) : []))
      .filter(({ request_id }) => request_id === request.id)
      .sort(compareKeys);
  return [own("events"), own("attempts").slice(-MAX_ATTEMPTS)];
}

/** A request and all that came of it. */
export async function traceRequest(env: Env, access: PayloadAccess, id: string): Promise<Trace> {
  const view = await findRequest(env, id);
  const [[events, attempts], [data], family] = await Promise.all([
    outcomesOf(env, view),
    dataOf(env, access, [payloadKeyOf(view)], "listed"),
    replaysOf(env.DB, [originKeyOf(view)]),
  ]);
  const replays = family.filter(({ parent_id }) => parent_id === id).sort((a, b) => a.seq - b.seq);
  const [plainRecords, attemptList] = await Promise.all([
    eventRecords(env, events),
    attemptRecords(env, attempts),
  ]);
  const transformed = events.filter(({ payload_seq }) => payload_seq !== undefined);
  const executions = await allViews(env, { subject: "executions", only: { keys: transformed } });
  const outputs = await dataOf(env, access, transformed.map(payloadKeyOf), "listed");
  const routed = events.filter(({ parent_seq }) => parent_seq === undefined);
  const ignored = routed.filter(({ ignored_reason }) => ignored_reason).length;
  const results = { events: routed.length - ignored, ignored, retried_seq: replays.at(-1)?.seq };
  const outputOf = new Map(transformed.map((event, position) => [event, outputs[position]]));
  const request = { ...requestRecord(view, results), data };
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
    replay_request_ids: replays.map((replay) => replay.id),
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
