import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import type { Connection } from "../../model/schemas/connections";
import type { Destination } from "../../model/schemas/destinations";
import { useCatalog } from "../api/catalog";
import { ChangesLink } from "../audit/changes-link";
import { BulkButtons } from "../bulk/bulk-dialog";
import { DestinationDialog } from "../forms/lazy";
import {
  HealthBadge,
  nextProbe,
  oldestWaiting,
  onHold,
  timeToDrain,
  useStatus,
} from "../health/health";
import { eventsHref, UNRESOLVED, WAITING } from "../history/filters";
import { Chart } from "../overview/chart";
import { Figure, useMetrics, useRange } from "../overview/figures";
import { DeleteButton, FormButton, PauseButton, PowerButton } from "../resources/controls";
import { RuleChips } from "../rules/rule-chips";
import { Card, Empty, Page, Problem } from "../ui/layout";
import { RangePicker } from "../ui/range-picker";
import { type Column, Table } from "../ui/table";
import { rateOf, targetOf } from "./destination-table";
import { FairKeys } from "./fair-keys";
import { LatestAttempts } from "./latest-attempts";
import { DestinationPauseButton, DestinationStopped } from "./pause";

function Charts({ destination_id }: { destination_id: string }): ReactNode {
  const [range, setRange] = useRange();
  const filter = { ...range, destination_id };
  const events = useMetrics("events", filter);
  const attempts = useMetrics("attempts", filter);
  return (
    <>
      <div className="row spread">
        <h2>Over time</h2>
        <RangePicker range={range} onChange={setRange} />
      </div>
      <Problem error={events.error ?? attempts.error} />
      <div className="columns">
        <Chart subject="events" metrics={events.data} filter={filter} />
        <Chart subject="attempts" metrics={attempts.data} filter={filter} />
      </div>
    </>
  );
}

/** All of an outage on one screen: what is stuck, what the receiver says, and the repairs. */
function DestinationView({ destination }: { destination: Destination }): ReactNode {
  const [, navigate] = useLocation();
  const destination_id = destination.id;
  const connections = useCatalog().connections.filter(
    (connection) => connection.destination_id === destination_id,
  );
  const instance = useStatus();
  const status = instance.of(destination_id);
  const waiting = eventsHref({ destination_id, status: WAITING });
  const rate = rateOf(destination);
  const columns: Column<Connection>[] = [
    {
      title: "Name",
      cell: ({ id, name }) => (
        <Link className="record clip" href={`/connections/${id}`}>
          {name}
        </Link>
      ),
    },
    {
      title: "Health",
      cell: (connection) => <HealthBadge of={instance.of(connection.id)} />,
    },
    { title: "Rules", kind: "main", cell: ({ rules }) => <RuleChips rules={rules} /> },
    {
      title: "Actions",
      kind: "actions",
      cell: (connection) => <PauseButton connection={connection} />,
    },
  ];
  const actions = (
    <>
      <ChangesLink record={destination} />
      <PowerButton kind="destinations" record={destination} />
      <DeleteButton
        kind="destinations"
        record={destination}
        onDone={() => navigate("/destinations")}
      />
      <FormButton of={destination}>
        {(close) => <DestinationDialog id={destination.id} onClose={close} />}
      </FormButton>
      <DestinationPauseButton destination={destination} />
      <BulkButtons subject="events" filter={{ destination_id }} />
    </>
  );
  return (
    <Page
      title={destination.name}
      parent={["Destinations", "/destinations"]}
      badge={<HealthBadge of={status} />}
      lead={targetOf(destination)}
      actions={actions}
    >
      <Problem error={instance.error} />
      <DestinationStopped destination={destination} />
      <div className="tiles">
        <Figure label="Backlog" value={status.backlog} note={onHold(status.held)} href={waiting} />
        <Figure
          label="Oldest waiting"
          value={oldestWaiting(status)}
          note={nextProbe(status)}
          href={waiting}
        />
        <Figure
          label="Time to drain"
          value={timeToDrain(status)}
          note={rate ? `At most ${rate}` : "No Max delivery rate"}
          href={waiting}
        />
        <Figure
          label="Failed, not yet recovered"
          value={status.unresolved}
          note="All time"
          tone={status.unresolved ? "bad" : undefined}
          href={eventsHref({ destination_id, ...UNRESOLVED })}
        />
      </div>
      <Card title="Connections" flush>
        {connections.length ? (
          <Table label="Connections" rows={connections} columns={columns} />
        ) : (
          <Empty title="Nothing is connected to it" />
        )}
      </Card>
      {connections.some(({ rules }) => rules.some(({ type }) => type === "fair")) && (
        <FairKeys id={destination_id} />
      )}
      <LatestAttempts destinationId={destination_id} />
      <Charts destination_id={destination_id} />
    </Page>
  );
}

export function DestinationPage({ id }: { id: string }): ReactNode {
  const destination = useCatalog().destinations.find((each) => each.id === id);
  if (destination) return <DestinationView destination={destination} />;
  return (
    <Page
      title="No such destination"
      lead={
        <Link href={eventsHref({ destination_id: id })}>
          If it was deleted, its events are kept
        </Link>
      }
    />
  );
}
