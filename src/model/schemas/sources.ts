import { z } from "zod";
import { PROVIDER_TYPES } from "../provider-table";
import type { SourceConfig } from "../settings";
import { parseFieldPath } from "../syntax/field-path";
import { timeOutput, wordInput } from "./common";
import {
  authOutput,
  headerNameInput,
  mergeInput,
  methodInput,
  namedFields,
  namedInput,
  passwordInput,
  secretInput,
  switchInput,
  urlInput,
} from "./resource";

export const SOURCE_TYPES = ["WEBHOOK", ...PROVIDER_TYPES] as const;
export const SOURCE_AUTH_TYPES = ["BASIC_AUTH", "API_KEY", "HMAC", "PROVIDER_SIGNATURE"] as const;
export type SourceType = (typeof SOURCE_TYPES)[number];
export type SourceAuthType = (typeof SOURCE_AUTH_TYPES)[number];

export const DEFAULT_SOURCE_CONFIG: SourceConfig = {
  allowed_http_methods: ["POST", "PUT", "PATCH", "DELETE"],
  allowed_ips: [],
  custom_response: null,
  retention_days: null,
  redact: [],
};

const authFields = {
  username: z.string().trim().max(1000),
  password: passwordInput,
  header_name: headerNameInput,
  api_key: secretInput,
  signature_header: headerNameInput,
  secret: secretInput,
  algorithm: wordInput(["sha1", "sha256", "sha512"]),
  encoding: wordInput(["hex", "base64", "base64url"]),
  prefix: z
    .string()
    .max(100)
    .regex(/^[ -~]*$/, "must be printable ASCII")
    .describe("What precedes the signature, such as sha256="),
  provider: wordInput(PROVIDER_TYPES),
  verify_token: secretInput,
  url: urlInput.describe("The URL as registered with a provider that signs it"),
  audience: z.string().trim().min(1).max(4096).describe("Google Pub/Sub: by default, the URL"),
  client_id: z.string().trim().min(1).max(200).describe("Plaid's client id"),
  environment: wordInput(["production", "sandbox"]).describe("Plaid: by default, production"),
};
const anyAuth = z.strictObject(authFields);

/** What `auth` must be for each `auth_type`, once a change is merged in. */
export const SOURCE_AUTH_SCHEMAS = {
  BASIC_AUTH: anyAuth.pick({ username: true, password: true }),
  API_KEY: anyAuth.pick({ header_name: true, api_key: true }),
  HMAC: anyAuth.pick({ signature_header: true, secret: true }).extend({
    algorithm: authFields.algorithm.default("sha256"),
    encoding: authFields.encoding.default("hex"),
    prefix: authFields.prefix.optional(),
  }),
  PROVIDER_SIGNATURE: anyAuth
    .pick({
      secret: true,
      verify_token: true,
      username: true,
      url: true,
      audience: true,
      client_id: true,
      environment: true,
    })
    .partial()
    .extend({ provider: authFields.provider }),
} satisfies Record<SourceAuthType, z.ZodObject>;

const CONTENT_TYPES = ["json", "text", "xml"] as const;

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

const customResponseInput = z
  .strictObject({
    content_type: wordInput(CONTENT_TYPES),
    body: z.string().max(16_384),
    status: z.int().min(200).max(299).nullable().default(null),
  })
  .refine(({ status, body }) => body === "" || (status !== 204 && status !== 205), {
    path: ["body"],
    error: "must be empty with status 204 or 205",
  })
  .refine(({ content_type, body }) => content_type !== "json" || body === "" || isJson(body), {
    path: ["body"],
    error: "must be valid JSON, or have the content_type text",
  });

const addressOrRange = z.union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()]);
const addressInput = z
  .string()
  .trim()
  .refine(
    (text) => addressOrRange.safeParse(text).success,
    "must be an IP address or a CIDR range, such as 192.0.2.7 or 192.0.2.0/24",
  );

const redactedPathInput = z
  .string()
  .trim()
  .max(500)
  .refine(
    (text) => (parseFieldPath(text)?.part ?? "method") !== "method",
    "must be a field path such as body.email, body.items[*].name, headers.x-user, query.id or path",
  );

export const sourceConfigInput = mergeInput({
  allowed_http_methods: z.array(methodInput).min(1, "must list at least one method").max(20),
  allowed_ips: z.array(addressInput).max(500).describe("Who may send; anyone if it is empty"),
  custom_response: customResponseInput,
  retention_days: z
    .number()
    .min(0.00001)
    .max(36_500)
    .describe("In place of the instance's RETENTION_DAYS"),
  redact: z.array(redactedPathInput).max(100).describe("Fields that only the admin key can read"),
  auth_type: wordInput(SOURCE_AUTH_TYPES),
  auth: mergeInput(authFields),
});

export const sourceInput = z.object({
  ...namedInput,
  type: wordInput(SOURCE_TYPES).nullish(),
  config: sourceConfigInput.nullish(),
  disabled_at: switchInput,
  status: wordInput(["enabled", "disabled"]).optional(),
});
export const sourcePatch = sourceInput.partial();

export const sourceSchema = z.object({
  ...namedFields,
  type: z.enum([...SOURCE_TYPES, "ALERTS"]),
  url: z
    .string()
    .nullable()
    .describe("Where senders post; null for the source of alerts, and for control:observe"),
  status: z.enum(["enabled", "disabled"]),
  disabled_at: timeOutput.nullable(),
  previous_secret_expires_at: timeOutput
    .nullable()
    .describe("Until then, the secret before the last rotation also verifies"),
  config: z.object({
    allowed_http_methods: z.array(z.string()),
    allowed_ips: z.array(z.string()),
    custom_response: z
      .object({
        content_type: z.enum(CONTENT_TYPES),
        body: z.string(),
        status: z.number().nullish(),
      })
      .nullable(),
    retention_days: z.number().nullable(),
    redact: z.array(z.string()),
    auth_type: z.enum(SOURCE_AUTH_TYPES).nullable(),
    auth: authOutput,
  }),
});

export const DEFAULT_OVERLAP_MS = 86_400_000;

export const overlapInput = z
  .int()
  .min(0)
  .max(30 * DEFAULT_OVERLAP_MS)
  .default(DEFAULT_OVERLAP_MS)
  .describe("Milliseconds for which the old secret still counts");

export const rotateSecretInput = z.object({
  secret: secretInput.describe("The new secret"),
  overlap: overlapInput,
});

export type Source = z.output<typeof sourceSchema>;
export type SourceInput = z.input<typeof sourceInput>;
export type SourcePatch = z.output<typeof sourcePatch>;
