/** Lower-case header names. The runtime joins a repeated header with ", ". */
export type HeaderMap = Record<string, string>;

/** Everything of an HTTP request but its body. */
export interface MessageHead {
  method: string;
  /** What follows the source's URL, still percent-encoded; "/" if nothing. */
  path: string;
  /** Raw, without the "?". */
  query: string;
  headers: HeaderMap;
}

/** Text stands for its exact UTF-8 bytes (a byte-order mark included); all else stays bytes. */
export type Body = string | Uint8Array;

/** A webhook as it is stored and sent. */
export interface Message extends MessageHead {
  body: Body;
}

export const MAX_BODY_BYTES = 10 * 2 ** 20;

/** Counts how often a webhook has been delivered by a gateway, so that a loop ends. */
export const HOPS_HEADER = "x-fasthook-hops";
