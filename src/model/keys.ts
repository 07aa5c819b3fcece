import { z } from "zod";
import { timeOutput, wordInput } from "./common";
import { nameInput } from "./resource";
import { overlapInput } from "./sources";

export const SCOPES = [
  "control:read",
  "control:execute",
  "control:write",
  "tunnel:connect",
] as const;
export type Scope = (typeof SCOPES)[number];

/** What a route can ask for. Only FASTHOOK_API_KEY has "admin". */
export type Permission = Scope | "admin";

const GRANTS: Record<Permission, readonly Permission[]> = {
  admin: ["admin", ...SCOPES],
  "control:write": ["control:write", "control:execute", "control:read"],
  "control:execute": ["control:execute", "control:read"],
  "control:read": ["control:read"],
  "tunnel:connect": ["tunnel:connect"],
};

/** The given permissions and those that they imply. */
export const grantedBy = (held: readonly Permission[]): Permission[] => [
  ...new Set(held.flatMap((one) => GRANTS[one])),
];

export const apiKeyInput = z.object({
  name: nameInput,
  scopes: z
    .array(wordInput(SCOPES))
    .min(1, `must list at least one of ${SCOPES.join(", ")}`)
    .max(20),
});

export const apiKeySchema = z.object({
  id: z.string(),
  name: z.string(),
  prefix: z.string().describe("The key's first characters"),
  scopes: z.array(z.enum(SCOPES)),
  created_at: timeOutput,
});
export const createdApiKeySchema = apiKeySchema.extend({
  api_key: z.string().describe("Shown only this once"),
});

export const identitySchema = z.object({
  id: z.string().nullable().describe("Null for the admin key"),
  name: z.string(),
  admin: z.boolean(),
  scopes: z.array(z.enum(["admin", ...SCOPES])).describe("With those that are implied"),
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
