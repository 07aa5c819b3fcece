import type { ReactNode } from "react";
import type { EventRecord } from "../../model/schemas/history";
import { Badge, StatusBadge } from "../ui/badges";
import { sequelOf } from "./delivery";

const TONES = {
  Recovered: "good",
  Retrying: "info",
  Retried: "plain",
  Dismissed: "plain",
} as const;

export function EventBadge(props: { event: EventRecord; replays?: EventRecord[] }): ReactNode {
  const { event, replays } = props;
  if (event.ignored_reason)
    return <Badge>{event.ignored_reason === "filter" ? "Filtered" : "Duplicate"}</Badge>;
  const sequel = sequelOf(event, replays);
  return sequel ? (
    <Badge tone={TONES[sequel]}>{sequel}</Badge>
  ) : (
    <StatusBadge status={event.status} />
  );
}
