import { z } from "zod";
import { timeInput, timeOutput, wordInput } from "./common";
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
import { MAX_WAIT_MS } from "./rule-limits";
import { DAY_MS, type DestinationConfig, type DestinationType } from "./settings";

export const DESTINATION_TYPES = ["HTTP", "CLI", "MOCK_API", "PULL"] as const;
export const RATE_LIMIT_PERIODS = ["second", "minute", "hour", "day"] as const;
export const DESTINATION_AUTH_TYPES = [
  "CUSTOM_HEADER",
  "BEARER_TOKEN",
  "BASIC_AUTH",
  "OAUTH2_CLIENT_CREDENTIALS",
  "FASTHOOK_SIGNATURE",
] as const;
export type DestinationAuthType = (typeof DESTINATION_AUTH_TYPES)[number];

export const DEFAULT_DESTINATION_CONFIG: DestinationConfig = {
  url: null,
  path: null,
  http_method: null,
  path_forwarding_disabled: false,
  refresh_signature: true,
  rate_limit: null,
  rate_limit_period: "second",
  timeout: 30_000,
  max_concurrency: 64,
  circuit_breaker: null,
  batch: null,
  max_age: null,
};

const RESERVED_HEADER =
  /^(host|connection|keep-alive|content-length|content-encoding|transfer-encoding|te|trailer|upgrade|expect|cdn-loop|x-fasthook-.*)$/i;

const headerValue = secretInput.regex(
  /^[ -~]*$/,
  "is sent in a header, so it must be printable ASCII without line breaks",
);

const authFields = {
  header_name: headerNameInput.refine(
    (name) => !RESERVED_HEADER.test(name),
    "is a header that the gateway sets itself; choose another",
  ),
  value: headerValue,
  token: headerValue,
  username: z
    .string()
    .trim()
    .max(1000)
    .regex(/^[^:]*$/, "must not contain a colon"),
  password: passwordInput,
  auth_server: urlInput.describe("The token endpoint's URL"),
  client_id: z.string().trim().min(1, "must not be empty").max(1000),
  client_secret: secretInput,
  scope: z.string().max(2000),
};
const anyAuth = z.strictObject(authFields);

/** What `auth` must be for each `auth_type`, once a change is merged in. */
export const DESTINATION_AUTH_SCHEMAS = {
  CUSTOM_HEADER: anyAuth.pick({ header_name: true, value: true }),
  BEARER_TOKEN: anyAuth.pick({ token: true }),
  BASIC_AUTH: anyAuth.pick({ username: true, password: true }),
  OAUTH2_CLIENT_CREDENTIALS: anyAuth
    .pick({ auth_server: true, client_id: true, client_secret: true, scope: true })
    .partial({ scope: true }),
  FASTHOOK_SIGNATURE: z.strictObject({}),
} satisfies Record<DestinationAuthType, z.ZodObject>;

const pathInput = z
  .string()
  .max(2000)
  .regex(/^[^?#\s]*$/, "must be a path such as /webhooks, without spaces, ? or #")
  .overwrite((path) => (path.startsWith("/") ? path : `/${path}`))
  .describe("Appended to url, or to the tunnel's local target");

const batchInput = z.strictObject({
  max_events: z.int().min(1).max(1000),
  max_wait: z.int().min(0).max(3_600_000).describe("Milliseconds that an event waits for others"),
  max_bytes: z.int().min(1000).max(4_000_000).optional().describe("Default 1,000,000"),
});

/** The types that act on a setting, where not all do. */
export const TYPES_WITH: { [Key in keyof DestinationConfig]?: readonly DestinationType[] } = {
  url: ["HTTP", "CLI", "MOCK_API"],
  path: ["HTTP", "CLI", "MOCK_API"],
  http_method: ["HTTP", "CLI", "MOCK_API"],
  batch: ["HTTP"],
};

export const destinationConfigInput = mergeInput({
  url: urlInput,
  path: pathInput,
  http_method: methodInput,
  method: methodInput.describe("Another name for http_method"),
  path_forwarding_disabled: z.boolean().describe("Do not append the inbound path and query"),
  refresh_signature: z
    .boolean()
    .describe("Sign each attempt afresh in the provider's format (default true)"),
  rate_limit: z.int().min(1).max(1_000_000).describe("Attempts per rate_limit_period"),
  rate_limit_period: wordInput(RATE_LIMIT_PERIODS),
  timeout: z.int().min(100).max(90_000).describe("Milliseconds (default 30,000)"),
  max_concurrency: z.int().min(1).max(1000).describe("Requests open at once (default 64)"),
  circuit_breaker: z.strictObject({
    failures: z
      .int()
      .min(1)
      .max(1_000_000)
      .describe("Transport errors, 429s or 5xx in a row that open it"),
    cooldown: z.int().min(100).max(MAX_WAIT_MS).describe("Milliseconds between probes"),
  }),
  batch: batchInput.describe("Send several events in one request"),
  max_age: z
    .int()
    .min(100)
    .max(30 * DAY_MS)
    .describe("Milliseconds after which an event that still waits fails as EXPIRED"),
  auth_type: wordInput(DESTINATION_AUTH_TYPES),
  auth: mergeInput({ ...authFields, header_value: headerValue.describe("Another name for value") }),
});

export const destinationInput = z.object({
  ...namedInput,
  type: wordInput(DESTINATION_TYPES).nullish(),
  config: destinationConfigInput.nullish(),
  path: pathInput.nullish().describe("Another name for config.path"),
  disabled_at: switchInput,
  paused_at: switchInput,
});
export const destinationPatch = destinationInput.partial();

export const pauseInput = z.object({
  until: timeInput
    .refine((time) => !(time <= Date.now()), "must be in the future")
    .nullish()
    .describe("When the pause ends by itself; by default never"),
});

export const destinationSchema = z.object({
  ...namedFields,
  type: z.enum(DESTINATION_TYPES),
  disabled_at: timeOutput.nullable(),
  paused_at: timeOutput.nullable(),
  paused_until: timeOutput.nullable().describe("When the pause ends by itself"),
  config: z.object({
    url: z.string().nullable(),
    path: z.string().nullable(),
    http_method: z.string().nullable(),
    path_forwarding_disabled: z.boolean(),
    refresh_signature: z.boolean(),
    rate_limit: z.number().nullable(),
    rate_limit_period: z.enum(RATE_LIMIT_PERIODS),
    timeout: z.number(),
    max_concurrency: z.number(),
    circuit_breaker: z.object({ failures: z.number(), cooldown: z.number() }).nullable(),
    batch: batchInput.nullable(),
    max_age: z.number().nullable(),
    auth_type: z.enum(DESTINATION_AUTH_TYPES).nullable(),
    auth: authOutput,
  }),
});

export type Destination = z.output<typeof destinationSchema>;
export type DestinationInput = z.input<typeof destinationInput>;
export type DestinationPatch = z.output<typeof destinationPatch>;
