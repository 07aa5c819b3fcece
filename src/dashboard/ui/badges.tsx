import type { ReactNode } from "react";
import type { AttemptRecord } from "../../model/schemas/history";
import type { BulkStatus } from "../../model/schemas/recovery";
import type { EventStatus, RequestStatus } from "../../model/vocabulary";
import { formatRelative, formatTime, sentence } from "../lib/format";
import type { Tone } from "./layout";

type Status = EventStatus | RequestStatus | BulkStatus;

const TONES: Record<Status, Tone> = {
  accepted: "good",
  rejected: "bad",
  QUEUED: "info",
  SCHEDULED: "warn",
  HOLD: "hold",
  SUCCESSFUL: "good",
  FAILED: "bad",
  CANCELLED: "plain",
  PLANNED: "info",
  RUNNING: "info",
  COMPLETED: "good",
};

export function Badge({
  tone = "plain",
  children,
}: {
  tone?: Tone;
  children: ReactNode;
}): ReactNode {
  return <span className={`badge ${tone}`}>{children}</span>;
}

export function StatusBadge({ status }: { status: Status }): ReactNode {
  return <Badge tone={TONES[status]}>{sentence(status)}</Badge>;
}

/** The receiver's status code, or why there was none. */
export function Outcome({
  of,
}: {
  of: Pick<AttemptRecord, "response_status" | "error_code">;
}): ReactNode {
  const text = of.response_status ?? (of.error_code && sentence(of.error_code));
  return text && <span className={`outcome ${of.error_code ? "bad" : "good"}`}>{text}</span>;
}

export function Time({ at, relative }: { at: string; relative?: boolean }): ReactNode {
  return (
    <time dateTime={at} title={at}>
      {relative ? formatRelative(at) : formatTime(at)}
    </time>
  );
}
