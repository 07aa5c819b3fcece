// What sources, destinations, connections and transformations have in common.
import { z } from "zod";
import { urlProblem } from "../syntax/addresses";
import { looksLikeId } from "../syntax/ids";
import { pageInput, timeInput, timeOutput, wordInput } from "./common";
import { READ_ONLY } from "./unknown-keys";

export const MAX_NAME_LENGTH = 200;

export const nameInput = z
  .string()
  .trim()
  .min(1, "must not be empty")
  .max(MAX_NAME_LENGTH)
  .refine(
    (name) => !/[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]/u.test(name),
    "must not contain control characters",
  )
  .refine(
    (name) => !looksLikeId(name),
    "must not look like an id, since a name works wherever an id does",
  )
  .refine(
    (name) => name !== "." && name !== "..",
    "must be usable in a URL's path, which . and .. are not",
  );

export const namedInput = { name: nameInput, description: z.string().max(2000).nullish() };

export const versionOutput = z.int().describe("Goes up with every edit; send it as If-Match");

export const readOnly = z.unknown().optional().describe(READ_ONLY);

/** `input`, which also takes the other fields of `record` and ignores them. */
export function withReadOnly<Input extends z.ZodObject>(input: Input, record: z.ZodObject): Input {
  const others = Object.keys(record.shape).filter((key) => !(key in input.shape));
  const shape = Object.fromEntries(others.map((key) => [key, readOnly]));
  return input.safeExtend(shape).strict() as z.ZodObject as Input;
}

export const namedFields = {
  id: z.string(),
  name: z.string(),
  description: z.string().nullable(),
  created_at: timeOutput,
  updated_at: timeOutput,
  version: versionOutput,
};

const CLOCK_SKEW_MS = 300_000;

/** For `disabled_at` and `paused_at`, which take effect at once. */
export const switchInput = timeInput
  .refine(
    (time) => !(time > Date.now() + CLOCK_SKEW_MS),
    'takes effect at once, so it cannot be in the future; write "now"',
  )
  .nullish()
  .describe("now, or a past time, switches it on; null switches it off");

export const referenceInput = z
  .string()
  .min(1, "must not be empty")
  .max(MAX_NAME_LENGTH)
  .describe("An id or a name");

export const HTTP_METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"] as const;
export const methodInput = wordInput(HTTP_METHODS);

export const headerNameInput = z
  .string()
  .max(200)
  .regex(
    /^[\w!#$%&'*+.^`|~-]+$/,
    "must be a header name such as X-Api-Key, without spaces or a colon",
  );

export const urlInput = z
  .string()
  .max(4096)
  .superRefine((text, context) => {
    const problem = urlProblem(text);
    if (problem) context.addIssue(problem);
  })
  .describe("An absolute http or https URL");

const secretText = (text: z.ZodString): z.ZodString =>
  text
    .min(1, "must not be empty")
    .max(8192)
    .describe('Read back as "[redacted]"; sending that text keeps the stored value');

/** Pasting brings along spaces and line breaks, and sometimes characters that cannot be seen. */
export const secretInput = secretText(z.string().trim()).refine(
  (secret) => !/\p{Cf}/u.test(secret),
  "holds an invisible character, such as a zero-width space; copy it again",
);

/** Not trimmed, since a person may have chosen the space. */
export const passwordInput = secretText(z.string()).refine(
  (password) => password === password.trim(),
  "must not begin or end with a space or a line break",
);

/** The keys of `auth` whose values are never shown. */
export const SECRET_KEYS: ReadonlySet<string> = new Set([
  "api_key",
  "client_secret",
  "password",
  "secret",
  "secret_access_key",
  "token",
  "value",
  "verify_token",
]);

export const authOutput = z
  .record(z.string(), z.string().nullable())
  .nullable()
  .describe('Every key of the auth_type: null if unset, "[redacted]" for a secret');

type Clearable<Shape extends z.ZodRawShape> = {
  [Key in keyof Shape]: z.ZodOptional<z.ZodNullable<Shape[Key]>>;
};

/** An object that is merged into a stored one: any key may be left out, and null clears it. */
export function mergeInput<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodObject<Clearable<Shape>, z.core.$strict> {
  const entries = Object.entries(shape).map(([key, field]) => [key, z.nullish(field)]);
  return z.strictObject(Object.fromEntries(entries) as Clearable<Shape>);
}

export const namedListInput = z.strictObject({
  ...pageInput.shape,
  name: z
    .string()
    .max(MAX_NAME_LENGTH)
    .optional()
    .describe("Only the records with exactly this name"),
});

export const deletedSchema = z.object({ id: z.string(), deleted: z.literal(true) });

export type Deleted = z.output<typeof deletedSchema>;
