// What lists and counts are about. A subject turns a stored record into views: a delivery gives a
// view of each event, or of each attempt. A view's facet is all that can be filtered and counted
// by, apart from its owner and its time. Chunks are summarised by facet, so the lists of fields
// below are stored formats: a field may be added at the end.

import type { AttemptState, EventState } from "../../model/rpc/outcomes";
import type { LogLine } from "../../model/schemas/history";
import type { AttemptStatus } from "../../model/vocabulary";
import { slotOfLatency } from "./latency";
import {
  type Delivery,
  isCovered,
  type Key,
  type StoredEvent,
  type StoredRequest,
  type Transformed,
  unresolvedOf,
} from "./types";

export interface Records {
  requests: StoredRequest;
  deliveries: Delivery;
  executions: Transformed;
}
export type Collection = keyof Records;

export type RequestView = StoredRequest & Key;

export interface EventView extends Omit<StoredEvent, "attempts">, Key {
  attempt_seqs: number[];
  is_event_replay: boolean;
  unresolved: boolean;
  /** A replay of its delivery has succeeded or is under way. */
  covered: boolean;
  /** The other events of its delivery. */
  relatives: Pick<EventState, "seq" | "status" | "parent_seq" | "operation_id">[];
}

export interface AttemptView extends AttemptState, Key {
  status: AttemptStatus;
  /** In the histogram of latencies. */
  slot: number;
  event_seq: number;
  request_id: string;
  operation_id?: string;
}

export interface ExecutionView extends Key {
  step: number;
  transformation_id: string;
  request_seq: number;
  request_id: string;
  error?: string;
  logs: LogLine[];
}

export interface Views {
  requests: RequestView;
  events: EventView;
  attempts: AttemptView;
  executions: ExecutionView;
}
export type Subject = keyof Views;

const FACET_FIELDS = {
  requests: ["status", "verified", "retry_kind", "operation_id"],
  events: [
    "status",
    "response_status",
    "error_code",
    "retry_kind",
    "ignored_reason",
    "unresolved",
    "operation_id",
    "is_event_replay",
  ],
  attempts: ["status", "trigger", "slot"],
  executions: ["transformation_id"],
} as const satisfies { [S in Subject]: readonly (keyof Views[S])[] };

type FacetField<S extends Subject> = (typeof FACET_FIELDS)[S][number] & keyof Views[S];
export type Facet<S extends Subject> = Pick<Views[S], FacetField<S>>;

/** Each field that is given must have one of its values. `undefined` stands for having none. */
export type FacetFilter<S extends Subject> = { [F in FacetField<S>]?: readonly Views[S][F][] };

export const facetFields = <S extends Subject>(subject: S): readonly FacetField<S>[] =>
  FACET_FIELDS[subject] as readonly string[] as readonly FacetField<S>[];

export const encodeFacet = <S extends Subject>(subject: S, view: Facet<S>): string =>
  JSON.stringify(facetFields(subject).map((field) => view[field]));

export function decodeFacet<S extends Subject>(subject: S, text: string): Facet<S> {
  const values: unknown[] = JSON.parse(text);
  const entries = facetFields(subject).map((field, at) => [field, values[at] ?? undefined]);
  return Object.fromEntries(entries);
}

export const matchesFacet = <S extends Subject>(
  subject: S,
  filters: FacetFilter<S>[],
  view: Facet<S>,
): boolean =>
  filters.every((filter) =>
    facetFields(subject).every((field) => filter[field]?.includes(view[field]) ?? true),
  );

function eventViews(owner: string, delivery: Delivery): EventView[] {
  const [unresolved, covered] = [unresolvedOf(delivery), isCovered(delivery)];
  const all =
    delivery.events.length === 1
      ? []
      : delivery.events.map(({ seq, status, parent_seq, operation_id }) => {
          return { seq, status, parent_seq, operation_id };
        });
  return delivery.events.map(({ attempts, ...event }) => ({
    ...event,
    owner,
    attempt_seqs: attempts.map(({ seq }) => seq),
    is_event_replay: event.parent_seq !== undefined,
    unresolved: event.seq === unresolved?.seq,
    covered,
    relatives: all.filter(({ seq }) => seq !== event.seq),
  }));
}

const attemptViews = (owner: string, { events }: Delivery): AttemptView[] =>
  events.flatMap(({ seq, request_id, operation_id, attempts }) =>
    attempts.map((attempt) => ({
      ...attempt,
      owner,
      status: attempt.error_code ? "FAILED" : "SUCCESSFUL",
      slot: slotOfLatency(attempt.latency),
      event_seq: seq,
      request_id,
      operation_id,
    })),
  );

const executionViews = (owner: string, record: Transformed): ExecutionView[] => {
  const { seq, request_seq, request_id } = record;
  return record.steps.map((run, step) => ({ ...run, owner, seq, step, request_seq, request_id }));
};

export const COLLECTION_OF = {
  requests: "requests",
  events: "deliveries",
  attempts: "deliveries",
  executions: "executions",
} as const satisfies Record<Subject, Collection>;

export type RecordOf<S extends Subject> = Records[(typeof COLLECTION_OF)[S]];

const VIEWS: { [S in Subject]: (owner: string, record: RecordOf<S>) => Views[S][] } = {
  requests: (owner, record) => [{ ...record, owner }],
  events: eventViews,
  attempts: attemptViews,
  executions: executionViews,
};

export const viewsOf = <S extends Subject>(
  subject: S,
  owner: string,
  record: RecordOf<S>,
): Views[S][] => VIEWS[subject](owner, record);

export const subjectsOf = (collection: Collection): Subject[] =>
  (Object.keys(COLLECTION_OF) as Subject[]).filter((name) => COLLECTION_OF[name] === collection);
