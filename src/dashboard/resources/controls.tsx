import { Pause, Play, Power, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Connection } from "../../model/schemas/connections";
import { ActionButton } from "../api/actions";
import { type ResourceKind, useCatalog } from "../api/catalog";
import { ApiError, call, withQuery } from "../api/client";
import { Allowed, useCan } from "../api/session";
import { useStatus } from "../health/health";
import { plural } from "../lib/format";
import { Confirm } from "../ui/confirm";
import { Opener } from "../ui/dialog";
import { Checkbox } from "../ui/inputs";
import { Notice } from "../ui/layout";

interface Named {
  id: string;
  name: string;
}

type RouteKind = Exclude<ResourceKind, "transformations">;

const isPartOf = (connection: Connection, id: string): boolean =>
  connection.source_id === id || connection.destination_id === id;

const DISABLING: Record<RouteKind, string> = {
  sources: "Senders get a 403. Their requests are kept as rejected, and can be retried later.",
  destinations: "Its waiting events fail, and so do new ones. To hold them instead, pause it.",
  connections:
    "Its waiting events fail, and requests that arrive meanwhile make no events. " +
    "To hold them instead, pause it.",
};

/** Says how many events a step would end. */
function WaitingCount({ id, fate }: { id: string; fate: string }): ReactNode {
  const { data } = useStatus();
  const affected = useCatalog()
    .connections.filter((each) => isPartOf(each, id))
    .map((each) => each.id);
  const count = data?.connections
    .filter(({ connection_id }) => connection_id === id || affected.includes(connection_id))
    .reduce((sum, { backlog }) => sum + backlog, 0);
  if (count === undefined) return <p className="muted">Counting its waiting events…</p>;
  if (count === 0) return <p className="muted">No events are waiting.</p>;
  return (
    <Notice tone="warn">
      {plural(count, "waiting event")} will {fate}.
    </Notice>
  );
}

export function PauseButton({ connection }: { connection: Connection }): ReactNode {
  const { id, name, paused_at, disabled_at } = connection;
  const verb = paused_at ? "Unpause" : "Pause";
  if (disabled_at) return null;
  return (
    <Allowed scope="control:execute">
      <ActionButton
        name={`${verb} ${name}`}
        className={paused_at ? "small primary" : "small"}
        done={`${verb}d ${name}`}
        run={() => call("POST", `/connections/${id}/${verb.toLowerCase()}`)}
      >
        {paused_at ? <Play /> : <Pause />} {verb}
      </ActionButton>
    </Allowed>
  );
}

export function PowerButton(props: {
  kind: RouteKind;
  record: Named & { disabled_at: string | null };
}): ReactNode {
  const { kind, record } = props;
  const { id, name, disabled_at } = record;
  const path = `/${kind}/${id}`;
  return (
    <Allowed scope="control:write">
      {disabled_at ? (
        <ActionButton
          name={`Enable ${name}`}
          done={`Enabled ${name}`}
          run={() => call("POST", `${path}/enable`)}
        >
          <Power /> Enable
        </ActionButton>
      ) : (
        <Opener className="icon" name={`Disable ${name}`} label={<Power />}>
          {(close) => (
            <Confirm
              title={`Disable ${name}?`}
              submit="Disable"
              done={`Disabled ${name}`}
              run={() => call("POST", `${path}/disable`)}
              onClose={close}
            >
              <p>{DISABLING[kind]}</p>
              {kind !== "sources" && <WaitingCount id={id} fate="fail" />}
            </Confirm>
          )}
        </Opener>
      )}
    </Allowed>
  );
}

export const usesTransformation = ({ rules }: Connection, id: string): boolean =>
  rules.some((rule) => rule.type === "transform" && rule.transformation_id === id);

interface DeleteProps {
  kind: ResourceKind;
  record: Named;
  onDone?: () => void;
}

function DeleteDialog({
  kind,
  record,
  ...dialog
}: DeleteProps & { onClose: () => void }): ReactNode {
  const { id, name } = record;
  const [force, setForce] = useState(false);
  const users = useCatalog().connections.filter(
    (each) => isPartOf(each, id) || usesTransformation(each, id),
  );
  const wording = (error: Error): string | undefined => {
    const code = error instanceof ApiError && error.code;
    if (code !== "in_use" && code !== "events_waiting") return undefined;
    if (kind === "transformations") return "A connection uses it. Remove that rule first.";
    const why = code === "in_use" ? "A connection uses it" : "It has waiting events";
    return `${why}. To delete it anyway, tick "Even if it is in use".`;
  };
  return (
    <Confirm
      {...dialog}
      title={`Delete ${name}?`}
      submit="Delete"
      done={`Deleted ${name}`}
      run={() => call("DELETE", withQuery(`/${kind}/${id}`, { force: force ? "true" : "" }))}
      wording={wording}
    >
      <p>This cannot be undone. Its history is kept.</p>
      {users.length > 0 && <p>It is used by {users.map((each) => each.name).join(", ")}.</p>}
      {kind !== "transformations" && (
        <>
          <Checkbox
            label="Even if it is in use"
            hint="Waiting events are cancelled, and connections that use it are deleted."
            value={force}
            onChange={setForce}
          />
          {force && <WaitingCount id={id} fate="be cancelled" />}
        </>
      )}
    </Confirm>
  );
}

export function DeleteButton(props: DeleteProps): ReactNode {
  return (
    <Allowed scope="control:write">
      <Opener className="icon" name={`Delete ${props.record.name}`} label={<Trash2 />}>
        {(close) => <DeleteDialog {...props} onClose={close} />}
      </Opener>
    </Allowed>
  );
}

interface FormButtonProps {
  /** The record to edit, or the noun for a new one. */
  of: Named | string;
  children: (close: () => void) => ReactNode;
}

/** A key that cannot write opens the same form, to read. */
export function FormButton({ of, children }: FormButtonProps): ReactNode {
  const canWrite = useCan("control:write");
  if (typeof of === "string") {
    return (
      canWrite && (
        <Opener className="primary" label={`New ${of}`}>
          {children}
        </Opener>
      )
    );
  }
  const verb = canWrite ? "Edit" : "View";
  return (
    <Opener className="small" label={verb} name={`${verb} ${of.name}`}>
      {children}
    </Opener>
  );
}
