import type { ReactNode } from "react";
import { Link } from "wouter";
import type { EventRecord, RequestRecord } from "../../model/schemas/history";
import { eventType } from "../../model/syntax/event-type";
import { providerOf, useCatalog } from "../api/catalog";

/** A row's link, named for the kind of webhook it holds. */
export function RecordType({
  record,
  href,
}: {
  record: EventRecord | RequestRecord;
  href: string;
}): ReactNode {
  const source = useCatalog().source(record.source_id);
  return (
    <span className="clip">
      <Link href={href} className="record">
        {record.data ? eventType(record.data, providerOf(source?.type)) : record.id}
      </Link>
      {record.is_retry && <span className="tag">replay</span>}
      {record.retried_at && <span className="tag">retried</span>}
      {record.data && <code className="aside">{record.id}</code>}
    </span>
  );
}
