import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import type { Connection } from "../../model/schemas/connections";
import { hasStatus } from "../api/client";
import { useApi } from "../api/queries";
import { Allowed } from "../api/session";
import { ChangesLink } from "../audit/changes-link";
import { DestinationStopped } from "../destinations/pause";
import { formatFigure, HealthBadge, type RouteStatus, useStatus } from "../health/health";
import { eventsHref, IGNORED, UNRESOLVED, WAITING } from "../history/filters";
import { DeleteButton, PauseButton, PowerButton } from "../resources/controls";
import { Time } from "../ui/badges";
import { Opener } from "../ui/dialog";
import { Loaded, Notice, Page } from "../ui/layout";
import BackfillDialog from "./backfill-dialog";
import { ConnectionForm } from "./connection-form";

const PARENT: [string, string] = ["Connections", "/connections"];

function Stopped({ connection }: { connection: Connection }): ReactNode {
  const { disabled_at, paused_at } = connection;
  if (disabled_at) {
    return (
      <Notice tone="warn">
        Disabled since <Time at={disabled_at} />. Requests that arrive make no events here.
      </Notice>
    );
  }
  return (
    paused_at && (
      <Notice tone="hold">
        Paused since <Time at={paused_at} />. Its events are held until you unpause it.
      </Notice>
    )
  );
}

function EventLinks({
  connection_id,
  status,
}: {
  connection_id: string;
  status: RouteStatus;
}): ReactNode {
  return (
    <div className="row links">
      <Link href={eventsHref({ connection_id })}>Events</Link>
      <Link href={eventsHref({ connection_id, status: WAITING })}>
        Waiting: {formatFigure(status.backlog)}
      </Link>
      <Link href={eventsHref({ connection_id, ...UNRESOLVED })}>
        Failed, not yet recovered: {formatFigure(status.unresolved)}
      </Link>
      <Link href={eventsHref({ connection_id, ...IGNORED })}>Ignored</Link>
    </div>
  );
}

function ConnectionView({ connection }: { connection: Connection }): ReactNode {
  const [, navigate] = useLocation();
  const status = useStatus().of(connection.id);
  const actions = (
    <>
      <ChangesLink record={connection} />
      <PowerButton kind="connections" record={connection} />
      <DeleteButton
        kind="connections"
        record={connection}
        onDone={() => navigate("/connections")}
      />
      <Allowed scope="control:execute">
        <Opener className="small" label="Backfill…">
          {(close) => <BackfillDialog connection={connection} onClose={close} />}
        </Opener>
      </Allowed>
      <PauseButton connection={connection} />
    </>
  );
  return (
    <Page
      title={connection.name}
      parent={PARENT}
      badge={<HealthBadge of={status} />}
      lead={`${connection.source.name} → ${connection.destination.name}`}
      actions={actions}
    >
      <Stopped connection={connection} />
      <DestinationStopped destination={connection.destination} />
      <EventLinks connection_id={connection.id} status={status} />
      <ConnectionForm id={connection.id} />
    </Page>
  );
}

export default function ConnectionPage({ id }: { id: string }): ReactNode {
  const path = id === "new" ? null : `/connections/${encodeURIComponent(id)}`;
  const query = useApi<Connection>(path, { every: 5000 });
  if (!path) {
    return (
      <Page title="New connection" parent={PARENT}>
        <ConnectionForm />
      </Page>
    );
  }
  if (hasStatus(query.error, 404)) {
    const events = eventsHref({ connection_id: id });
    const lead = <Link href={events}>If it was deleted, its events are kept</Link>;
    return <Page title="No such connection" lead={lead} />;
  }
  return (
    <Loaded query={query}>{(connection) => <ConnectionView connection={connection} />}</Loaded>
  );
}
