import { type ReactNode, useEffect, useRef } from "react";
import { Link, Route, Switch, useLocation } from "wouter";
import { AlertsPage } from "../alerts/alerts-page";
import { CatalogProvider } from "../api/catalog";
import { useIdentity } from "../api/session";
import { OperationsPage } from "../bulk/operations-page";
import { ConnectionPage } from "../connections/connection-page";
import { ConnectionsPage } from "../connections/connections-page";
import { DestinationPage } from "../destinations/destination-page";
import { DestinationsPage } from "../destinations/destinations-page";
import { EventsPage } from "../history/events-page";
import { RequestsPage } from "../history/requests-page";
import { OverviewPage } from "../overview/overview-page";
import { SettingsPage } from "../settings/settings-page";
import { SourcesPage } from "../sources/sources-page";
import { EventRedirect, TracePage } from "../trace/trace-page";
import { TransformationsPage } from "../transformations/transformations-page";
import { Loading, Page } from "../ui/layout";
import { CrashGuard } from "./crash-guard";
import { Sidebar } from "./sidebar";
import { SignIn } from "./sign-in";

function Routes(): ReactNode {
  return (
    <Switch>
      <Route path="/" component={OverviewPage} />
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
    main.current?.focus({ preventScroll: true });
  }, [path]);
  return (
    <div className="workspace">
      <a className="skip button" href="#main">
        Skip to content
      </a>
      <Sidebar />
      <main id="main" ref={main} tabIndex={-1}>
        <CatalogProvider>
          <CrashGuard key={path}>
            <Routes />
          </CrashGuard>
        </CatalogProvider>
      </main>
    </div>
  );
}

export function App(): ReactNode {
  const { data: identity, error, isPending } = useIdentity();
  if (isPending) return <Loading />;
  return identity ? <Workspace /> : <SignIn problem={error} />;
}
