import { z } from "zod";
import { namedFields, namedInput, nameInput } from "./resource";

export const codeInput = z
  .string()
  .min(1, "must not be empty")
  .max(250_000)
  .describe('JavaScript that calls addHandler("transform", (request, context) => request)');

export const envInput = z
  .record(z.string().min(1).max(200), z.string())
  .refine((env) => JSON.stringify(env).length <= 65_536, "must be under 65,536 characters in all")
  .describe(
    'Names to text, replaced whole. Values read as "[redacted]"; sending that text keeps one',
  );

export const transformationInput = z.object({
  ...namedInput,
  name: nameInput.refine(
    (name) => name !== "run",
    "is taken by /transformations/run; choose another",
  ),
  code: codeInput,
  env: envInput.nullish(),
});
export const transformationPatch = transformationInput.partial();

export const transformationSchema = z.object({
  ...namedFields,
  code: z.string(),
  env: z.record(z.string(), z.string()).describe('Every value is "[redacted]"'),
});

export type Transformation = z.output<typeof transformationSchema>;
export type TransformationInput = z.input<typeof transformationInput>;
export type TransformationPatch = z.output<typeof transformationPatch>;
