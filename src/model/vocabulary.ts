// The fixed words of the records. Free of zod, so that the hot path can import them.

export const WAITING_STATUSES = ["QUEUED", "SCHEDULED", "HOLD"] as const;
export const EVENT_STATUSES = [...WAITING_STATUSES, "SUCCESSFUL", "FAILED", "CANCELLED"] as const;
export type WaitingStatus = (typeof WAITING_STATUSES)[number];
export type EventStatus = (typeof EVENT_STATUSES)[number];

export const REQUEST_STATUSES = ["accepted", "rejected"] as const;
export type RequestStatus = (typeof REQUEST_STATUSES)[number];

export const ATTEMPT_STATUSES = ["SUCCESSFUL", "FAILED"] as const;
export type AttemptStatus = (typeof ATTEMPT_STATUSES)[number];

export const TRIGGERS = ["INITIAL", "AUTOMATIC", "MANUAL", "BULK_RETRY", "UNPAUSE"] as const;
export type Trigger = (typeof TRIGGERS)[number];

export const RETRY_KINDS = ["single", "bulk"] as const;
export type RetryKind = (typeof RETRY_KINDS)[number];

export const IGNORED_REASONS = ["deduplicate", "filter"] as const;
export type IgnoredReason = (typeof IGNORED_REASONS)[number];

export const REJECTION_CAUSES = [
  "SOURCE_DISABLED",
  "SOURCE_IP_NOT_ALLOWED",
  "SOURCE_METHOD_NOT_ALLOWED",
  "PAYLOAD_TOO_LARGE",
  "SOURCE_AUTH_FAILED",
] as const;
export type RejectionCause = (typeof REJECTION_CAUSES)[number];

export const ERROR_CODES = [
  "BAD_RESPONSE",
  "TIMEOUT",
  "CONNECTION_FAILED",
  "TRANSFORMATION_FAILED",
  "ROUTING_FAILED",
  "CONNECTION_DISABLED",
  "DESTINATION_DISABLED",
  "PAYLOAD_UNAVAILABLE",
  "EXPIRED",
] as const;
export type ErrorCode = (typeof ERROR_CODES)[number];

export const isWaiting = (status: EventStatus): boolean =>
  (WAITING_STATUSES as readonly string[]).includes(status);
