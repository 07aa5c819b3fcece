import type { ReactNode } from "react";
import type { RequestRecord } from "../../model/schemas/history";
import { useCatalog } from "../api/catalog";
import { formatBytes, plural, sentence } from "../lib/format";
import { StatusBadge, Time } from "../ui/badges";
import { RecordList } from "./record-list";
import { RecordType } from "./record-type";

const href = (request: RequestRecord): string => `/requests/${request.id}`;

function result({ rejection_cause, events_count, ignored_count }: RequestRecord): ReactNode {
  if (rejection_cause) return <span className="outcome bad">{sentence(rejection_cause)}</span>;
  return plural(events_count, "event") + (ignored_count ? `, ${ignored_count} ignored` : "");
}

export function RequestsPage(): ReactNode {
  const { nameOf } = useCatalog();
  return (
    <RecordList<RequestRecord>
      subject="requests"
      lead="Every webhook that reached a source, as it arrived."
      href={href}
      columns={[
        {
          title: "Request",
          kind: "main",
          cell: (request) => <RecordType record={request} href={href(request)} />,
        },
        { title: "Status", cell: (request) => <StatusBadge status={request.status} /> },
        {
          title: "Source",
          cell: (request) => <span className="clip">{nameOf(request.source_id)}</span>,
        },
        { title: "Result", cell: result },
        { title: "Verified", kind: "wide", cell: (request) => (request.verified ? "Yes" : "No") },
        { title: "Size", kind: "wide", cell: ({ data }) => data && formatBytes(data.body_size) },
        { title: "Received", cell: (request) => <Time at={request.created_at} /> },
      ]}
    />
  );
}
