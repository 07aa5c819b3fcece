// Settings as they are stored, with defaults filled in. Credentials are kept apart, sealed.
import { BOUND_TYPES } from "./bindings";
import type { DigestEncoding, HashName } from "./providers/types";
import type { Rotating } from "./rotation";

export const REDACTED = "[redacted]";

export interface SourceConfig {
  allowed_http_methods: string[];
  allowed_ips?: string[];
  custom_response: {
    content_type: "json" | "text" | "xml";
    body: string;
    status?: number | null;
  } | null;
  /** Null for the instance's RETENTION_DAYS. */
  retention_days?: number | null;
  /** Field paths that only the admin key can read. */
  redact?: string[];
}

export const DESTINATION_TYPES = ["HTTP", "CLI", "MOCK_API", "PULL", ...BOUND_TYPES] as const;
export type DestinationType = (typeof DESTINATION_TYPES)[number];

export const DAY_MS = 86_400_000;
export const PERIOD_MS = { second: 1000, minute: 60_000, hour: 3_600_000, day: DAY_MS } as const;

export const DEFAULT_BATCH_BYTES = 1_000_000;

export interface DestinationConfig {
  url: string | null;
  path: string | null;
  http_method: string | null;
  path_forwarding_disabled: boolean;
  refresh_signature: boolean;
  rate_limit: number | null;
  rate_limit_period: keyof typeof PERIOD_MS;
  timeout: number;
  max_concurrency: number;
  circuit_breaker: { failures: number; cooldown: number } | null;
  // Rows that release 0.1.0 wrote lack the rest.
  batch?: { max_events: number; max_wait: number; max_bytes?: number } | null;
  max_age?: number | null;
  headers?: Record<string, string> | null;
  binding?: string | null;
  prefix?: string | null;
}

export type DestinationAuth =
  | { type: "CUSTOM_HEADER"; header_name: string; value: string }
  | { type: "BEARER_TOKEN"; token: string }
  | { type: "BASIC_AUTH"; username: string; password: string }
  | {
      type: "OAUTH2_CLIENT_CREDENTIALS";
      auth_server: string;
      client_id: string;
      client_secret: string;
      scope?: string;
      audience?: string;
    }
  | { type: "FASTHOOK_SIGNATURE" }
  | SigningAuth;

/** Auth whose headers differ for each request. */
export type SigningAuth =
  | {
      type: "CUSTOM_SIGNATURE";
      header_name: string;
      secret: string;
      algorithm: HashName;
      encoding: DigestEncoding;
    }
  | {
      type: "AWS_SIGNATURE";
      access_key_id: string;
      secret_access_key: string;
      region: string;
      service: string;
    };

/**
 * The project's Standard Webhooks secret. During a rotation, deliveries are also signed with the
 * previous one.
 */
export interface SigningSecrets extends Rotating {
  secret: string;
}
