import type { RateLimit } from "../../model/rpc/dispatch";
import type { Ending, Stream } from "../../model/rpc/job";
import type { RetryRule } from "../../model/schemas/rules";
import type { Limits } from "./limits";

/** When several events share a request. */
export interface Batching {
  max_events: number;
  max_wait: number;
  max_bytes: number;
}

/** A connection, as its destination sees it. */
export interface ConnectionSettings {
  paused: boolean;
  /** Set while its events must end instead of being sent. */
  closed: Ending | null;
  retry: RetryRule | undefined;
  /** Changes when its order or fair rule gives other keys. */
  keyScope: string;
  /** Of each key of its fair rule. */
  keyLimits: { maxConcurrency: number; rate: RateLimit | null } | null;
  /** How far History has its events. */
  recorded: Record<Stream, number>;
}

export interface SchedulerSettings extends Limits {
  /** Changes when the database is restored, which voids all that the object holds. */
  generation: string;
  /** Names the receiver. Another one has not failed yet. */
  address: string;
  batching: Batching | null;
  maxAge: number | null;
  /** Zero if the destination is not paused. */
  pausedUntil: number;
  connections: Map<string, ConnectionSettings>;
}

export const DELETED: Ending = { status: "CANCELLED", message: "Its connection was deleted" };

/** Stands in for a connection that the database does not have, after it was rewound. */
export const UNKNOWN_CONNECTION: ConnectionSettings = {
  paused: false,
  closed: DELETED,
  retry: undefined,
  keyScope: ",",
  keyLimits: null,
  recorded: { routed: 0, replayed: 0 },
};
