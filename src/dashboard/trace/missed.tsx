import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Connection } from "../../model/schemas/connections";
import type { Trace } from "../../model/schemas/history";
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
  return "It was disabled at the time, or has yet to route this request.";
}

/** The source's connections that made no event of a request, and why. */
export function useMissed(trace: Trace): ReactNode[] {
  const { connections } = useCatalog();
  // A replay goes only to the connections that it was made for.
  if (trace.request.rejection_cause || trace.request.is_retry) return [];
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
        <p>
          {whyNoEvent(trace, connection)}{" "}
          {trace.replay_request_ids.length
            ? "A replay may have reached it since."
            : "A backfill on its page would route it."}
        </p>
      </li>
    ));
}
