import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import type { AuditEntry } from "../../model/schemas/audit";
import { useCatalog } from "../api/catalog";
import { ApiError, client } from "../api/client";
import { Allowed } from "../api/session";
import { differences } from "../lib/changes";
import { sentence } from "../lib/format";
import { Time } from "../ui/badges";
import { Confirm } from "../ui/confirm";
import { Opener } from "../ui/dialog";
import { Diff, pathLabel } from "../ui/diff";
import { Checkbox } from "../ui/inputs";
import { Notice } from "../ui/layout";
import { auditHref } from "./changes-link";

/** "connection.paused" as "Connection paused". */
export const actionLabel = (action: string): string => sentence(action.replace(".", " "));

function PutBack({ entry, onClose }: { entry: AuditEntry; onClose: () => void }): ReactNode {
  const [changedSince, setChangedSince] = useState(false);
  const [force, setForce] = useState(false);
  const wording = (error: Error): string | undefined => {
    if (!(error instanceof ApiError && error.code === "changed_since")) return undefined;
    setChangedSince(true);
    return `${(error.body.fields as string[]).map(pathLabel).join(", ")} changed again later.`;
  };
  return (
    <Confirm
      title="Put this change back?"
      submit="Put back"
      done="The change was put back"
      run={() => client.POST("/audit/{id}/revert", { params: { id: entry.id }, query: { force } })}
      wording={wording}
      onClose={onClose}
    >
      <Diff of={differences(entry.after, entry.before)} />
      {changedSince && (
        <Checkbox label="Overwrite the later change" value={force} onChange={setForce} />
      )}
    </Confirm>
  );
}

export function Entry({ entry }: { entry: AuditEntry }): ReactNode {
  const { at, actor, action, resource_id, before, after, secrets_changed } = entry;
  const { nameOf } = useCatalog();
  const changes = differences(before, after);
  const name = (after ?? before)?.name;
  const subject = typeof name === "string" ? name : resource_id && nameOf(resource_id);
  const diff = changes.length > 0 && <Diff of={changes} />;
  return (
    <li>
      <div className="row spread">
        <span className="row">
          <b>{actionLabel(action)}</b>
          {resource_id && <Link href={auditHref({ resource_id })}>{subject}</Link>}
          <span className="muted">
            by <Link href={auditHref({ actor: actor.id ?? actor.name })}>{actor.name}</Link> at{" "}
            <Time at={at} />
          </span>
        </span>
        {entry.revertible && (
          <Allowed scope="control:write">
            <Opener className="small" label="Put back…">
              {(close) => <PutBack entry={entry} onClose={close} />}
            </Opener>
          </Allowed>
        )}
      </div>
      {!entry.confirmed && <Notice tone="warn">This is still being carried out.</Notice>}
      {diff && !(before && after) ? (
        <details>
          <summary>Details</summary>
          {diff}
        </details>
      ) : (
        diff
      )}
      {secrets_changed.length > 0 && (
        <p>Secrets changed: {secrets_changed.map(pathLabel).join(", ")}.</p>
      )}
    </li>
  );
}
