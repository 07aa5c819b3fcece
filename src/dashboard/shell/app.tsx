import { lazy, type ReactNode, Suspense, useEffect, useRef, useState } from "react";
import { Link, Route, Switch, useLocation } from "wouter";
import type { Identity } from "../../model/schemas/keys";
import { AlertsPage } from "../alerts/alerts-page";
import { CatalogProvider } from "../api/catalog";
import { forgetReads } from "../api/queries";
import { IdentityContext, useIdentity, useSession } from "../api/session";
import { StaleBanner, useIsStale } from "../api/staleness";
import { AuditPage } from "../audit/audit-page";
import { OperationsPage } from "../bulk/operations-page";
import { ConnectionsPage } from "../connections/connections-page";
import { DestinationPage } from "../destinations/destination-page";
import { DestinationsPage } from "../destinations/destinations-page";
import { SignIn } from "../forms/lazy";
import { EventsPage } from "../history/events-page";
import { lastList } from "../history/filters";
import { RequestsPage } from "../history/requests-page";
import { OverviewPage } from "../overview/overview-page";
import { SearchPage } from "../search/search-page";
import { SettingsPage } from "../settings/settings-page";
import { SourcesPage } from "../sources/sources-page";
import { EventRedirect, TracePage } from "../trace/trace-page";
import { TransformationsPage } from "../transformations/transformations-page";
import { DetachedDialog } from "../ui/dialog";
import { Loading, Page } from "../ui/layout";
import { CrashGuard } from "./crash-guard";
import { screenAt } from "./screens";
import { Sidebar } from "./sidebar";

const ConnectionPage = lazy(() => import("../connections/connection-page"));

function Routes(): ReactNode {
  const { scopes } = useIdentity();
  const [, label = "", , needs] = screenAt(useLocation()[0]) ?? [];
  if (needs && !scopes.includes(needs)) {
    const needed = needs === "admin" ? "the admin key" : `the scope ${needs}`;
    return <Page title={label} lead={`This needs ${needed}. You have ${scopes.join(", ")}.`} />;
  }
  return (
    <Switch>
      <Route path="/" component={OverviewPage} />
      <Route path="/search" component={SearchPage} />
      <Route path="/events" component={EventsPage} />
      <Route path="/events/:id">{({ id }) => <EventRedirect id={id} />}</Route>
      <Route path="/requests" component={RequestsPage} />
      <Route path="/requests/:id">{({ id }) => <TracePage id={id} />}</Route>
      <Route path="/operations" component={OperationsPage} />
      <Route path="/alerts" component={AlertsPage} />
      <Route path="/connections" component={ConnectionsPage} />
      <Route path="/connections/:id">{({ id }) => <ConnectionPage id={id} />}</Route>
      <Route path="/sources" component={SourcesPage} />
      <Route path="/destinations" component={DestinationsPage} />
      <Route path="/destinations/:id">{({ id }) => <DestinationPage id={id} />}</Route>
      <Route path="/transformations" component={TransformationsPage} />
      <Route path="/audit" component={AuditPage} />
      <Route path="/settings" component={SettingsPage} />
      <Route>
        <Page title="No such page" lead={<Link href="/">Go to the overview</Link>} />
      </Route>
    </Switch>
  );
}

function Workspace(): ReactNode {
  const [path] = useLocation();
  const main = useRef<HTMLElement>(null);
  const shown = useRef(path);
  // As a page load would: start at the top, with the keyboard in the new content.
  useEffect(() => {
    if (shown.current === path) return;
    shown.current = path;
    scrollTo(0, 0);
    if (!main.current?.contains(document.activeElement))
      main.current?.focus({ preventScroll: true });
  }, [path]);
  return (
    <div className="workspace">
      <a className="skip button" href="#main">
        Skip to content
      </a>
      <Sidebar />
      <main id="main" ref={main} tabIndex={-1} className={useIsStale() ? "stale" : undefined}>
        <StaleBanner />
        <CatalogProvider>
          <CrashGuard key={path}>
            <Suspense fallback={<Loading />}>
              <Routes />
            </Suspense>
          </CrashGuard>
          <DetachedDialog />
        </CatalogProvider>
      </main>
    </div>
  );
}

/** Starts with nothing that was read under another key. */
function SignedIn({ identity }: { identity: Identity }): ReactNode {
  useState(() => {
    forgetReads();
    lastList.set(null);
  });
  return (
    <IdentityContext value={identity}>
      <Workspace />
    </IdentityContext>
  );
}

export function App(): ReactNode {
  const { data: identity, error } = useSession();
  // The form stays up while a failed read is tried again.
  const [problem, setProblem] = useState<Error | null>(null);
  if (error && error !== problem) setProblem(error);
  if (identity) return <SignedIn key={`${identity.id} ${identity.scopes}`} identity={identity} />;
  if (identity === undefined && !problem) return <Loading />;
  return (
    <CrashGuard>
      <Suspense fallback={<Loading />}>
        <SignIn problem={identity === null ? null : problem} />
      </Suspense>
    </CrashGuard>
  );
}
