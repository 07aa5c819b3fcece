// An entry is a request on its way into or out of the log; the spool stores entries as they are.
import type { Entry, LoggedEntry, Payload } from "../../model/rpc/log-entry";
import type { RequestStatus, RetryKind } from "../../model/vocabulary";
import type { Item } from "../chunks/chunk";
import type { RequestDetail, StoredRequest } from "../records/types";

export type EntryFacet = Pick<StoredRequest, "status" | "verified" | "retry_kind">;

/** An entry's `facet`. */
export const formatFacet = ({ status, verified, retry_kind }: EntryFacet): string =>
  JSON.stringify([status, Number(verified), retry_kind ?? null]);

export function parseFacet(facet: string): EntryFacet {
  const [status, verified, kind]: [RequestStatus, number, RetryKind | null] = JSON.parse(facet);
  return { status, verified: verified === 1, retry_kind: kind ?? undefined };
}

export const detailOf = ({ detail }: Pick<Entry, "detail">): RequestDetail =>
  JSON.parse(detail ?? "{}");

export function itemOfEntry(entry: Entry, seq: number): Required<Item<"requests">> {
  const { id, ingested_at, head, body, size, object_key } = entry;
  const { status, verified, retry_kind } = parseFacet(entry.facet);
  return {
    record: {
      seq,
      id,
      status,
      verified,
      ingested_at,
      retry_kind,
      origin_seq: entry.origin_seq ?? undefined,
      operation_id: entry.operation_id ?? undefined,
      detail: entry.detail ? detailOf(entry) : undefined,
      object_key: object_key ?? undefined,
    },
    payload: JSON.stringify({ id, head, body, size, object_key }),
  };
}

export function entryOfItem(sourceId: string, { record, payload }: Item<"requests">): LoggedEntry {
  const { head, body, size, object_key }: Payload = JSON.parse(payload as string);
  const { seq, id, ingested_at, origin_seq, operation_id } = record;
  const detail = record.detail && JSON.stringify(record.detail);
  const facet = formatFacet(record);
  return {
    seq,
    id,
    source_id: sourceId,
    facet,
    ingested_at,
    origin_seq,
    operation_id,
    detail,
    head,
    body,
    size,
    object_key,
  };
}
