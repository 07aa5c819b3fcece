import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Alert } from "../../model/schemas/alerts";
import type { Page as ApiPage } from "../../model/schemas/common";
import { ALERTS_SOURCE_ID } from "../../model/syntax/ids";
import { withQuery } from "../api/client";
import { useApi } from "../api/queries";
import { useCan } from "../api/session";
import { ThresholdsDialog } from "../forms/lazy";
import { useUrlState } from "../lib/url-state";
import { Opener } from "../ui/dialog";
import { Card, Empty, Loaded, Page } from "../ui/layout";
import { Pager } from "../ui/pager";
import { AlertList, useOpenAlerts } from "./alert-list";

export function AlertsPage(): ReactNode {
  const [{ cursor }] = useUrlState();
  const open = useOpenAlerts();
  const resolved = useApi<ApiPage<Alert>>(
    withQuery("/alerts", { status: "resolved", limit: 25, cursor }),
    {
      every: 10_000,
    },
  );
  const actions = useCan("control:write") && (
    <>
      <Link className="button" href={`/connections/new?source=${ALERTS_SOURCE_ID}`}>
        Send alerts to a destination
      </Link>
      <Opener label="Thresholds…">{(close) => <ThresholdsDialog onClose={close} />}</Opener>
    </>
  );
  return (
    <Page title="Alerts" lead="They open and resolve by themselves." actions={actions}>
      <Card title="Open" flush>
        <Loaded query={open}>
          {({ models }) =>
            models.length ? (
              <AlertList alerts={models} />
            ) : (
              <Empty title="Nothing needs attention" />
            )
          }
        </Loaded>
      </Card>
      <Card title="Resolved" flush>
        <Loaded query={resolved}>
          {({ models, next_cursor }) => (
            <>
              {models.length ? <AlertList alerts={models} /> : <Empty title="None yet" />}
              <Pager next={next_cursor} />
            </>
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
