import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Page } from "../../model/schemas/common";
import type { AttemptRecord } from "../../model/schemas/history";
import { withQuery } from "../api/client";
import { useApi } from "../api/queries";
import { traceHref } from "../history/filters";
import { formatDuration } from "../lib/format";
import { useUrlState } from "../lib/url-state";
import { Outcome, Time } from "../ui/badges";
import { Checkbox } from "../ui/inputs";
import { Card, Empty, Loaded } from "../ui/layout";
import { type Column, Table } from "../ui/table";

const href = (attempt: AttemptRecord): string => traceHref(attempt.request_id, attempt.event_id);

const COLUMNS: Column<AttemptRecord>[] = [
  {
    title: "Sent",
    cell: (attempt) => (
      <Link className="record" href={href(attempt)}>
        <Time at={attempt.created_at} />
      </Link>
    ),
  },
  { title: "Status", cell: (attempt) => <Outcome of={attempt} /> },
  {
    title: "Reply",
    kind: "main",
    cell: ({ body, failure_message }) => (
      <code className="clip">{(body || failure_message)?.slice(0, 300)}</code>
    ),
  },
  { title: "Attempt", kind: "number", cell: (attempt) => attempt.attempt_number },
  { title: "Took", kind: "number", cell: (attempt) => formatDuration(attempt.response_latency) },
];

/** What the receiver is saying, without opening a trace. */
export function LatestAttempts({ destinationId }: { destinationId: string }): ReactNode {
  const [{ attempts: status }, change] = useUrlState();
  const query = useApi<Page<AttemptRecord>>(
    withQuery("/attempts", { destination_id: destinationId, status, limit: 6 }),
    { every: 3000 },
  );
  const toggle = (
    <Checkbox
      label="Failures only"
      value={status === "FAILED"}
      onChange={(on) => change({ attempts: on ? "FAILED" : "" })}
    />
  );
  return (
    <Card title="Latest attempts" actions={toggle} flush>
      <Loaded query={query}>
        {({ models }) =>
          models.length ? (
            <Table label="Latest attempts" rows={models} columns={COLUMNS} href={href} />
          ) : (
            <Empty title={status ? "No failed attempts" : "No attempts yet"} />
          )
        }
      </Loaded>
    </Card>
  );
}
