import type { DigestEncoding, HashName, ProviderType } from "./provider-table";
import type { Rotating } from "./rotation";

export interface BasicSourceAuth extends Rotating {
  type: "BASIC_AUTH";
  username: string;
  password: string;
}

export interface ApiKeySourceAuth extends Rotating {
  type: "API_KEY";
  header_name: string;
  api_key: string;
}

export interface HmacSourceAuth extends Rotating {
  type: "HMAC";
  signature_header: string;
  secret: string;
  algorithm: HashName;
  encoding: DigestEncoding;
  prefix?: string;
}

export interface ProviderSourceAuth extends Rotating {
  type: "PROVIDER_SIGNATURE";
  provider: ProviderType;
  /** Until there is one, handshakes are answered and everything else is rejected. */
  secret?: string;
  /** Meta's second secret, which only its handshake carries. */
  verify_token?: string;
  /**
   * The URL as registered with a provider that signs it, when a proxy makes the gateway see
   * another.
   */
  url?: string;
  /** For providers that use Basic credentials; `secret` is the password. */
  username?: string;
  /** What Google's token must name as its audience, if not the request's URL. */
  audience?: string;
  /** Plaid's client id and environment, to fetch its keys with. */
  client_id?: string;
  environment?: "production" | "sandbox";
}

/** How a source tells its sender from everyone else. */
export type SourceAuth = BasicSourceAuth | ApiKeySourceAuth | HmacSourceAuth | ProviderSourceAuth;
