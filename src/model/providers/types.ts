import type { HeaderMap } from "../message";

export type HashName = "sha1" | "sha256" | "sha512";
export type DigestEncoding = "hex" | "base64" | "base64url";

/** How the secret as displayed becomes key bytes. `whsec` is base64 after an optional `whsec_`. */
export type KeyFormat = "text" | "html-text" | "hex" | "whsec";

/** Names that one header goes by, the usual one first. */
export type HeaderNames = readonly [string, ...string[]];

export interface Timestamp {
  /**
   * A header of its own, an item of the signature header (by its prefix), or a top-level field of
   * the body.
   */
  at: { headers: HeaderNames } | { item: string } | { field: string };
  unit: "s" | "ms" | "iso";
  /**
   * In seconds. Null where a retry may carry its first signature: a limit would refuse it for good.
   */
  tolerance: number | null;
}

interface Keyed {
  hash: HashName;
  encoding: DigestEncoding;
  /** Each is tried, because a secret's looks do not tell its format. */
  keys: readonly [KeyFormat, ...KeyFormat[]];
}

/** An HMAC in a header. */
export interface HmacScheme extends Keyed {
  kind: "hmac";
  headers: HeaderNames;
  /** The header comes once per key, ending in -1, -2 and so on. */
  numbered?: true;
  /** What precedes each signature. */
  prefix: string;
  /** Set when the header is a list. */
  separator?: "," | ", " | ";" | " ";
  /** Receivers expect several signatures in the list, one per key. */
  repeats?: true;
  /** What is signed: literal text with {body}, {ts}, {id}, {method}, {url} and {decodedUrl}. */
  content: string;
  timestamp?: Timestamp;
  idHeaders?: HeaderNames;
  /** An older signature that the provider sends alongside. It is kept valid, but never trusted. */
  legacy?: "hub-sha1" | "hubspot";
}

/** HMACs whose content no template describes. */
export interface CustomHmacScheme extends Keyed {
  kind: "twilio" | "adyen" | "mailgun";
}

/**
 * A signature of the timestamp followed by the body. The source's secret is the provider's public
 * key.
 */
export interface PublicKeyScheme {
  kind: "public-key";
  algorithm: "ed25519" | "ecdsa-p256";
  header: string;
  timestampHeader: string;
}

/** The request carries the secret itself. */
export type TokenScheme =
  { kind: "header-token"; header: string } | { kind: "basic" } | { kind: "client-state" };

/** An RSA signature under a certificate that the request names by URL. */
export interface CertificateScheme {
  kind: "certificate";
  issuer: "paypal" | "sns";
}

/** A JSON Web Token in a header. */
export interface JwtScheme {
  kind: "jwt";
  issuer: "google" | "plaid" | "monday";
  header: string;
}

/** Schemes that are checked without waiting for anything. */
export type ImmediateScheme = HmacScheme | CustomHmacScheme | PublicKeyScheme | TokenScheme;

export type Scheme = ImmediateScheme | CertificateScheme | JwtScheme;

export type HandshakeName =
  | "asana"
  | "discord"
  | "dropbox"
  | "event-grid"
  | "head"
  | "meta"
  | "microsoft-graph"
  | "monday"
  | "notion"
  | "slack"
  | "sns"
  | "twitch"
  | "woocommerce"
  | "zoom";

export interface Reply {
  status: number;
  headers: HeaderMap;
  body: string;
}

export const EXTRA_AUTH_KEYS = [
  "verify_token",
  "username",
  "url",
  "audience",
  "client_id",
  "environment",
] as const;
export type ExtraAuthKey = (typeof EXTRA_AUTH_KEYS)[number];

export interface Provider {
  label: string;
  /** What `secret` is, where the provider does not call it a secret. */
  secretLabel?: string;
  scheme: Scheme;
  handshake: HandshakeName | null;
  /** Replies the provider insists on, in place of the gateway's own. */
  reply: { accepted?: Reply; rejected?: Reply };
  /** Envelope paths that together identify an event. Null where deduplicating could lose one. */
  eventId: string[] | null;
  /** Envelope paths that together name the kind of event. */
  eventType: string[];
  /** Keys of `auth` that it needs besides `secret`. */
  needs: ExtraAuthKey[];
  /** Keys of `auth` that it can use but does not need. */
  optional: ExtraAuthKey[];
  /** Whether a changed body fails verification. */
  coversBody: boolean;
}
