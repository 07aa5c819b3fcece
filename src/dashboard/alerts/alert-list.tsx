import { CircleCheck, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Alert } from "../../model/schemas/alerts";
import type { Page } from "../../model/schemas/common";
import { useCatalog } from "../api/catalog";
import { type Read, useApi } from "../api/queries";
import { useCan } from "../api/session";
import { eventsHref, requestsHref, UNRESOLVED } from "../history/filters";
import { sentence } from "../lib/format";
import { Time } from "../ui/badges";

export const useOpenAlerts = (): Read<Page<Alert>> =>
  useApi(useCan("control:observe") ? "/alerts?status=open" : null, { every: 5000 });

/** Where to look next. */
function destinationOf({ type, source_id, connection_id, destination_id }: Alert): string | null {
  if (type === "transformation_failed" && connection_id) {
    return eventsHref({ ...UNRESOLVED, connection_id, error_code: "TRANSFORMATION_FAILED" });
  }
  if (type === "bulk_failed") return "/operations";
  if (destination_id) return `/destinations/${destination_id}`;
  return (
    source_id &&
    requestsHref({ source_id, status: type === "requests_rejected" ? "rejected" : undefined })
  );
}

export function AlertList({ alerts }: { alerts: Alert[] }): ReactNode {
  const { nameOf } = useCatalog();
  return (
    <ul className="alerts">
      {alerts.map((alert) => {
        const subject = alert.connection_id ?? alert.destination_id ?? alert.source_id;
        const title = sentence(alert.type) + (subject ? ` · ${nameOf(subject)}` : "");
        const href = destinationOf(alert);
        return (
          <li key={alert.id} className={alert.resolved_at ? "good" : "bad"}>
            {alert.resolved_at ? <CircleCheck /> : <TriangleAlert />}
            <div>
              <b>{title}</b> <span className="muted">{alert.message}</span>
            </div>
            <small>
              {alert.resolved_at ? "resolved " : "opened "}
              <Time relative at={alert.resolved_at ?? alert.opened_at} />
            </small>
            {href && (
              <Link className="button small" href={href} aria-label={`Investigate ${title}`}>
                Investigate
              </Link>
            )}
          </li>
        );
      })}
    </ul>
  );
}
