// An epoch is a stretch in which a connection's rules, and whether it is active, stay the same.
// Routing may be behind, so a webhook is routed under the epoch in which it was accepted. Its
// place in the log says which that is, unless it waited in the spool and joined the log late: then
// its time of receipt does.
import type { LoggedEntry } from "../model/rpc/log-entry";

export interface Epoch {
  id: number;
  /** It covers the requests beyond this `seq`. */
  after: number;
  /** When it began. */
  since: number;
  /** While a connection is disabled or deleted, its requests make no events. */
  active: boolean;
}

/** Oldest first. */
export type Epochs = [Epoch, ...Epoch[]];

/** Epochs that the cursor has left are kept for webhooks in the spool, up to this many. */
const KEPT_EPOCHS = 100;

const positionAt = (epochs: Epochs, cursor: number): number =>
  Math.max(
    0,
    epochs.findLastIndex(({ after }) => after <= cursor),
  );

/** The epoch of the request after `cursor`, and the last `seq` that it covers if it has ended. */
export function epochAt(epochs: Epochs, cursor: number): { epoch: Epoch; through?: number } {
  const position = positionAt(epochs, cursor);
  return { epoch: epochs[position] as Epoch, through: epochs[position + 1]?.after };
}

export const oldestNeeded = (epochs: Epochs, cursor: number): Epoch =>
  epochs[Math.max(0, positionAt(epochs, cursor) - KEPT_EPOCHS)] as Epoch;

/** Null if the webhook was received before the connection was created. */
export function epochOf(
  epochs: Epochs,
  createdAt: number,
  { seq, ingested_at }: Pick<LoggedEntry, "seq" | "ingested_at">,
  wasSpooled: boolean,
): Epoch | null {
  if (!wasSpooled) return epochAt(epochs, seq - 1).epoch;
  if (ingested_at < createdAt) return null;
  return epochs.findLast(({ after, since }) => after < seq && since <= ingested_at) ?? epochs[0];
}
