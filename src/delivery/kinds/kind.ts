import type { Env } from "../../env";
import type { Body, HeaderMap } from "../../model/message";
import type { Dispatch, Target } from "../../model/rpc/dispatch";
import type { DestinationConfig } from "../../model/settings";
import type { Item } from "../item";
import type { Batching } from "../scheduler/settings";

/** How much of a reply is kept. */
export const REPLY_BYTES = 16 * 1024;

export interface Answer {
  status: number;
  retryAfter: string | null;
  body: string;
}

/** An HTTP request, apart from its body. */
export interface Outbound {
  method: string;
  url: string;
  headers: HeaderMap;
}

/** Carries one HTTP request. It throws if there is no answer, and stops when `signal` aborts. */
export type Transport = (
  outbound: Outbound,
  body: Body | ReadableStream | null,
  signal: AbortSignal,
) => Promise<Answer>;

/** Thrown by a send that did not get as far as sending. It uses no retry. */
export class NotSent extends Error {}

export interface SendContext {
  env: Env;
  target: Target;
  /** Only the destination object has it. */
  tunnel?: Transport;
}

/** One request, ready to go. The attempt records `method` and `url`. */
export interface PreparedRequest {
  method: string;
  url: string;
  /** Any status but a 2xx fails the attempt, and so does a throw, whose message is recorded. */
  send(signal: AbortSignal): Promise<Answer>;
}

/** How a type of destination gets its events. Limits, retries and records are the same for all. */
export interface DestinationKind {
  /**
   * "couriers": a request holds one of an invocation's six connections, so couriers help out.
   * "object": the destination object sends them all. "consumer": the receiver fetches them.
   */
  sentBy: "couriers" | "object" | "consumer";
  /** Its events wait while no tunnel client is attached. */
  needsTunnel?: boolean;
  /** If this gives limits, events go through `prepareBatch`, and otherwise through `prepare`. */
  batching?(config: DestinationConfig): Batching | null;
  prepare?(context: SendContext, dispatch: Dispatch): Promise<PreparedRequest>;
  prepareBatch?(context: SendContext, items: Item[]): Promise<PreparedRequest>;
}
