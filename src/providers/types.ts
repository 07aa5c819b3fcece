import type { Message } from "../model/message";

export interface Inbound extends Message {
  /** The full public URL, as received. */
  url: string;
  /** Time limits count from here, so that a rejected request can be checked again later. */
  receivedAt: number;
}

/**
 * A `nonce` is given when the signature does not cover the body: refuse one that came with another
 * body before.
 */
export type Verdict = { ok: true; nonce?: string } | { ok: false; reason: string };

/** What a request is checked against. */
export interface Expected {
  /** Any of these will do. Never empty, and none is empty. */
  secrets: string[];
  url: string;
}

/** What a request is signed with. */
export interface Signing {
  secret: string;
  /** The secrets being rotated out, for formats with room for several signatures. */
  previous?: string[];
  now: number;
  url: string;
}

export const VERIFIED: Verdict = { ok: true };

export function refused(reason: string): Verdict {
  return { ok: false, reason };
}

export const MISMATCH: Verdict = refused(
  "The signature does not match: the secret is wrong or the request was changed",
);

export function missingHeader(name: string): Verdict {
  return refused(`The ${name} header is missing`);
}
