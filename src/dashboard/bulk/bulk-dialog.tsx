import { RotateCw } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Page } from "../../model/schemas/common";
import type { BulkOperation, BulkSubject, BulkType, DryRun } from "../../model/schemas/recovery";
import { type EventStatus, isWaiting } from "../../model/vocabulary";
import { useCatalog } from "../api/catalog";
import { call, postOnce, withQuery } from "../api/client";
import { useRead } from "../api/queries";
import { Allowed } from "../api/session";
import { type ListFilter, UNRESOLVED } from "../history/filters";
import { NEW_DELIVERY_ID } from "../trace/delivery";
import { Confirm } from "../ui/confirm";
import { Opener } from "../ui/dialog";
import { Checkbox } from "../ui/inputs";
import { Loaded, Notice } from "../ui/layout";
import { pinTime } from "../ui/range-picker";
import { amountOf, BULK_KINDS, FilterSummary } from "./operation";
import { SHOW_PROGRESS } from "./progress-dialog";

interface Props {
  type: BulkType;
  filter: ListFilter;
  onClose: () => void;
}

/** Ends the range at the newest match, so that what arrives after the count is not swept in. */
async function plan(type: BulkType, given: ListFilter): Promise<DryRun & { filter: ListFilter }> {
  const { subject } = BULK_KINDS[type];
  const filter = { ...given, from: pinTime(given.from) };
  const page = await call<Page<{ created_at: string }>>(
    "GET",
    withQuery(`/${subject}`, { ...filter, limit: 1 }),
  );
  const newest = page.models[0];
  if (!newest && !page.next_cursor) return { filter, total_count: 0, partial: false };
  if (newest) filter.to = new Date(Date.parse(newest.created_at) + 1).toISOString();
  return {
    ...(await call<DryRun>("POST", `/${subject}/bulk_operations`, { type, filter, dry_run: true })),
    filter,
  };
}

function Cautions({ type, filter }: Omit<Props, "onClose">): ReactNode {
  const { connections } = useCatalog();
  if (type === "event_bulk_cancel")
    return <p>Cancelled events are not sent. You can retry them later.</p>;
  if (type === "event_bulk_dismiss")
    return (
      <p>They stop counting as not yet recovered. Nothing is sent, and they can be retried.</p>
    );
  if (type !== "event_bulk_retry") {
    return filter.status === "rejected" ? (
      <p>Each is verified again, then routed like a first arrival, deduplication included.</p>
    ) : (
      <Notice tone="warn">
        Each goes through today's rules of all its source's connections. Those that were accepted
        are not deduplicated, so receivers get them again.
      </Notice>
    );
  }
  const covers = (ids: string | undefined, id: string): boolean =>
    !ids || ids.split(",").includes(id);
  const stopped = connections.filter(
    ({ id, source, destination, paused_at, disabled_at }) =>
      (paused_at || disabled_at || source.disabled_at || destination.disabled_at) &&
      covers(filter.connection_id, id) &&
      covers(filter.source_id, source.id) &&
      covers(filter.destination_id, destination.id),
  );
  return (
    <>
      <p>Replays take turns with live traffic and keep to each destination's Max delivery rate.</p>
      {filter.status?.includes("SUCCESSFUL") && (
        <Notice tone="warn">Events that were delivered will be sent again.</Notice>
      )}
      {filter.status?.includes("CANCELLED") && (
        <p>Cancelled events that were already replayed are left out.</p>
      )}
      {stopped.length > 0 && (
        <Notice tone="warn">
          Events of a paused or disabled connection cannot be retried:{" "}
          {stopped.map(({ name }) => name).join(", ")}.
        </Notice>
      )}
    </>
  );
}

function BulkDialog({ type, filter, onClose }: Props): ReactNode {
  const { subject, verb, noun } = BULK_KINDS[type];
  const planned = useRead([type, filter], () => plan(type, filter), { fixed: true });
  const [newId, setNewId] = useState(false);
  const resends =
    verb === "Retry" && (filter.status?.includes("SUCCESSFUL") || subject === "requests");
  const start = (): Promise<BulkOperation> =>
    postOnce(`/${subject}/bulk_operations`, {
      type,
      filter: planned.data?.filter,
      new_delivery_id: newId || undefined,
    });
  const { total_count = 0, partial = false } = planned.data ?? {};
  const amount = amountOf({ total_count, partial }, noun);
  return (
    <Confirm
      title={`${verb} ${subject}`}
      submit={planned.data ? `${verb} ${amount}` : "Counting…"}
      blocked={!total_count && !partial}
      danger={verb !== "Retry"}
      run={start}
      {...SHOW_PROGRESS}
      onClose={onClose}
    >
      <Loaded query={planned}>
        {(counted) => (
          <>
            <p className="figure">{amount}</p>
            <FilterSummary filter={counted.filter} />
            <Cautions type={type} filter={filter} />
            {resends && <Checkbox {...NEW_DELIVERY_ID} value={newId} onChange={setNewId} />}
          </>
        )}
      </Loaded>
    </Confirm>
  );
}

export function BulkButtons({
  subject,
  filter,
}: {
  subject: BulkSubject;
  filter: ListFilter;
}): ReactNode {
  const isEvents = subject === "events";
  const allWaiting = filter.status?.split(",").every((status) => isWaiting(status as EventStatus));
  // Sending delivered events again is never the default.
  const failedOnly = isEvents && !filter.status;
  if ((!isEvents && Object.keys(filter).length === 0) || filter.ignored === "true") return null;
  return (
    <Allowed scope="control:execute">
      {allWaiting && (
        <Opener label="Cancel all…">
          {(close) => <BulkDialog type="event_bulk_cancel" filter={filter} onClose={close} />}
        </Opener>
      )}
      {filter.unresolved === "true" && (
        <Opener label="Dismiss all…">
          {(close) => <BulkDialog type="event_bulk_dismiss" filter={filter} onClose={close} />}
        </Opener>
      )}
      <Opener
        className="primary"
        label={
          <>
            <RotateCw /> {failedOnly ? "Retry failed…" : "Retry all…"}
          </>
        }
      >
        {(close) => (
          <BulkDialog
            type={isEvents ? "event_bulk_retry" : "request_bulk_retry"}
            filter={failedOnly ? { ...filter, ...UNRESOLVED } : filter}
            onClose={close}
          />
        )}
      </Opener>
    </Allowed>
  );
}
