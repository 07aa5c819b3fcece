import { X } from "lucide-react";
import type { ReactNode } from "react";
import type { BulkSubject } from "../../model/schemas/recovery";
import { EVENT_STATUSES } from "../../model/vocabulary";
import { useCatalog } from "../api/catalog";
import { Allowed } from "../api/session";
import { sentence } from "../lib/format";
import type { UrlState } from "../lib/url-state";
import { type Option, optionsOf, Select } from "../ui/inputs";
import { RangePicker } from "../ui/range-picker";
import {
  CANCELLED,
  type FilterKey,
  IGNORED,
  type ListFilter,
  UNRESOLVED,
  WAITING,
} from "./filters";
import { SearchBox } from "./search-box";

/** Filters with a control of their own. The others arrive by links, and show as chips. */
const CONTROLLED: Record<BulkSubject, FilterKey[]> = {
  requests: ["value", "q", "status", "from", "to", "source_id"],
  events: [
    "value",
    "q",
    "status",
    "unresolved",
    "ignored",
    "from",
    "to",
    "source_id",
    "connection_id",
    "destination_id",
  ],
};
const LINKED: Record<BulkSubject, FilterKey[]> = {
  requests: ["is_retry", "retry_kind", "batch_operation_id", "verified"],
  events: [
    "is_retry",
    "retry_kind",
    "batch_operation_id",
    "request_id",
    "response_status",
    "error_code",
  ],
};

const STATUS_OPTIONS: Record<BulkSubject, Option[]> = {
  requests: [
    ["accepted", "Accepted"],
    ["rejected", "Rejected"],
  ],
  events: [
    ["unresolved", "Failed, not yet recovered"],
    [WAITING, "Waiting"],
    ...EVENT_STATUSES.map((status): Option => [status, sentence(status)]),
    ["ignored", "Ignored: filtered or duplicate"],
  ],
};

/** The choices of status that take a second filter. */
const COMPOUND: Record<string, ListFilter> = {
  unresolved: UNRESOLVED,
  ignored: IGNORED,
  CANCELLED,
};

function statusChoice({ status = "", unresolved, ignored }: ListFilter): string {
  if (unresolved === "true") return "unresolved";
  return ignored === "true" ? "ignored" : status;
}

export function filterOf(subject: BulkSubject, state: UrlState): ListFilter {
  const keys = [...CONTROLLED[subject], ...LINKED[subject]];
  return Object.fromEntries(keys.flatMap((key) => (state[key] ? [[key, state[key]]] : [])));
}

interface Props {
  subject: BulkSubject;
  filter: ListFilter;
  onChange: (changes: ListFilter) => void;
}

export function FilterBar({ subject, filter, onChange }: Props): ReactNode {
  const { sources, destinations, connections } = useCatalog();
  const picker = (
    key: FilterKey,
    noun: string,
    records: { id: string; name: string }[],
  ): ReactNode =>
    CONTROLLED[subject].includes(key) && (
      <Select
        aria-label={sentence(noun)}
        options={[["", `All ${noun}s`], ...optionsOf(records)]}
        value={filter[key] ?? ""}
        onChange={(id) => onChange({ [key]: id })}
      />
    );
  const keys = Object.keys(filter) as FilterKey[];
  return (
    <search className="filters">
      <Allowed scope="control:read">
        <SearchBox state={filter} onChange={onChange} />
      </Allowed>
      <Select
        aria-label="Status"
        options={[["", "Any status"], ...STATUS_OPTIONS[subject]]}
        value={statusChoice(filter)}
        onChange={(status) =>
          onChange({ status, unresolved: "", ignored: "", ...COMPOUND[status] })
        }
      />
      {picker("source_id", "source", sources)}
      {picker("connection_id", "connection", connections)}
      {picker("destination_id", "destination", destinations)}
      <RangePicker unbounded range={filter} onChange={onChange} />
      {keys
        .filter((key) => LINKED[subject].includes(key))
        .map((key) => (
          <button
            key={key}
            type="button"
            className="small"
            title="Remove this filter"
            onClick={() => onChange({ [key]: "" })}
          >
            {sentence(key)}: {filter[key]} <X />
          </button>
        ))}
      {keys.length > 0 && (
        <button
          type="button"
          className="quiet"
          onClick={() => onChange(Object.fromEntries(keys.map((key) => [key, ""])))}
        >
          Clear
        </button>
      )}
    </search>
  );
}
