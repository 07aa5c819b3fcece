import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Connection } from "../../model/connections";
import type { Trace } from "../../model/history";
import { useCatalog } from "../api/catalog";
import { Badge } from "../ui/badges";
import { eventsOf } from "./delivery";

/** Routing takes a moment, and a request this young may just not have had its turn. */
const ROUTING_MS = 5000;

function whyNoEvent({ request }: Trace, connection: Connection): string {
  if (connection.created_at > request.created_at) return "It was made after this request arrived.";
  if (connection.disabled_at && connection.disabled_at < request.created_at)
    return "It was disabled when this request arrived.";
  if (Date.now() - Date.parse(request.created_at) < ROUTING_MS) return "It is being routed.";
  return request.is_retry
    ? "This replay was not sent to it, or has yet to be routed."
    : "It was disabled at the time, or has yet to route this request.";
}

/** The source's connections that made no event of a request, and why. */
export function useMissed(trace: Trace): ReactNode[] {
  const { connections } = useCatalog();
  if (trace.request.rejection_cause) return [];
  const served = new Set(eventsOf(trace).map(({ connection_id }) => connection_id));
  return connections
    .filter(({ id, source_id }) => source_id === trace.request.source_id && !served.has(id))
    .map((connection) => (
      <li key={connection.id}>
        <div className="row">
          <Link className="record" href={`/connections/${connection.id}`}>
            {connection.name}
          </Link>
          <Badge>No event</Badge>
        </div>
        <p>{whyNoEvent(trace, connection)}</p>
      </li>
    ));
}
