import { Pause, Play, Power, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Connection } from "../../model/connections";
import type { ResourceKind } from "../api/catalog";
import { call, withQuery } from "../api/client";
import { useAction } from "../api/queries";
import { Allowed } from "../api/session";
import { Confirm } from "../ui/confirm";
import { Opener } from "../ui/dialog";
import { CheckField } from "../ui/fields";

interface Named {
  id: string;
  name: string;
}

const DISABLING = {
  sources: "Senders get a 403. Their requests are kept as rejected, and can be retried later.",
  destinations:
    "Its waiting events fail, and so do new ones. To hold them instead, pause its connections.",
  connections:
    "Its waiting events fail, and requests that arrive meanwhile make no events. To hold them instead, pause it.",
};

export function PauseButton({
  connection: { id, name, paused_at, disabled_at },
}: {
  connection: Connection;
}): ReactNode {
  const verb = paused_at ? "Unpause" : "Pause";
  const action = useAction(() => call("POST", `/connections/${id}/${verb.toLowerCase()}`));
  if (disabled_at) return null;
  return (
    <Allowed scope="control:execute">
      <button
        type="button"
        className={paused_at ? "small primary" : "small"}
        aria-label={`${verb} ${name}`}
        onClick={() => action.mutate()}
      >
        {paused_at ? <Play /> : <Pause />} {verb}
      </button>
    </Allowed>
  );
}

export function PowerButton(props: {
  kind: keyof typeof DISABLING;
  record: Named & { disabled_at: string | null };
}): ReactNode {
  const { id, name, disabled_at } = props.record;
  const path = `/${props.kind}/${id}`;
  const enable = useAction(() => call("POST", `${path}/enable`), { done: `Enabled ${name}` });
  return (
    <Allowed scope="control:write">
      {disabled_at ? (
        <button
          type="button"
          className="small"
          aria-label={`Enable ${name}`}
          onClick={() => enable.mutate()}
        >
          <Power /> Enable
        </button>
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
              <p>{DISABLING[props.kind]}</p>
            </Confirm>
          )}
        </Opener>
      )}
    </Allowed>
  );
}

interface DeleteProps {
  kind: ResourceKind;
  record: Named;
  onDone?: () => void;
}

function DeleteDialog({
  kind,
  record: { id, name },
  ...dialog
}: DeleteProps & { onClose: () => void }): ReactNode {
  const [force, setForce] = useState(false);
  const run = (): Promise<unknown> =>
    call("DELETE", withQuery(`/${kind}/${id}`, { force: force ? "true" : undefined }));
  return (
    <Confirm
      title={`Delete ${name}?`}
      submit="Delete"
      done={`Deleted ${name}`}
      run={run}
      {...dialog}
    >
      <p>This cannot be undone. Its history is kept.</p>
      {kind !== "transformations" && (
        <CheckField
          label="Even if it is in use"
          hint="Waiting events are cancelled, and connections that use it are deleted."
          value={force}
          onChange={setForce}
        />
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

export function FormButton({ of, children }: FormButtonProps): ReactNode {
  const look =
    typeof of === "string"
      ? { className: "primary", label: `New ${of}` }
      : { className: "small", label: "Edit", name: `Edit ${of.name}` };
  return (
    <Allowed scope="control:write">
      <Opener {...look}>{children}</Opener>
    </Allowed>
  );
}
