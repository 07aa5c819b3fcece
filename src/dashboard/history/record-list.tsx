import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import type { Page as ApiPage } from "../../model/schemas/common";
import type { Count } from "../../model/schemas/history";
import type { BulkSubject } from "../../model/schemas/recovery";
import { withQuery } from "../api/client";
import { useApi } from "../api/queries";
import { useCan } from "../api/session";
import { BulkButtons } from "../bulk/bulk-dialog";
import { formatNumber, plural, sentence } from "../lib/format";
import { useUrlState } from "../lib/url-state";
import { Empty, Loaded, Notice, Page } from "../ui/layout";
import { Pager } from "../ui/pager";
import { type Column, Table } from "../ui/table";
import { FilterBar, filterOf } from "./filter-bar";
import { IGNORED, useRememberedList } from "./filters";
import { NothingFound, searchOf } from "./search-box";

const PAGE_SIZE = 50;

const formatTotal = ({ total, total_exact }: Count): string =>
  formatNumber(total) + (total_exact ? "" : "+");

interface Props<Row> {
  subject: BulkSubject;
  lead: string;
  columns: Column<Row>[];
  href: (row: Row) => string;
}

export function RecordList<Row extends { id: string }>({
  subject,
  lead,
  columns,
  href,
}: Props<Row>): ReactNode {
  const [state, change] = useUrlState();
  const [live, setLive] = useState(true);
  // Rows must not move from under the pointer or the keyboard.
  const [pointing, setPointing] = useState(false);
  const filter = filterOf(subject, state);
  // A search is too much to repeat every few seconds.
  const canBeLive = !searchOf(filter) && !state.cursor;
  const query = useApi<ApiPage<Row> & Count>(
    withQuery(`/${subject}`, {
      ...filter,
      cursor: state.cursor,
      limit: PAGE_SIZE,
      include: useCan("control:read") ? "data" : undefined,
    }),
    { every: canBeLive && live && !pointing && 2000 },
  );
  useRememberedList(sentence(subject));
  // A later page of a search counts only what is left, so the first page's total is kept.
  const listed = withQuery(`/${subject}`, filter);
  const [first, setFirst] = useState({ listed: "", total: "" });
  const total = query.data && !state.cursor && formatTotal(query.data);
  if (total && (first.listed !== listed || first.total !== total)) setFirst({ listed, total });
  const hidesIgnored = subject === "events" && !filter.status;
  const actions = (
    <>
      {canBeLive && (
        <button
          type="button"
          aria-pressed={live}
          title="Holds still while you point at the list"
          onClick={() => setLive(!live)}
        >
          <span className={`dot ${live && !pointing ? "good" : "plain"}`} /> Live
        </button>
      )}
      <BulkButtons subject={subject} filter={filter} />
    </>
  );
  return (
    <Page title={sentence(subject)} lead={lead} actions={actions}>
      <FilterBar
        subject={subject}
        filter={filter}
        onChange={(changes) => change({ ...changes, cursor: "" })}
      />
      <Loaded query={query}>
        {({ models, partial, next_cursor }) => (
          <>
            {partial && (
              <Notice tone="warn">
                This search has not covered everything. Go on with Older, or narrow the time range.
              </Notice>
            )}
            {/* biome-ignore lint/a11y/noStaticElementInteractions: it only watches its links */}
            <div
              className="card"
              onPointerMove={(move) =>
                setPointing(move.pointerType === "mouse" && models.length > 0)
              }
              onPointerLeave={() => setPointing(false)}
              onFocus={({ target }) => setPointing(target.matches("tr :focus-visible"))}
              onBlur={() => setPointing(false)}
            >
              {models.length > 0 ? (
                <Table label={sentence(subject)} rows={models} columns={columns} href={href} />
              ) : searchOf(filter) ? (
                <NothingFound partial={partial} />
              ) : (
                <Empty title={`No ${subject}`}>
                  {Object.keys(filter).length
                    ? "Try a wider filter."
                    : "They appear here as webhooks arrive."}
                </Empty>
              )}
              <Pager next={next_cursor}>
                {first.listed === listed
                  ? `${first.total} matching`
                  : `${plural(models.length, "record")} on this page`}
                {hidesIgnored && (
                  <>
                    , leaving out{" "}
                    <Link href={withQuery("/events", { ...filter, ...IGNORED })}>
                      ignored events
                    </Link>
                  </>
                )}
              </Pager>
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}
