import { z } from "zod";
import { MAX_WAIT_MS } from "../rule-limits";
import { DAY_MS, DESTINATION_TYPES, type DestinationConfig } from "../settings";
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

export const RATE_LIMIT_PERIODS = ["second", "minute", "hour", "day"] as const;
export const DESTINATION_AUTH_TYPES = [
  "CUSTOM_HEADER",
  "BEARER_TOKEN",
  "BASIC_AUTH",
  "OAUTH2_CLIENT_CREDENTIALS",
  "FASTHOOK_SIGNATURE",
  "CUSTOM_SIGNATURE",
  "AWS_SIGNATURE",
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
  headers: null,
  binding: null,
  prefix: null,
};

const RESERVED_HEADER = new RegExp(
  "^(host|connection|keep-alive|content-length|content-encoding|transfer-encoding|te|trailer" +
    "|upgrade|expect|cdn-loop|x-fasthook-.*)$",
  "i",
);

const headerValue = secretInput.regex(
  /^[ -~]*$/,
  "is sent in a header, so it must be printable ASCII without line breaks",
);

const ownHeaderName = headerNameInput.refine(
  (name) => !RESERVED_HEADER.test(name),
  "is a header that the gateway sets itself; choose another",
);

const MAX_HEADERS = 50;
const CREDENTIAL_HEADER = /^((proxy-)?authorization|cookie)$/i;

const headersInput = z
  .record(
    z.string(),
    z
      .string()
      .trim()
      .max(2000)
      .regex(/^[ -~]*$/, "must be printable ASCII without line breaks"),
  )
  .superRefine((headers, context) => {
    const names = Object.keys(headers);
    if (names.length > MAX_HEADERS) return context.addIssue(`takes ${MAX_HEADERS} at most`);
    const lower = names.map((name) => name.toLowerCase());
    for (const [index, name] of names.entries()) {
      let message = ownHeaderName.safeParse(name).error?.issues[0]?.message;
      if (CREDENTIAL_HEADER.test(name)) message = "is a secret, so it belongs in config.auth";
      if (lower.indexOf(name.toLowerCase()) < index) message = "is given twice";
      if (message) context.addIssue({ code: "custom", path: [name], message });
    }
  })
  .describe("Sent with every request, in place of the sender's. Not secret; replaced whole");

const awsWord = (example: string): z.ZodString =>
  z
    .string()
    .trim()
    .regex(/^[a-z0-9-]{1,63}$/, `must be a name such as ${example}`);

const authFields = {
  header_name: ownHeaderName,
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
  audience: z.string().trim().min(1, "must not be empty").max(2000),
  secret: secretInput,
  algorithm: wordInput(["sha1", "sha256", "sha512"]),
  encoding: wordInput(["hex", "base64", "base64url"]),
  access_key_id: z
    .string()
    .trim()
    .regex(/^[\w-]{1,128}$/, "must be an access key's id"),
  secret_access_key: secretInput,
  region: awsWord("eu-west-1"),
  service: awsWord("lambda or execute-api"),
};
const anyAuth = z.strictObject(authFields);

/** What `auth` must be for each `auth_type`, once a change is merged in. */
export const DESTINATION_AUTH_SCHEMAS = {
  CUSTOM_HEADER: anyAuth.pick({ header_name: true, value: true }),
  BEARER_TOKEN: anyAuth.pick({ token: true }),
  BASIC_AUTH: anyAuth.pick({ username: true, password: true }),
  OAUTH2_CLIENT_CREDENTIALS: anyAuth
    .pick({ auth_server: true, client_id: true, client_secret: true, scope: true, audience: true })
    .partial({ scope: true, audience: true }),
  FASTHOOK_SIGNATURE: z.strictObject({}),
  CUSTOM_SIGNATURE: anyAuth.pick({ header_name: true, secret: true }).extend({
    algorithm: authFields.algorithm.default("sha256"),
    encoding: authFields.encoding.default("base64"),
  }),
  AWS_SIGNATURE: anyAuth.pick({
    access_key_id: true,
    secret_access_key: true,
    region: true,
    service: true,
  }),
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
  headers: headersInput,
  binding: z
    .string()
    .regex(/^[A-Za-z_]\w{0,62}$/, "must be a binding's name, such as ORDERS")
    .describe("The name that --bind gave the queue, bucket or Worker"),
  prefix: z
    .string()
    .max(500)
    .overwrite((prefix) => prefix.replace(/^\/|\/$/g, ""))
    .regex(/^[\w.=-]+(\/[\w.=-]+)*$/, "must be folders such as webhooks/orders")
    .describe("The folder in the bucket"),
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
    headers: z.record(z.string(), z.string()).nullable(),
    binding: z.string().nullable(),
    prefix: z.string().nullable(),
    auth_type: z.enum(DESTINATION_AUTH_TYPES).nullable(),
    auth: authOutput,
  }),
});

export type Destination = z.output<typeof destinationSchema>;
export type DestinationInput = z.input<typeof destinationInput>;
export type DestinationPatch = z.output<typeof destinationPatch>;
