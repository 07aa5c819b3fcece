import { RotateCw } from "lucide-react";
import type { ReactNode } from "react";
import type { EventRecord } from "../../model/history";
import { isWaiting } from "../../model/vocabulary";
import { ActionButton } from "../api/actions";
import { call, postOnce } from "../api/client";
import { Allowed } from "../api/session";
import { Confirm } from "../ui/confirm";
import { Opener } from "../ui/dialog";
import { sequelOf } from "./delivery";

/** The key names the event as it was seen, so two tabs that show it also send it once. */
const retry = ({ id, retried_at }: EventRecord): Promise<unknown> =>
  postOnce(`/events/${id}/retry`, {}, `${id}-${retried_at ?? "first"}`);

function SendAgain({ event, onClose }: { event: EventRecord; onClose: () => void }): ReactNode {
  return (
    <Confirm
      title="Send it again?"
      submit="Send again"
      done="Replay queued"
      run={() => retry(event)}
      onClose={onClose}
    >
      <p>The receiver has already acknowledged this event, and will get it a second time.</p>
    </Confirm>
  );
}

/** Only the latest event of a delivery has any. */
export function EventActions(props: { event: EventRecord; replays: EventRecord[] }): ReactNode {
  const { event, replays } = props;
  if (event.ignored_reason || replays.length > 0 || sequelOf(event)) return null;
  const waiting = isWaiting(event.status);
  const verb = waiting ? "Retry now" : "Retry";
  return (
    <Allowed scope="control:execute">
      {waiting && (
        <ActionButton
          name="Cancel"
          done="Event cancelled"
          run={() => call("POST", `/events/${event.id}/cancel`)}
        />
      )}
      {event.status === "SUCCESSFUL" ? (
        <Opener className="small" label="Send again…">
          {(close) => <SendAgain event={event} onClose={close} />}
        </Opener>
      ) : (
        <ActionButton
          name={verb}
          className={event.unresolved ? "small primary" : "small"}
          done="Replay queued"
          run={() => retry(event)}
        >
          <RotateCw /> {verb}
        </ActionButton>
      )}
    </Allowed>
  );
}
