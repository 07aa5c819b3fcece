// A record's facet is a small JSON array of everything that lists and metrics filter on, apart from its owner (a source
// or connection) and its time. One index on (owner, facet, seq) then serves every combination of filters: see lanes.ts.
import {
  ATTEMPT_STATUSES,
  type AttemptStatus,
  type ErrorCode,
  type EventStatus,
  type IgnoredReason,
  RETRY_KINDS,
  type RequestStatus,
  type RetryKind,
  TRIGGERS,
  type Trigger,
  WAITING_STATUSES,
} from "../model/vocabulary";
import { among, raw, type Sql, sql } from "./sql";

export type RequestFacet = [status: RequestStatus, verified: 0 | 1, retryKind: RetryKind | null];

export type EventFacet = [
  status: EventStatus,
  responseStatus: number | null,
  errorCode: ErrorCode | null,
  retryKind: RetryKind | null,
  ignoredReason: IgnoredReason | null,
  /** Failed, but a replay of its delivery succeeded or is under way. */
  covered: 0 | 1,
];

export type AttemptFacet = [status: AttemptStatus, trigger: Trigger];

const part = (position: number): Sql => raw(`facet ->> ${position}`);

export const STATUS = part(0);
export const REQUEST_PART = { verified: part(1), retryKind: part(2) };
export const EVENT_PART = {
  responseStatus: part(1),
  errorCode: part(2),
  retryKind: part(3),
  ignoredReason: part(4),
  covered: part(5),
};
export const ATTEMPT_PART = { trigger: part(1) };

export const IS_WAITING = sql`${STATUS} IN ${among(WAITING_STATUSES)}`;

const literals = (facets: unknown[]): Sql =>
  raw(`(${facets.map((facet) => `'${JSON.stringify(facet)}'`).join()})`);

export const ACCEPTED_FACETS = literals(
  [0, 1].flatMap((verified) => [null, ...RETRY_KINDS].map((kind) => ["accepted", verified, kind])),
);
export const ATTEMPT_FACETS = literals(
  ATTEMPT_STATUSES.flatMap((status) => TRIGGERS.map((why) => [status, why])),
);
