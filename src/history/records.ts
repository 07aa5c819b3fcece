// The API's records of what History holds.
import type { Env } from "../env";
import { isoTime, isoTimeOrNull } from "../model/schemas/common";
import type {
  AttemptRecord,
  EventRecord,
  IgnoredEventRecord,
  RequestRecord,
} from "../model/schemas/history";
import { recordId, seqToMs } from "../model/syntax/ids";
import {
  type ConnectionEnds,
  connectionsWith,
  type RequestResults,
  resultsOf,
} from "../store/records/find";
import type { PayloadKey } from "../store/records/payloads";
import type { AttemptView, EventView, RequestView } from "../store/records/subjects";
import { originOf } from "../store/records/types";

const timeOfSeq = (seq: number | undefined): string | null => (seq ? isoTime(seqToMs(seq)) : null);

/**
 * An event whose transformation failed has nothing to send, and no payload is found under its key.
 */
export const payloadKeyOf = (view: RequestView | EventView): PayloadKey =>
  "id" in view
    ? { owner: view.owner, request_seq: view.seq }
    : { owner: view.owner, request_seq: view.request_seq, payload_seq: view.payload_seq };

export function requestRecord(view: RequestView, results: RequestResults): RequestRecord {
  const { events, ignored, retried_seq } = results;
  return {
    id: view.id,
    source_id: view.owner,
    status: view.status,
    verified: view.verified,
    rejection_cause: view.detail?.cause ?? null,
    rejection_message: view.detail?.message ?? null,
    events_count: events,
    ignored_count: ignored,
    is_retry: view.retry_kind !== undefined,
    retry_kind: view.retry_kind ?? null,
    retry_parent_request_id: view.detail?.parent_id ?? null,
    retry_operation_id: view.operation_id ?? null,
    retried_at: timeOfSeq(retried_seq),
    ingested_at: isoTime(view.ingested_at),
    created_at: isoTime(seqToMs(view.seq)),
  };
}

export async function requestRecords(env: Env, views: RequestView[]): Promise<RequestRecord[]> {
  const results = await resultsOf(env, views);
  return views.map((view, position) => requestRecord(view, results[position] as RequestResults));
}

type RouteIds = Pick<
  EventRecord,
  "request_id" | "source_id" | "connection_id" | "webhook_id" | "destination_id"
>;

async function withRouteIds<View extends EventView | AttemptView, Model>(
  env: Env,
  views: View[],
  recordOf: (view: View, ids: RouteIds) => Model,
): Promise<Model[]> {
  if (views.length === 0) return [];
  const connections = await connectionsWith(env.DB, {
    id: [...new Set(views.map(({ owner }) => owner))],
  });
  const ends = new Map<string, Omit<ConnectionEnds, "id">>(connections.map((row) => [row.id, row]));
  return views.map((view) => {
    // A restore loads connections last.
    const { source_id = "", destination_id = "" } = ends.get(view.owner) ?? {};
    const { request_id, owner } = view;
    return recordOf(view, {
      request_id,
      source_id,
      connection_id: owner,
      webhook_id: owner,
      destination_id,
    });
  });
}

function eventRecord(view: EventView, routeIds: RouteIds): EventRecord {
  const idOf = (seq: number): string => recordId("evt", view.owner, seq);
  const updatedAt = isoTime(seqToMs(Math.max(view.changed_seq ?? view.stamp, view.seq)));
  return {
    id: idOf(view.seq),
    ...routeIds,
    delivery_id: idOf(view.new_delivery_id ? view.seq : originOf(view)),
    status: view.status,
    attempts: view.attempt_seqs.length,
    response_status: view.response_status ?? null,
    error_code: view.error_code ?? null,
    failure_message: view.failure_message ?? null,
    ignored_reason: view.ignored_reason ?? null,
    duplicate_of_event_id: view.duplicate_of_seq ? idOf(view.duplicate_of_seq) : null,
    unresolved: view.unresolved,
    dismissed: view.dismissed === true,
    recovered:
      (view.status === "FAILED" || view.status === "CANCELLED") &&
      view.relatives.some(({ seq, status }) => seq !== originOf(view) && status === "SUCCESSFUL"),
    last_attempt_at: timeOfSeq(view.attempt_seqs.at(-1)),
    next_attempt_at: isoTimeOrNull(view.next_attempt_at ?? null),
    successful_at: view.status === "SUCCESSFUL" ? updatedAt : null,
    is_retry: view.retry_kind !== undefined,
    retry_kind: view.retry_kind ?? null,
    retry_parent_event_id: view.parent_seq ? idOf(view.parent_seq) : null,
    retry_operation_id: view.operation_id ?? null,
    retried_at: timeOfSeq(
      view.relatives.findLast(({ parent_seq }) => parent_seq === view.seq)?.seq,
    ),
    created_at: isoTime(seqToMs(view.seq)),
    updated_at: updatedAt,
  };
}

export const eventRecords = (env: Env, views: EventView[]): Promise<EventRecord[]> =>
  withRouteIds(env, views, eventRecord);

export function ignoredEventRecord(event: EventRecord): IgnoredEventRecord {
  const reason = event.ignored_reason ?? "filter";
  return { ...event, reason, cause: reason === "filter" ? "FILTERED" : "DUPLICATE" };
}

function attemptRecord(view: AttemptView, routeIds: RouteIds): AttemptRecord {
  const [wasAnswered, text] = [view.response_status !== undefined, view.body ?? null];
  return {
    id: recordId("att", view.owner, view.seq),
    event_id: recordId("evt", view.owner, view.event_seq),
    ...routeIds,
    status: view.status,
    attempt_number: view.number,
    trigger: view.trigger,
    response_status: view.response_status ?? null,
    error_code: view.error_code ?? null,
    body: wasAnswered ? text : null,
    failure_message: wasAnswered ? null : text,
    requested_url: view.url,
    http_method: view.method,
    response_latency: view.latency,
    bulk_retry_id: view.operation_id ?? null,
    created_at: isoTime(seqToMs(view.seq)),
  };
}

export const attemptRecords = (env: Env, views: AttemptView[]): Promise<AttemptRecord[]> =>
  withRouteIds(env, views, attemptRecord);
