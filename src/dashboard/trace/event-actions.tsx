import { RotateCw } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { EventRecord } from "../../model/schemas/history";
import { isWaiting } from "../../model/vocabulary";
import { ActionButton } from "../api/actions";
import { call, postOnce } from "../api/client";
import { Allowed } from "../api/session";
import { Confirm } from "../ui/confirm";
import { Opener } from "../ui/dialog";
import { Checkbox } from "../ui/inputs";
import { NEW_DELIVERY_ID, sequelOf } from "./delivery";

interface Props {
  event: EventRecord;
  replays: EventRecord[];
}

/** The key names the event as it was seen, so two tabs that show it also send it once. */
const retry = ({ event, replays }: Props, new_delivery_id = false): Promise<unknown> =>
  postOnce(
    `/events/${event.id}/retry`,
    { new_delivery_id },
    [event.id, replays.length, event.retried_at, new_delivery_id].join("-"),
  );

function SendAgain({ onClose, ...props }: Props & { onClose: () => void }): ReactNode {
  const [newId, setNewId] = useState(false);
  return (
    <Confirm
      title="Send it again?"
      submit="Send again"
      done="Replay queued"
      run={() => retry(props, newId)}
      onClose={onClose}
    >
      <p>The receiver has already acknowledged this event, and will get it a second time.</p>
      <Checkbox {...NEW_DELIVERY_ID} value={newId} onChange={setNewId} />
    </Confirm>
  );
}

/** An event that has been replayed leaves them to its replay. */
export function EventActions(props: Props): ReactNode {
  const { event, replays } = props;
  const sequel = sequelOf(event, replays);
  const isLatest = sequel ? sequel === "Dismissed" : replays.length === 0 || event.unresolved;
  if (event.ignored_reason || !isLatest) return null;
  const waiting = isWaiting(event.status);
  const verb = waiting ? "Retry now" : "Retry";
  const post = (action: string) => (): Promise<unknown> =>
    call("POST", `/events/${event.id}/${action}`);
  return (
    <Allowed scope="control:execute">
      {waiting && <ActionButton name="Cancel" done="Event cancelled" run={post("cancel")} />}
      {event.unresolved && (
        <ActionButton name="Dismiss" done="Failure dismissed" run={post("dismiss")} />
      )}
      {event.status === "SUCCESSFUL" ? (
        <Opener className="small" label="Send again…">
          {(close) => <SendAgain {...props} onClose={close} />}
        </Opener>
      ) : (
        <ActionButton
          name={verb}
          className={event.unresolved ? "small primary" : "small"}
          done="Replay queued"
          run={() => retry(props)}
        >
          <RotateCw /> {verb}
        </ActionButton>
      )}
    </Allowed>
  );
}
