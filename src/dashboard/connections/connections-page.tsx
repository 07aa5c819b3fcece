import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Connection } from "../../model/schemas/connections";
import type { Source } from "../../model/schemas/sources";
import { useCatalog } from "../api/catalog";
import { Allowed } from "../api/session";
import { rateOf, targetOf } from "../destinations/destination-table";
import { SourceDialog } from "../forms/lazy";
import { HealthBadge, type InstanceStatus, toneOf, useStatus } from "../health/health";
import { requestsHref } from "../history/filters";
import { formatNumber } from "../lib/format";
import { useUrlState } from "../lib/url-state";
import { FormButton, PauseButton, PowerButton } from "../resources/controls";
import { RuleChips } from "../rules/rule-chips";
import { isBuiltIn, SourceBadge, sourceKind } from "../sources/source-badge";
import { CopyButton } from "../ui/copy";
import { Empty, Page, Problem } from "../ui/layout";

function SourceNode({ source }: { source: Source }): ReactNode {
  const { url } = source;
  return (
    <div className="card node source">
      <div className="row spread">
        <Link className="record clip" href={requestsHref({ source_id: source.id })}>
          {source.name}
        </Link>
        {!isBuiltIn(source) && (
          <span className="row tight">
            {url && <CopyButton name={`Copy the URL of ${source.name}`} text={() => url} />}
            <FormButton of={source}>
              {(close) => <SourceDialog id={source.id} onClose={close} />}
            </FormButton>
          </span>
        )}
      </div>
      <div className="row">
        <small>{sourceKind(source)}</small>
        <SourceBadge source={source} />
      </div>
    </div>
  );
}

function Branch({
  connection,
  status,
}: {
  connection: Connection;
  status: InstanceStatus;
}): ReactNode {
  const { id, name, rules, destination, paused_at, disabled_at } = connection;
  const state = status.of(id);
  const backlog = status.of(destination.id).backlog;
  const note = [backlog && `${formatNumber(backlog)} waiting`, rateOf(destination)]
    .filter(Boolean)
    .join(" · ");
  return (
    <li className={`branch ${toneOf(state)} ${paused_at || disabled_at ? "stopped" : ""}`}>
      <div className="card node">
        <div className="row spread">
          <span className="row">
            <Link className="record clip" href={`/connections/${id}`}>
              {name}
            </Link>
            <HealthBadge of={state} />
          </span>
          <span className="row tight">
            <PowerButton kind="connections" record={connection} />
            <PauseButton connection={connection} />
          </span>
        </div>
        <RuleChips rules={rules} />
      </div>
      <span className="wire" />
      <div className="card node">
        <Link className="record clip" href={`/destinations/${destination.id}`}>
          {destination.name}
        </Link>
        <small className="clip">{targetOf(destination)}</small>
        {note && <small className="clip">{note}</small>}
      </div>
    </li>
  );
}

export function ConnectionsPage(): ReactNode {
  const { sources, connections } = useCatalog();
  const status = useStatus();
  const [{ q = "" }, change] = useUrlState();
  const matches = ({ name }: { name: string }): boolean =>
    name.toLowerCase().includes(q.toLowerCase());
  const groups = sources
    .map((source) => ({
      source,
      branches: connections.filter(
        (each) => each.source_id === source.id && [each, source, each.destination].some(matches),
      ),
    }))
    .filter(({ source, branches }) => branches.length > 0 || matches(source));
  const actions = (
    <>
      <input
        type="search"
        aria-label="Filter by name"
        placeholder="Filter by name"
        value={q}
        onChange={({ target }) => change({ q: target.value }, { replace: true })}
      />
      <Allowed scope="control:write">
        <Link className="button primary" href="/connections/new">
          New connection
        </Link>
      </Allowed>
    </>
  );
  return (
    <Page
      title="Connections"
      lead="Each takes a source's requests through its rules to a destination."
      actions={actions}
    >
      <Problem error={status.error} />
      {groups.length === 0 && (
        <div className="card">
          <Empty title="No connections">
            {q ? (
              "None has such a name."
            ) : (
              <Link href="/">The overview leads you through the first.</Link>
            )}
          </Empty>
        </div>
      )}
      {groups.map(({ source, branches }) => (
        <div key={source.id} className="flow">
          <SourceNode source={source} />
          <ul aria-label={`Connections of ${source.name}`}>
            {branches.map((connection) => (
              <Branch key={connection.id} connection={connection} status={status} />
            ))}
            {branches.length === 0 && (
              <li className="branch plain stopped">
                <Link className="node vacant" href={`/connections/new?source=${source.id}`}>
                  Not connected. Add a connection
                </Link>
              </li>
            )}
          </ul>
        </div>
      ))}
    </Page>
  );
}
