import type { ReactNode } from "react";
import type { AuditEntry } from "../../model/schemas/audit";
import type { Page as ApiPage } from "../../model/schemas/common";
import { useCatalog } from "../api/catalog";
import { withQuery } from "../api/client";
import { useApi } from "../api/queries";
import { useUrlState } from "../lib/url-state";
import { type Option, optionsOf, Select } from "../ui/inputs";
import { Empty, Loaded, Page } from "../ui/layout";
import { Pager } from "../ui/pager";
import { RangePicker } from "../ui/range-picker";
import { actionLabel, Entry } from "./audit-entry";

const distinct = (options: Option[]): Option[] => [...new Map(options)];

export function AuditPage(): ReactNode {
  const [{ actor, action, resource_id, from, to, cursor }, change] = useUrlState();
  const filter = { actor, action, resource_id, from, to };
  const query = useApi<ApiPage<AuditEntry>>(withQuery("/audit", { ...filter, cursor, limit: 25 }), {
    every: 10_000,
  });
  const { sources, destinations, connections, transformations } = useCatalog();
  const shown = query.data?.models ?? [];
  const picker = (key: keyof typeof filter, label: string, all: string, options: Option[]) => (
    <Select
      aria-label={label}
      options={[["", all], ...distinct(options)]}
      value={filter[key] ?? ""}
      onChange={(value) => change({ [key]: value, cursor: "" })}
    />
  );
  const records = optionsOf([...connections, ...sources, ...destinations, ...transformations]);
  const actors = shown.map(({ actor: { id, name } }): Option => [id ?? name, name]);
  const actions = shown.map((entry): Option => [entry.action, actionLabel(entry.action)]);
  return (
    <Page title="Audit log" lead="Who changed what. It holds no secret and no payload.">
      <search className="filters">
        {picker("resource_id", "Record", "All records", records)}
        {picker("actor", "Who", "Anyone", actors)}
        {picker("action", "Action", "All actions", actions)}
        <RangePicker
          unbounded
          range={filter}
          onChange={(range) => change({ ...range, cursor: "" })}
        />
      </search>
      <Loaded query={query}>
        {({ models, next_cursor }) => (
          <div className="card">
            {models.length ? (
              <ul className="entries" aria-label="Changes">
                {models.map((entry) => (
                  <Entry key={entry.id} entry={entry} />
                ))}
              </ul>
            ) : (
              <Empty title="No changes" />
            )}
            <Pager next={next_cursor} />
          </div>
        )}
      </Loaded>
    </Page>
  );
}
