import type { ReactNode } from "react";
import { Link } from "wouter";
import type { BulkOperation, BulkSubject, BulkType, DryRun } from "../../model/schemas/recovery";
import { ActionButton } from "../api/actions";
import { useCatalog } from "../api/catalog";
import { call, withQuery } from "../api/client";
import { Allowed } from "../api/session";
import { formatNumber, formatTime, plural, sentence } from "../lib/format";
import { Badge, StatusBadge } from "../ui/badges";
import { Notice } from "../ui/layout";

export const BULK_KINDS: Record<
  BulkType,
  { subject: BulkSubject; verb: string; noun: string; past: string }
> = {
  event_bulk_retry: { subject: "events", verb: "Retry", noun: "event", past: "replayed" },
  event_bulk_cancel: { subject: "events", verb: "Cancel", noun: "event", past: "cancelled" },
  event_bulk_dismiss: { subject: "events", verb: "Dismiss", noun: "failure", past: "dismissed" },
  connection_backfill: { subject: "requests", verb: "Backfill", noun: "request", past: "replayed" },
  request_bulk_retry: { subject: "requests", verb: "Retry", noun: "request", past: "replayed" },
  request_bulk_erase: { subject: "requests", verb: "Erase", noun: "request", past: "erased" },
};

export const amountOf = ({ total_count, partial }: DryRun, noun: string): string =>
  `${partial ? "at least " : ""}${plural(total_count, noun)}`;

const TEXT_KEYS = ["q", "value", "body", "headers", "query", "path"];
const FILTER_LABELS: Record<string, string> = { q: "Text", unresolved: "Not yet recovered" };

export function FilterSummary({ filter }: { filter: Record<string, unknown> }): ReactNode {
  const { nameOf } = useCatalog();
  const describe = (key: string, value: string): string => {
    if (key === "from" || key === "to") return formatTime(value);
    if (TEXT_KEYS.includes(key)) return value;
    if (value === "true" || value === "false") return value === "true" ? "Yes" : "No";
    return value
      .split(",")
      .map(key.includes("_id") ? nameOf : sentence)
      .join(", ");
  };
  return (
    <ul className="chips" aria-label="Filter">
      {Object.entries(filter).map(
        ([key, value]) =>
          value !== undefined && (
            <li key={key} className="chip">
              <span className="muted">
                {FILTER_LABELS[key] ?? sentence(key.replace(/_ids?$/, ""))}
              </span>{" "}
              {describe(key, `${value}`)}
            </li>
          ),
      )}
    </ul>
  );
}

/** An operation that has made its replays is not done until they are. */
function OperationBadge({ operation }: { operation: BulkOperation }): ReactNode {
  const { status, waiting_count, undelivered_count, failed_count } = operation;
  if (status !== "COMPLETED") return <StatusBadge status={status} />;
  if (waiting_count) return <Badge tone="info">Sending</Badge>;
  if (undelivered_count || failed_count) return <Badge tone="warn">Ended with failures</Badge>;
  return <StatusBadge status={status} />;
}

function shareDone(operation: BulkOperation): number {
  const { status, total_count, done_count, failed_count } = operation;
  const handled = status === "COMPLETED" ? 1 : (done_count + failed_count) / (total_count || 1);
  const ended = (operation.delivered_count ?? 0) + (operation.undelivered_count ?? 0);
  const waiting = operation.waiting_count ?? 0;
  return waiting ? (handled * ended) / (ended + waiting) : handled;
}

function ReplayCounts({ operation }: { operation: BulkOperation }): ReactNode {
  const { delivered_count, waiting_count, undelivered_count } = operation;
  if (delivered_count === null) return null;
  const waiting = formatNumber(waiting_count ?? 0);
  const undelivered = formatNumber(undelivered_count ?? 0);
  return (
    <p>
      <b>{formatNumber(delivered_count)} delivered</b>
      {`, ${waiting} waiting, ${undelivered} failed or withdrawn`}
    </p>
  );
}

export function OperationProgress({ operation }: { operation: BulkOperation }): ReactNode {
  const { id, total_count, done_count, failed_count, failure_message } = operation;
  const { subject, past } = BULK_KINDS[operation.type];
  return (
    <>
      <progress aria-label="Progress" value={shareDone(operation)} />
      <ReplayCounts operation={operation} />
      <div className="row spread">
        <span className="row">
          <OperationBadge operation={operation} />
          {formatNumber(done_count)} of {formatNumber(total_count)} {past}
          {failed_count > 0 && (
            <span className="outcome bad">{formatNumber(failed_count)} could not be</span>
          )}
        </span>
        <span className="row">
          {past === "replayed" && done_count > 0 && (
            <Link
              className="button small"
              href={withQuery(`/${subject}`, { batch_operation_id: id })}
            >
              See the replays
            </Link>
          )}
          {operation.cancelable && (
            <Allowed scope="control:execute">
              <ActionButton
                name="Cancel operation"
                done={
                  past === "replayed"
                    ? "Cancelled. Replays that waited are withdrawn."
                    : "Operation cancelled"
                }
                run={() => call("POST", `/${subject}/bulk_operations/${id}/cancel`)}
              />
            </Allowed>
          )}
        </span>
      </div>
      {failure_message && <Notice tone="bad">{failure_message}</Notice>}
      {operation.failed_items.length > 0 && (
        <details className="fold">
          <summary>Those that could not be {past}</summary>
          <ul>
            {operation.failed_items.map((item) => (
              <li key={item.id ?? item.message}>
                {item.id && (
                  <Link href={`/${item.id.startsWith("req_") ? "requests" : "events"}/${item.id}`}>
                    {item.id}
                  </Link>
                )}{" "}
                {item.message}
              </li>
            ))}
          </ul>
        </details>
      )}
    </>
  );
}
