import { History } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { type Params, withQuery } from "../api/client";
import { Allowed } from "../api/session";

export const auditHref = (filter: Params): string => withQuery("/audit", filter);

/** Leads from a record to who changed it. */
export function ChangesLink({ record }: { record: { id: string; name: string } }): ReactNode {
  const name = `Changes to ${record.name}`;
  return (
    <Allowed scope="audit:read">
      <Link
        className="button icon"
        aria-label={name}
        title={name}
        href={auditHref({ resource_id: record.id })}
      >
        <History />
      </Link>
    </Allowed>
  );
}
