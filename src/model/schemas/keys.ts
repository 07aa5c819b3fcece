import { z } from "zod";
import { timeInput, timeOutput, wordInput } from "./common";
import { nameInput, referenceInput, versionOutput } from "./resource";
import { overlapInput } from "./sources";

export const SCOPES = [
  "control:observe",
  "control:read",
  "control:execute",
  "control:write",
  "tunnel:connect",
  "pull:consume",
  "audit:read",
] as const;
export type Scope = (typeof SCOPES)[number];

/** What a route can ask for. Only FASTHOOK_API_KEY has "admin". */
export type Permission = Scope | "admin";

const IMPLIES: Partial<Record<Permission, readonly Permission[]>> = {
  admin: SCOPES,
  "control:write": ["control:execute"],
  "control:execute": ["control:read"],
  "control:read": ["control:observe"],
};

/** The given permissions and those that they imply. */
export const grantedBy = (held: readonly Permission[]): Permission[] => [
  ...new Set(held.flatMap((one) => [one, ...grantedBy(IMPLIES[one] ?? [])])),
];

/** The scopes that hand over a destination's events, which `destination_ids` limits. */
const isForDestinations = (scope: Scope): boolean => /^(tunnel|pull):/.test(scope);

const scopesInput = z
  .array(wordInput(SCOPES))
  .min(1, `must list at least one of ${SCOPES.join(", ")}`)
  .max(20)
  .overwrite((scopes) => [...new Set(scopes)])
  .describe(`Any of ${SCOPES.join(", ")}`);

export const apiKeyInput = z
  .object({
    name: nameInput,
    scopes: scopesInput,
    expires_at: timeInput
      .refine((time) => !(time <= Date.now()), "must be in the future")
      .nullish()
      .describe("When the key stops working; by default never"),
    destination_ids: z
      .array(referenceInput)
      .min(1, "must list at least one destination; leave it out for all")
      .max(100)
      .nullish()
      .describe("The only destinations whose events the key may receive"),
  })
  .refine(({ scopes, destination_ids }) => !destination_ids || scopes.some(isForDestinations), {
    path: ["destination_ids"],
    error: "limits only tunnels and pulls, and the key has a scope for neither",
  });

const keyLimits = {
  expires_at: timeOutput.nullable(),
  destination_ids: z.array(z.string()).nullable().describe("Null for all"),
};

export const memberInput = z.object({
  email: z.string().trim().toLowerCase().max(254).regex(z.regexes.unicodeEmail, "must be an email"),
  scopes: scopesInput,
});

export const memberSchema = z.object({
  email: z.string(),
  scopes: z.array(z.enum(SCOPES)),
  created_at: timeOutput,
  updated_at: timeOutput,
  version: versionOutput,
});

export const apiKeySchema = z.object({
  id: z.string(),
  name: z.string(),
  prefix: z.string().describe("The key's first characters"),
  scopes: z.array(z.enum(SCOPES)),
  ...keyLimits,
  created_at: timeOutput,
  last_used_at: timeOutput.nullable().describe("To within a minute"),
});
export const createdApiKeySchema = apiKeySchema.extend({
  api_key: z.string().describe("Shown only this once"),
});

export const identitySchema = z.object({
  type: z.enum(["admin", "key", "member"]),
  id: z.string().nullable().describe("A key's id or a member's email; null for the admin key"),
  name: z.string(),
  admin: z.boolean(),
  scopes: z.array(z.enum(["admin", ...SCOPES])).describe("With those that are implied"),
  ...keyLimits,
});

export const loginInput = z.object({
  api_key: z.string().trim().min(1, "must not be empty").max(1000),
});

export const signingSecretInput = z.object({
  signing_secret: z
    .string()
    .trim()
    .max(200)
    .regex(
      /^whsec_([A-Za-z0-9+/]{4}){8,}([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/,
      "must be whsec_ followed by at least 24 bytes in base64",
    ),
});
export const rotateSigningSecretInput = z.object({ overlap: overlapInput });

export const signingSecretSchema = z.object({
  signing_secret: z.string(),
  previous_secret_expires_at: timeOutput
    .nullable()
    .describe("Until then, deliveries also carry a signature by the old secret"),
});

export type ApiKey = z.output<typeof apiKeySchema>;
export type ApiKeyInput = z.input<typeof apiKeyInput>;
export type CreatedApiKey = z.output<typeof createdApiKeySchema>;
export type Identity = z.output<typeof identitySchema>;
export type SigningSecret = z.output<typeof signingSecretSchema>;
export type Member = z.output<typeof memberSchema>;
