import { Pause, Play } from "lucide-react";
import type { ReactNode } from "react";
import type { Destination } from "../../model/schemas/destinations";
import { ActionButton } from "../api/actions";
import { call } from "../api/client";
import { Allowed } from "../api/session";
import { PauseDialog } from "../forms/lazy";
import { formatTime } from "../lib/format";
import { Opener } from "../ui/dialog";
import { Notice } from "../ui/layout";

export function DestinationPauseButton({ destination }: { destination: Destination }): ReactNode {
  const { id, name, paused_at, disabled_at } = destination;
  if (disabled_at) return null;
  return (
    <Allowed scope="control:execute">
      {paused_at ? (
        <ActionButton
          name={`Unpause ${name}`}
          className="small primary"
          done={`Unpaused ${name}`}
          run={() => call("PUT", `/destinations/${id}/unpause`)}
        >
          <Play /> Unpause
        </ActionButton>
      ) : (
        <Opener
          className="small"
          name={`Pause ${name}`}
          label={
            <>
              <Pause /> Pause…
            </>
          }
        >
          {(close) => <PauseDialog destination={destination} onClose={close} />}
        </Opener>
      )}
    </Allowed>
  );
}

export function DestinationStopped({ destination }: { destination: Destination }): ReactNode {
  const { name, disabled_at, paused_at, paused_until } = destination;
  if (disabled_at)
    return <Notice tone="warn">The destination {name} is disabled, so its events fail.</Notice>;
  const end = paused_until ? formatTime(paused_until) : "it is unpaused";
  return (
    paused_at && (
      <Notice tone="hold">
        The destination {name} is paused. Its events are held until {end}.
      </Notice>
    )
  );
}
