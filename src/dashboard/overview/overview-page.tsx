import type { ReactNode } from "react";
import { Link } from "wouter";
import { AlertList, useOpenAlerts } from "../alerts/alert-list";
import { useCatalog } from "../api/catalog";
import { DestinationTable } from "../destinations/destination-table";
import { onHold, severity, useStatus } from "../health/health";
import { eventsHref, requestsHref, UNRESOLVED, WAITING } from "../history/filters";
import { formatNumber, plural } from "../lib/format";
import { Card, Notice, Page, Problem } from "../ui/layout";
import { type Range, RangePicker } from "../ui/range-picker";
import { Chart } from "./chart";
import { Figure, useMetrics, useRange } from "./figures";
import { FirstSteps } from "./first-steps";

const SHOWN_ALERTS = 3;
const SHOWN_DESTINATIONS = 12;

function OpenAlerts(): ReactNode {
  const { data, error } = useOpenAlerts();
  const alerts = data?.models ?? [];
  if (alerts.length === 0) return <Problem error={error} />;
  const more = alerts.length > SHOWN_ALERTS && <Link href="/alerts">See all</Link>;
  return (
    <Card title={plural(alerts.length, "open alert")} actions={more} flush>
      <AlertList alerts={alerts.slice(0, SHOWN_ALERTS)} />
    </Card>
  );
}

function Traffic({ range }: { range: Range }): ReactNode {
  const { destinations } = useCatalog();
  const status = useStatus();
  const totals = status.data?.totals;
  const requests = useMetrics("requests", range);
  const events = useMetrics("events", range);
  const rejected = requests.data?.totals.rejected_count;
  const worstFirst = destinations.toSorted(
    (a, b) => severity(status.of(a.id)) - severity(status.of(b.id)),
  );
  const more = destinations.length > SHOWN_DESTINATIONS && (
    <Link href="/destinations">See all {destinations.length}</Link>
  );
  return (
    <>
      <Problem error={requests.error ?? events.error ?? status.error} />
      {status.data?.converting && (
        <Notice tone="warn">
          History is being converted after an upgrade. Figures and lists lack the rest of it.
        </Notice>
      )}
      <div className="tiles">
        <Figure
          label="Requests"
          value={requests.data?.totals.count}
          note={rejected === undefined ? undefined : `${formatNumber(rejected)} rejected`}
          href={requestsHref(range)}
        />
        <Figure
          label="Delivered"
          value={events.data?.totals.delivered_count}
          note={events.data && "In this period"}
          href={eventsHref({ ...range, status: "SUCCESSFUL" })}
        />
        <Figure
          label="Waiting now"
          value={totals?.backlog}
          note={onHold(totals?.held)}
          href={eventsHref({ status: WAITING })}
        />
        <Figure
          label="Failed, not yet recovered"
          value={totals?.unresolved}
          note="All time"
          tone={totals?.unresolved ? "bad" : undefined}
          href={eventsHref(UNRESOLVED)}
        />
      </div>
      <div className="columns">
        <Chart subject="requests" metrics={requests.data} filter={range} />
        <Chart subject="events" metrics={events.data} filter={range} />
      </div>
      <Card title="Destinations" actions={more} flush>
        <DestinationTable destinations={worstFirst.slice(0, SHOWN_DESTINATIONS)} status={status} />
      </Card>
    </>
  );
}

export function OverviewPage(): ReactNode {
  const [range, setRange] = useRange();
  const hasRoutes = useCatalog().connections.length > 0;
  return (
    <Page title="Overview" actions={hasRoutes && <RangePicker range={range} onChange={setRange} />}>
      <OpenAlerts />
      <FirstSteps />
      {hasRoutes && <Traffic range={range} />}
    </Page>
  );
}
